"""The built-in elements, by subject. Each module has a table of HANDLERS, which `interpreter` finds."""
