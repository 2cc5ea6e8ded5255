"""The lines of `status` about skipped steps, going back, retries and a kept lock."""

import os
from collections.abc import Iterator

from perdure.cli import options
from perdure.journal.models import Decider
from perdure.runs import control_status
from perdure.runs.status import RunStatus


def decisions(run: RunStatus) -> Iterator[str]:
    for decision in control_status.decisions(run.progress):
        deed = "skipped step" if decision.kind == "skip" else "retried it from step"
        yield _sentence(decision.by, f"{deed} {decision.step}")
    lock = control_status.lock_state(options.store(), run) if run.failure and run.is_stored else None
    if isinstance(lock, Decider):
        yield _sentence(lock, "released its lock")


def after_failure(run: RunStatus) -> Iterator[str]:
    """For a stored run that has failed, and is no build."""
    from perdure.runs.retry_advice import ways_on

    for advice in ways_on(options.store(), run, os.environ):
        yield advice.sentence
        if advice.command:
            yield f"  {advice.command}"


def _sentence(by: Decider, deed: str) -> str:
    return f"{by.actor} {deed}: {by.reason}" if by.reason else f"{by.actor} {deed}."
