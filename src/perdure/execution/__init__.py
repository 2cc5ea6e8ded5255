"""One execution of a run: it replays the journal, dispatches the steps that follow, and records them.

`assembly` builds an execution, and `executor` explains its loop. The `drivers` carry out actions, and the
`recorder` writes the journal.

It may import `remote`, `builds` and what is below them. It knows nothing of how a run is made or found.
"""
