"""`perdure worker`: carries out the steps that runners put on a Temporal queue.

A worker keeps no run. It uses the same action handlers as a runner, and imports `execution`, `remote` and the
layers below them.
"""
