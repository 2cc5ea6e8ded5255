"""The interpreter of Workfiles.

`steps` applies a step's policy, whatever its kind, and `attempts` that for an action's unknown outcome. The
kinds are in `acting`, `constructs`, `waiting` and `agents`.
"""
