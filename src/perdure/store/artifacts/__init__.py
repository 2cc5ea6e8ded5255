"""Writes and reads artifacts. An artifact is a run in one file, whose identity is a hash of what it holds.

The file is a container of entries, whose types are in `kinds`. `writer` makes it. `reader` verifies it, with
`loading`, which puts the entries into the tables of a run, and `checks`, which compares them.

It may import the rest of `store`, `journal` and the layers below that.
"""
