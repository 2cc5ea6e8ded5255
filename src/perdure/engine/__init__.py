"""The engine: runs programs that ask for things, and takes the answers back one at a time.

It does no I/O and reads no clock. The order of completions is its only source of nondeterminism, so
feeding it a journal's completions rebuilds a run exactly. Imports only `definition` and `errors`.
"""
