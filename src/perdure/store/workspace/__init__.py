"""Retains the files that a run has written in its database, and reads them back.

A file's content is split into *chunks*, which its *manifest* lists. A *root* lists a whole tree. Each of
these is named by its hash. `trees` has the encodings, `workspace` writes, `contents` reads, `extract` writes
a tree to disk, and `verify` checks that nothing is damaged.

It may import the rest of `store`, `journal` and the layers below that.
"""
