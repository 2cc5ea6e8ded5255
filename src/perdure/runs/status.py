"""What a run is doing and what it needs, for `status` and `list`. Looking changes nothing."""

import functools
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import msgspec

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import step_path
from perdure.engine.requests import Action
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import AMBIGUOUS, EXHAUSTED, WITHHELD
from perdure.errors import PerdureError, Position, WorkflowRunNotFoundError
from perdure.execution.locations import RunLocations
from perdure.execution.orphan_processes import survivors
from perdure.execution.stale_gates import with_changes
from perdure.journal.models import Decider, Decision, Row
from perdure.journal.payload_classes import in_order
from perdure.journal.records import HoldOpened, Intent, Question
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.runs import control_status, open_gates
from perdure.runs.build.rebuild import rebuild_command
from perdure.runs.source_edits import Edits, find_edits
from perdure.runs.summaries import summary
from perdure.store.models import ENDED, QUEUED, STEP_ALIVE
from perdure.store.models import State as State
from perdure.store.sqlite import served_marker
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.inbox import Inbox, about_hold
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store

if TYPE_CHECKING:
    from perdure.store.local.hook_log import FiredHook

_LAST_SECOND = 253_402_300_799
"""The end of the year 9999, after which times would not be in order as text."""


class OpenWait(Row, frozen=True, kw_only=True):
    id: str
    step: str | None = None
    request: Json
    response_schema: Json
    location: Position | None = None
    answered: bool
    approvals: tuple[Decider, ...] = ()
    """Those that a gate has collected so far."""
    barred: tuple[str, ...] = ()
    """The run's starters, if the gate refuses them."""
    expires_at: str | None = None
    expired: bool = False
    following: tuple[str, ...] = ()
    """The lines of the commands that come after the gate."""


class OpenHold(Row, frozen=True, kw_only=True):
    """A step that needs an operator's decision. The journal may not have come to its hold yet."""

    step: str
    attempt: int
    code: str
    action: str
    name: str
    command: Json = None
    captured: tuple[str, ...] = ()
    secret: bool = False
    location: Position | None = None
    decision: Decision | None = None
    result_type: Json = None
    """A Workfile's step has one, which `resolve --done` must fit."""
    reason: str | None = None
    """The answer that has left its outcome unknown, if it had one."""
    description: str | None = None
    """What its handler says that it does, for a step that has no `command`."""
    sealed: bool = False
    """Whether the run has sealed a result of the step, which the right key would open."""
    skipped: bool = False
    """Whether an operator has skipped the step, whose value the run now needs."""

    @property
    def path(self) -> str:
        """The path of its step, as users name it."""
        return step_path.without(step_path.untried(self.step), Role.RECOVER)


class OpenTimer(Row, frozen=True):
    step: str
    due: str
    is_deadline: bool = False


class CalledRun(Row, frozen=True, kw_only=True):
    """A child run, as the status of its root lists it."""

    id: str
    step: str
    workflow: str
    status: str
    code: str | None = None


