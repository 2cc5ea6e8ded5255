"""What a runner and a worker on another machine share: the messages, the object store and the calls to
Temporal.

An attempt at a step is one Temporal workflow with one activity, which is never retried. Its input is an
`Order`, and its result a `WorkerReport`. Only `routing`, `messages` and `encryption` can be imported without
the `temporal` extra. The package imports `builds` and the layers below it.
"""
