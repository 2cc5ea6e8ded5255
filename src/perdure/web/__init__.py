"""The server's face: the page, the JSON API and webhooks, and the self-contained report of a run.

It reads runs through `runs` and `evidence`, and has `serving` start and carry them on.
"""
