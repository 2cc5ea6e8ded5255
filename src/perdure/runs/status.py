"""What a run is doing and what it needs, for `status` and `list`. Looking changes nothing."""

import functools
import time
from collections.abc import Iterable

import msgspec
from msgspec import UNSET

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.requests import StepId, is_within
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.errors import PerdureError, Position, WorkflowRunNotFoundError
from perdure.execution.locations import RunLocations
from perdure.execution.orphan_processes import survivors
from perdure.execution.stale_gates import with_changes
from perdure.journal.codec import FACTS, Facts
from perdure.journal.gates import Gates
from perdure.journal.models import Decision, Row
from perdure.journal.payload_classes import in_order
from perdure.journal.records import Event
from perdure.journal.state import Progress, would_be_held
from perdure.journal.timestamps import timestamp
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

_LAST_SECOND = 253_402_300_799
"""Of the year 9999, after which times would not be in order as text."""


class OpenWait(Row, frozen=True, kw_only=True):
    id: str
    step: str | None = None
    request: Json
    response_schema: Json
    location: Position | None = None
    answered: bool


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

    @property
    def path(self) -> str:
        """Of its step, as records and people name it."""
        return StepId(self.step).untried.removesuffix(".$recover")


class OpenTimer(Row, frozen=True):
    step: str
    due: str
    is_deadline: bool = False


class ChildRun(Row, frozen=True, kw_only=True):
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
        self.served = (
            served_marker.read(database.files) if self.is_stored and record.status not in ENDED else None
        )

        self.in_flight = progress.in_flight if database.is_stored and record.status not in ENDED else {}
        self.cut_off = dict(progress.doubts)
        if not executing:
            left = ((step, each) for step, each in progress.intents.items() if step not in self.in_flight)
            self.cut_off |= {step.path: each for step, each in left if would_be_held(each)}
        self.waits: list[OpenWait] = []
        self.holds: list[OpenHold] = []
        self.timers: list[OpenTimer] = []
        self.children = [self._child(path, *own) for path, own in progress.children.items()]
        if record.status not in ENDED:
            inbox = Inbox(database.files) if database.is_stored else None
            self.waits = [_wait(event, database, progress.gates) for event in progress.waits.values()]
            # Once a program has seen all outcomes, a write that it has not held was in a cancelled branch.
            is_cut_short = record.status != "suspended" or record.stop_reason in (STEP_ALIVE, QUEUED)
            has_seen = executing or not is_cut_short
            held = (event for path, event in self.cut_off.items() if path in progress.held or not has_seen)
            self.holds = [_hold(event, event.facts, inbox, progress) for event in held if event.facts]
            timers = (
                OpenTimer(id.path, timestamp(min(each.due or 0, _LAST_SECOND)), each.background)
                for id, each in progress.timers.items()
            )
            self.timers = sorted(timers, key=lambda timer: timer.due)
            if asking := progress.gates.asking:
                self._put_first(asking.name)

    def _put_first(self, confirmation: str) -> None:
        """Until a gate is confirmed, no timer, answer or decision takes the run any further."""
        others = [each for each in self.waits if each.id != confirmation and not each.answered]
        self.waits = [*(each for each in self.waits if each.id == confirmation), *others]
        self.holds, self.timers = [each for each in self.holds if not each.decision], []

    @functools.cached_property
    def edits(self) -> Edits | None:
        """To the files that the run was started from, while it could still go on with them."""
        if self.record.status in ("completed", "cancelled") or self.rebuild or not self.retrieval:
            return None
        return find_edits(self.record.descriptor, RunLocations.stored(self.retrieval.metadata))

    @property
    def stop(self) -> JsonObject | None:
        """The step at which a Workfile stopped, and why."""
        told: JsonObject = self.progress.closing_value().get(FACTS, {})
        return told.get("stop")

    @property
    def needs_correction(self) -> bool:
        """It failed, and not at a step that could go otherwise next time."""
        told = self.progress.closing_value().get(FACTS)
        return bool(self.failure and isinstance(told, dict) and not told.get("step"))

    @property
    def is_due(self) -> bool:
        """Whether a timer has run out."""
        return bool(self.timers) and self.timers[0].due <= timestamp(time.time())

    def is_too_late_for(self, path: str, now: str) -> bool:
        """Whether a timer that bounds the step has run out."""
        due = (
            each.step
            for each in self.timers
            if each.due <= now and (each.is_deadline or "$after" in each.step)
        )
        owners = (each.rpartition("$")[0].removesuffix(".") for each in due)
        return any(not each or is_within(path, each) for each in owners)

    def _child(self, path: str, start: Event, end: Event | None = None) -> ChildRun:
        told = end.description if end else {}
        status = told.get("outcome") or ("cancelled" if self.record.status in ENDED else self.record.status)
        workflow, run_id = str(start.description.get("workflow")), f"{self.record.run_id}/{path}"
        return ChildRun(id=run_id, step=path, workflow=workflow, status=status, code=told.get("code"))

    @property
    def state(self) -> State:
        status = self.record.status
        if status == "interrupted":
            return "stopped"
        if status == "running" and not self.executing:
            return "abandoned"
        if status != "running" and status != "suspended":
            return status
        if any(not hold.decision for hold in self.holds) or (
            self.record.stop_reason == STEP_ALIVE and self.survivors
        ):
            return "held"
        if not self.executing and self.is_stored and (self.is_due or self.record.stop_reason == QUEUED):
            return "ready"
        if any(not wait.answered for wait in self.waits):
            return "waiting"
        if (
            not self.executing
            and not (self.waits or self.holds)
            and any(not each.is_deadline for each in self.timers)
        ):
            return "waiting"
        return "running" if self.executing else "ready"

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
            "survivors": [{"step": each.step.path, "processGroup": each.group.id} for each in self.survivors],
            "inFlight": [
                {"step": step.path, "queue": each.queue, "workflowId": each.id}
                for step, each in self.in_flight.items()
            ]
            or None,
            "failure": self.failure,
            "editedFiles": self.edits and self.edits.files,
            "cleanupSkipped": self.progress.cleanup_skipped,
            "removed": in_order(self.progress.removed) or None,
        }
        return {name: msgspec.to_builtins(value) for name, value in members.items() if value is not None}


