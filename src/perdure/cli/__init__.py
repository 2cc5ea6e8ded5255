"""The command line: it parses arguments, calls `runs.client`, and prints text and an exit code.

It may import every layer but `api`. Start-up time is a feature, so each command imports what it needs only
when it is called.
"""
