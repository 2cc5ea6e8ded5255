"""`perdure conform`: answers the conformance runner with what the real executor and store do.

`serving` speaks the line protocol, and hands each request to the module for its kind: `validating`,
`values`, `traces`, `timeline`, `history` or `run_records`. These report and never judge. A `deployment` is a
case's scratch project and store, and a `director` takes the place of the world under the executor.

A run that the adapter drives has the same program and the same journal as any other. The adapter decides
only when outcomes, timers and cancellations arrive, and observes only dispatches and committed records.
"""


class UnsupportedCase(Exception):
    """The adapter cannot set up, or cannot observe, something that a case asks for."""
