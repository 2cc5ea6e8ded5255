"""Python actions and a runbook's Python blocks, and the processes in which they run.

In the executor, `call_handler` hands an action to the `pool`. Each of the pool's workers is a parent process
(`worker`) whose children (`action_process`) carry out the actions (`call_action`). `stateless_code` decides
whether a child may run another. `eval_handler` runs a block in a process of the user's own Python.

A worker imports as little of perdure as it can, since each module makes its forks slower. `eval_child` and
`snapshot_imports` are given to the user's Python as text, and import nothing of perdure at all.
"""
