"""The built-in elements, by subject.

Each module has a table, `ELEMENTS`, with the props and checks of each of its elements and the function
that runs it (see `declaration`). `registry` says which module has which element.
"""
