"""Trace cases: a Workfile under canned results and a scripted clock, on the engine that real runs use.

`cases` reads a file of them, `cues` says what happens next in one, `script` plays it, and `judging` compares
what happened with `expect`. `adapter` answers the conformance runner.
"""
