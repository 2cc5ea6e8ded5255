"""Carries out actions: commands, files, HTTP and Python. It also has the catalog of named actions.

`registry` names one handler for each type of action, `handler` has their base class, and `runner` hands
actions to them. A handler does one action and reports what happened. It records nothing and retries nothing.
The package imports neither the store nor a language: `context` says what it is given instead.
"""
