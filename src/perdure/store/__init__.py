"""What is kept on disk: one SQLite file a run, and the locks, inbox and spool beside it.

It knows formats and transactions, and decides nothing about a run. It starts no program, and imports no
language or connector.
"""
