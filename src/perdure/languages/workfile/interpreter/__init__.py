"""The interpreter of Workfiles: turns checked syntax into a program for the engine.

`interpreter` runs a whole file, and `steps` applies each step's policy, whatever its kind. The kinds are in
`actions`, `agents`, `control_flow` and `events`. Retries, timeouts, unknown outcomes and dry runs follow the
engine's policies, and the modules here only translate into those.
"""
