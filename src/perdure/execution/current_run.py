"""Tells plug-ins and hosts which run the code that is now executing belongs to."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from perdure.definition.descriptor import WorkflowRun

CURRENT: ContextVar[WorkflowRun | None] = ContextVar("workflow run", default=None)


@contextlib.contextmanager
def installed(run: WorkflowRun) -> Iterator[WorkflowRun]:
    token = CURRENT.set(run)
    try:
        yield run
    finally:
        CURRENT.reset(token)