class RunStatus:
    def __init__(self, database: RunDatabase, *, executing: bool, progress: Progress | None = None) -> None:
        """`executing` says whether another process is executing the run."""
        self.record = record = database.record
        self.executing = executing
        self.progress = progress = progress or Progress(database.events())
        self.retrieval = database.retrieval()
        self.executions = database.executions()
        self.lineage = database.lineage()
        self.root = database.root
        self.failure = progress.failure()
        self.rebuild = rebuild_command(database, progress.settings)
        self.survivors = (
            survivors(database.files, progress, executing=executing) if database.is_stored else []
        )
        self.is_stored = database.is_stored
        self.files = database.files if database.is_stored else None
        self.store = Store(database.files.database.parent) if database.is_stored else None
        self.served = (
            served_marker.read(database.files) if self.is_stored and record.status not in ENDED else None
        )

        self.in_flight = progress.in_flight if database.is_stored and record.status not in ENDED else {}
        self.cut_off = dict(progress.doubts)
        """By path, the intent or the hold of each write that may have taken effect."""
        if not executing:
            left = (intent for step, intent in progress.intents.items() if step not in self.in_flight)
            self.cut_off |= {intent.step.path: intent for intent in left if intent.would_be_held}
        self.waits: list[OpenWait] = []
        self.holds: list[OpenHold] = []
        self.timers: list[OpenTimer] = []
        if record.status not in ENDED:
            self._find_open_steps(database)

    def _find_open_steps(self, database: RunDatabase) -> None:
        progress = self.progress
        answered = set(database.answered_waits()) if progress.waits else ()
        self.waits = [
            _wait(asked, asked.name in answered, progress, database) for asked in progress.waits.values()
        ]

        # Once a program has seen all outcomes, a write that it has not held was in a cancelled branch.
        is_cut_short = self.record.status != "suspended" or self.record.stop_reason in (STEP_ALIVE, QUEUED)
        has_seen_all = self.executing or not is_cut_short
        inbox = Inbox(database.files) if database.is_stored else None
        self.holds = [
            _hold(opening, inbox, progress)
            for path, opening in self.cut_off.items()
            if path in progress.held or not has_seen_all
        ]

        timers = (
            OpenTimer(step.path, timestamp(min(timer.due, _LAST_SECOND)), timer.background)
            for step, timer in progress.timers.items()
        )
        self.timers = sorted(timers, key=lambda timer: timer.due)
        if asking := progress.gates.asking:
            self._put_first(asking.name)

    def _put_first(self, confirmation: str) -> None:
        """Until a gate is confirmed, no timer, answer or decision takes the run any further."""
        others = [wait for wait in self.waits if wait.id != confirmation and not wait.answered]
        self.waits = [*(wait for wait in self.waits if wait.id == confirmation), *others]
        self.holds, self.timers = [hold for hold in self.holds if not hold.decision], []

    @functools.cached_property
    def children(self) -> list[CalledRun]:
        return [self.child(path) for path in self.progress.child_runs]

    def child(self, call: str) -> CalledRun:
        child, status = self.progress.child_runs[call], self.record.status
        ending = child.end.note if child.end else None
        return CalledRun(
            id=f"{self.record.run_id}/{call}",
            step=call,
            workflow=child.start.workflow,
            status=ending.outcome if ending else "cancelled" if status in ENDED else status,
            code=ending.code if ending else None,
        )

    @functools.cached_property
    def edits(self) -> Edits | None:
        """The edits to the files that the run was started from, while it could still go on with them."""
        if self.record.status in ("completed", "cancelled") or self.rebuild or not self.retrieval:
            return None
        return find_edits(self.record.descriptor, RunLocations.stored(self.retrieval.metadata))

    @property
    def stop(self) -> JsonObject | None:
        """The step at which a Workfile stopped, and why."""
        stop = self.progress.close.conclusion.stop if self.progress.close else None
        return {"step": stop.step, "reason": stop.reason} if stop else None

    @property
    def needs_correction(self) -> bool:
        """Whether it failed, and not at a step that could go otherwise next time. xmd names no such step."""
        close = self.progress.close
        return bool(self.failure and close and close.at and not close.failed_step)

    @property
    def is_due(self) -> bool:
        """Whether a timer has run out."""
        return bool(self.timers) and self.timers[0].due <= timestamp(time.time())

    def is_too_late_for(self, path: str, now: str) -> bool:
        """Whether a timer that bounds the step has run out."""
        for timer in self.timers:
            if timer.due <= now and (timer.is_deadline or step_path.role(timer.step) is Role.AFTER):
                bounded = step_path.parent(timer.step)
                if not bounded or step_path.is_within(path, bounded):
                    return True
        return False

    @property
    def undecided_holds(self) -> list[str]:
        """The paths of the steps that the run is held for."""
        return [hold.path for hold in self.holds if not hold.decision]

    @property
    def state(self) -> State:
        status = self.record.status
        if status == "interrupted":
            return "stopped"
        if status == "running" and not self.executing:
            return "abandoned"
        if status != "running" and status != "suspended":
            return status
        if self.undecided_holds or (self.record.stop_reason == STEP_ALIVE and self.survivors):
            return "held"
        if not self.executing and self.is_stored and (self.is_due or self.record.stop_reason == QUEUED):
            return "ready"
        if any(not wait.answered for wait in self.waits):
            return "waiting"
        is_sleeping = any(not timer.is_deadline for timer in self.timers)
        if is_sleeping and not (self.executing or self.waits or self.holds):
            return "waiting"
        return "running" if self.executing else "ready"

    def fired_hooks(self) -> "Sequence[FiredHook]":
        if not (self.files and self.files.hooks.exists()):
            return ()
        from perdure.store.local import hook_log

        return hook_log.read(self.files)

    def to_json(self) -> JsonObject:
        last, settings = self.progress.last, self.progress.settings
        members = {
            "record": self.record,
            "retrieval": self.retrieval,
            "executions": self.executions,
            "journalFrontier": last and {"eventId": last.id, "workspaceRootId": last.root},
            "currentWorkspaceRootId": self.root,
            "lineage": self.lineage,
            "name": settings and settings.name,
            "state": self.state,
            "summary": summary(self),
            "waits": self.waits,
            "holds": self.holds,
            "timers": self.timers or None,
            "children": self.children or None,
            "stop": self.stop,
            "served": self.served,
            "survivors": [{"step": left.step.path, "processGroup": left.group.id} for left in self.survivors],
            "inFlight": [
                {"step": step.path, "queue": placement.queue, "workflowId": placement.id}
                for step, placement in self.in_flight.items()
            ]
            or None,
            "failure": self.failure,
            "editedFiles": self.edits and self.edits.files,
            "cleanupSkipped": self.progress.cleanup_skipped,
            "removed": in_order(self.progress.removed) or None,
            "hooks": self.fired_hooks() or None,
            **control_status.members(self),
        }
        return {name: msgspec.to_builtins(value) for name, value in members.items() if value is not None}


