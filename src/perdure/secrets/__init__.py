"""Keeps secrets out of the store and off the terminal, without ever passing a mask off as a value.

`masking` hides secrets in text that is only shown, and `streams` does so for text that arrives in pieces.
`sealing` takes them out of a result that the program reads, and `sealed_results` holds the real values. The
other modules find secrets in text.

The package does no I/O, and is handed the secrets' values. It imports only `engine` and the layers below
that.
"""