def look_at(database: RunDatabase) -> RunStatus:
    """A run that says `running` and has no executor is abandoned, unless it has only just stopped."""
    while database.is_stored:
        seen = database.record
        if seen.status != "running" or has_executor(database.files):
            return RunStatus(database, executing=seen.status == "running")
        database.refresh()
        if database.record == seen:
            break
    return RunStatus(database, executing=False)


def status(store: Store, run_id: str) -> RunStatus:
    with open_run(store.files(run_id), run_id) as database:
        return look_at(database)


def all_runs(
    store: Store, among: Iterable[str] | None = None
) -> tuple[list[RunStatus], dict[str, PerdureError]]:
    """The healthy runs, newest first, and by file name what is wrong with the others. `among` are IDs."""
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


def _wait(request: Event, database: RunDatabase, gates: Gates) -> OpenWait:
    asked = request.description["request"]
    if isinstance(asked, dict) and (changes := gates.since_asked(request.name)):
        asked = with_changes(asked, changes)
    return OpenWait(
        id=request.name,
        step=request.facts.step if request.facts else None,
        request=asked,
        response_schema=request.description["responseSchema"],
        location=request.position,
        answered=database.pending_answer(request.name) is not UNSET,
    )


def _hold(event: Event, facts: Facts, inbox: Inbox | None, progress: Progress) -> OpenHold:
    message = inbox and inbox.read(about_hold(facts.step_id))
    return OpenHold(
        step=facts.step_id.path,
        attempt=facts.attempt,
        code=facts.code or AMBIGUOUS,
        action=str(event.description.get("action")),
        name=event.name,
        command=event.description.get("command") or event.description.get("source") or _call(event),
        result_type=event.description.get("terms", {}).get("result"),
        captured=facts.captured,
        secret=facts.secret,
        location=event.position,
        decision=message.decision if message else None,
        reason=progress.lost.get(facts.step_id.path),
    )


def _call(event: Event) -> str | None:
    told = event.description
    return f"{event.name} {told['with']}" if isinstance(told.get("with"), str) else None
