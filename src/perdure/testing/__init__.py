"""Runs Workfiles under scripted results and a scripted clock, on the engine that real runs use.

For `perdure test`, `cases` reads a file of trace cases, `stubs` turns a case's entries into outcomes,
`scenario` chooses what happens next, `runner` plays that on the engine, and `expectations` compares the
result with the case's `expect`. The package `adapter` implements `perdure conform`.

This package may import `runs` and everything below it, and the Workfile form. Only the CLI imports it.
"""
