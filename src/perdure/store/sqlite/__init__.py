"""One SQLite file a run, with its locks, inbox and markers, and the index of all runs.

All of a run's SQL is here, in `store.workspace` or in `store.artifacts`. It may import `journal`, the rest of
`store`, and what is below them.
"""
