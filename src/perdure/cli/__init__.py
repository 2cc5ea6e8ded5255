"""The command line: arguments in, text and exit codes out.

Start-up time is a feature, so each command imports what it needs when it is called.
"""
