"""`perdure conform`: answers the conformance runner with what the production engine and store do.

`serving` is the line protocol. A `deployment` is a scratch project and store, and a `stage` takes the place
of the world under the executor. Each other module answers one kind of request, and judges nothing.
"""


class Unsupported(Exception):
    """The adapter cannot set up, or cannot see, something that a case asks for."""
