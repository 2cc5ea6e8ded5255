"""The journal: what a record is, and what a run's records add up to. It does no I/O.

`records` has the types, and `codec` their stored form. `state` folds them into where a run stands, `steps`
into its steps and attempts, and `fold` does both in one pass. The other modules answer narrower questions.

Only `codec` and `redaction` work on a record's stored JSON. The package may import `engine`, `secrets` and
what is below them.
"""