def look_at(database: RunDatabase, fold: Callable[[RunDatabase], Progress] | None = None) -> RunStatus:
    """Return the status of an open run. `fold` gives its progress, for a caller that keeps one.

    A run that says `running` and has no executor is abandoned, unless it has only just stopped.
    """
    executing = False
    while database.is_stored and (seen := database.record).status == "running":
        if executing := has_executor(database.files):
            break
        database.refresh()
        if database.record == seen:
            break
    return RunStatus(database, executing=executing, progress=fold(database) if fold else None)


def status(store: Store, run_id: str) -> RunStatus:
    with open_run(store.files(run_id), run_id) as database:
        return look_at(database)


def all_runs(
    store: Store, among: Iterable[str] | None = None
) -> tuple[list[RunStatus], dict[str, PerdureError]]:
    """Return the healthy runs, newest first, and the errors of the others by file name. `among` are IDs."""
    healthy, damaged = [], {}
    for files in store.all_files() if among is None else map(store.files, among):
        try:
            with open_run(files, None) as database:
                healthy.append(look_at(database))
        except WorkflowRunNotFoundError:
            pass
        except PerdureError as error:
            if files.database.exists():
                damaged[files.database.name] = error
    healthy.sort(key=lambda run: run.record.run_id)
    healthy.sort(key=lambda run: run.record.updated_at, reverse=True)
    return healthy, damaged


def _wait(question: Question, is_answered: bool, progress: Progress, database: RunDatabase) -> OpenWait:
    arguments = question.payload.arguments
    request = arguments["request"]
    if isinstance(request, dict) and (changes := progress.gates.since_asked(question.name)):
        request = with_changes(request, changes)
    return OpenWait(
        id=question.name,
        step=question.step.path if question.step else None,
        request=request,
        response_schema=arguments["responseSchema"],
        location=question.position,
        answered=is_answered,
        **open_gates.details(question, progress, database, answered=is_answered),
    )


def _hold(opening: Intent | HoldOpened, inbox: Inbox | None, progress: Progress) -> OpenHold:
    step, arguments = opening.step, opening.payload.arguments
    message = inbox.read(about_hold(step)) if inbox else None
    call = f"{opening.name} {arguments['with']}" if isinstance(arguments.get("with"), str) else None
    command = arguments.get("command") or arguments.get("source") or call
    code = opening.code if isinstance(opening, HoldOpened) else AMBIGUOUS
    return OpenHold(
        step=step.path,
        attempt=step.attempt,
        code=code,
        action=opening.action,
        name=opening.name,
        command=command,
        result_type=opening.payload.terms.get("result"),
        captured=opening.captured,
        secret=opening.secret,
        location=opening.position,
        decision=message.decision if message else None,
        reason=progress.lost.get(step.path),
        description=None if command or code == EXHAUSTED else _described(opening),
        sealed=code == WITHHELD and step.path in progress.sealed_values.values(),
        skipped=step.path in progress.skipped,
    )


def _described(opening: Intent | HoldOpened) -> str | None:
    """Asks the action's handler, if the record has the arguments whole. Their secrets are masked."""
    from perdure.connectors import registry

    if opening.clipped or opening.missing or opening.action not in registry.HANDLERS:
        return None
    arguments = dict(opening.payload.arguments)
    action = Action(opening.step, opening.action, opening.name, arguments, opening.effect)
    try:
        description = registry.load(opening.action).describe(action)
    except (AttributeError, LookupError, TypeError, ValueError):
        return None  # The handler needs a part of the action that is not recorded, such as its context.
    return f"{description.summary}\n{description.detail}".strip()
