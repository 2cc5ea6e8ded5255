"""Finds what a run's rules, timers and inbox say of one of its open waits."""

import time

from perdure.definition.canonical_json import JsonObject
from perdure.engine.approval import Rules
from perdure.engine.requests import StepId
from perdure.engine.step_path import Role
from perdure.journal.gates import is_confirmation
from perdure.journal.models import Decider
from perdure.journal.records import Question, TimerStarted
from perdure.journal.state import Progress
from perdure.journal.timestamps import seconds_of, timestamp
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.inbox import Inbox, about_wait

_LAST_SECOND = 253_402_300_799


def details(question: Question, progress: Progress, database: RunDatabase, *, answered: bool) -> JsonObject:
    """Returns the fields that a gate adds to an `OpenWait`."""
    arguments = question.payload.arguments
    rules, found = Rules.of(arguments["request"]), JsonObject()
    # What was worked out before a change would show commands that will not run.
    if "following" in arguments and not progress.gates.since_asked(question.name):
        found["following"] = tuple(arguments["following"])
    if rules.not_starter:
        found["barred"] = progress.gates.starters
    if rules.count > 1 and database.is_stored and not answered:
        found["approvals"] = approvals(question, progress, database)
    if rules.expires and question.step and (timer := _deadline(question.step, progress)):
        found["expires_at"] = timestamp(min(timer.due, _LAST_SECOND))
        found["expired"] = not answered and timer.due <= time.time()
    return found


def _deadline(gate: StepId, progress: Progress) -> TimerStarted | None:
    """After a fork, the gate and its timer may not be at the same attempt."""
    wanted = gate.helper(Role.EXPIRES)
    others = (timer for step, timer in progress.timers.items() if step.path == wanted.path)
    return progress.timers.get(wanted) or next(others, None)


def approvals(question: Question, progress: Progress, database: RunDatabase) -> tuple[Decider, ...]:
    """Returns the approvals that a gate has collected, short of the one that completes it.

    Those from before a change to the run do not count. A confirmation has no deadline, so there each
    approval lapses by itself.
    """
    message = Inbox(database.files).read(about_wait(question.name))
    if message is None or progress.gates.since(message.seen):
        return ()
    lifetime = Rules.of(question.payload.arguments["request"]).expires
    if lifetime and is_confirmation(question):
        return tuple(by for by in message.approvals if time.time() < seconds_of(by.at) + lifetime)
    return message.approvals
