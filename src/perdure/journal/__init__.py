"""Projections of a journal: where a run stands, its history, and what it printed.

They read records and nothing else, and never run the workflow. Imports `store` and the layers below it.
"""
