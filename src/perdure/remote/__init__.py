"""What a runner and a worker on another machine share.

An attempt at a step is one Temporal workflow with one activity, which is never retried. Its input is an
`Order`, and its result a `Report`. Only `fleet` and `wire` can be imported without the extra.
"""
