"""One execution of a run: it replays the journal, dispatches the steps that follow, and records them.

It may import `remote`, `builds` and what is below them. It knows nothing of how a run is made or found.
"""
