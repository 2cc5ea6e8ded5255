"""Trace cases: a Workfile under canned results and a scripted clock, on the engine that real runs use.

`cases` reads a file of them, `script` is the driver, and `judging` compares what happened with `expect`.
"""
