"""One SQLite file a run, with its locks, inbox and markers, and the index of all runs."""
