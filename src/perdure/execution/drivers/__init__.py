"""The drivers, which supply the outcomes of actions: from this machine, from workers, or for a dry run.

None of them knows a type of action. Each asks the handler that `connectors.registry` names.
"""
