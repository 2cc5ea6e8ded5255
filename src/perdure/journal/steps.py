"""The steps of a run of any form and their attempts, folded from its journal one record at a time.

This is the only place that decides what a record means for a step. `step_states` adds what the journal cannot
know, such as whether an executor is alive. A run may have very many steps, so the fold keeps a few facts and
sequence numbers, and whoever shows a step reads its records again.
"""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Literal, TypeAlias

from msgspec import Struct

from perdure.engine import notes, step_path
from perdure.engine.requests import StepId
from perdure.engine.scheduler import Key, Kind
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import EXHAUSTED, RESOLVED_AS_FAILED
from perdure.errors import Position
from perdure.journal import records
from perdure.journal.attempts import dispatch_of
from perdure.journal.calls import Calls
from perdure.journal.output import step_of_note
from perdure.journal.records import ActionEnded, Closing, Noted, OfStep, Opening, Record, XmdRecord
from perdure.journal.timestamps import seconds_of

AttemptState: TypeAlias = Literal["open", "succeeded", "failed", "cancelled", "unknown"]
"""An attempt that is `unknown` was cut off, and may have taken effect."""

_DECLINED = "approval.declined"
_XMD_STEPS = "exec", "eval", "fetch", "workspace_file", "suspension_request", "suspension_answer"
_OUTCOME_OF_DISPATCH = {"succeeded": "succeeded", "failed": "failed", "not-dispatched": "cancelled"}
_OUTCOME_OF_NODE = {"complete": "succeeded", "reused": "succeeded"}
_STATE_OF_DECISION: dict[str, AttemptState] = {"done": "succeeded", "fail": "failed", "again": "unknown"}


class Attempt(Struct, gc=False, eq=False):
    """One action, wait, timer or hold, from the record that opens it to the one that closes it."""

    id: StepId
    kind: Kind
    number: int
    """Its number within its generation, from 1. It is 0 for a hold, and for a helper such as a pause."""
    first: int
    """The sequence number of its first record."""
    start: float
    end: float | None = None
    closed: int = 0
    """The sequence number of the record that closes it, or 0."""
    resolved: int = 0
    """The sequence number of an operator's decision on it, or 0."""
    state: AttemptState = "open"
    superseded: bool = False


class StepNode(Struct, gc=False, eq=False):
    """A step under the path that users know it by, which has no marks of retries and redos.

    A path that only encloses other steps has one too, so that the steps form a tree. Every number in it is a
    sequence number, and 0 stands for none.
    """

    path: str
    sequence: int
    """The first record of it, or of anything inside it."""
    start: float | None
    """None for a step of xmd's, whose records have no times."""
    end: float | None = None
    outcome: str | None = None
    """What the journal says of it: active, held, succeeded, failed, skipped, suppressed, cancelled or
    superseded. None until it has made an attempt, begun a child run or ended."""
    code: str | None = None
    branch: str | None = None
    position: Position | None = None
    attempts: list[Attempt] = []
    """With those of its helpers and its holds."""
    inside: list["StepNode"] | None = None
    request: int = 0
    """The record that says what it asked for."""
    latest: int = 0
    """The last record of its own attempts and holds."""
    endings: tuple[int, ...] = ()
    """The notes with which it has ended, if it is a Workfile's."""
    standing: int = 0
    """The last of those notes, unless it has begun again since."""
    bound: int = 0
    """The note that has what it bound when it last ended, unless a recovery has taken that back."""
    last_output: int = 0
    """The last record that may hold some of its own output."""
    is_node: bool = False
    is_reused: bool = False
    """A build has taken its result from the cache."""
    was_skipped: bool = False
    """An operator has skipped its latest action, so it has not succeeded though its program went on."""
    is_drawn: bool = False
    """It has a row on a timeline. That includes the steps which have only paused or published so far."""
    open_attempts: int = 0

    @property
    def own_attempts(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.number]


class StepTree:
    def __init__(self, journal: Iterable[Record] = ()) -> None:
        self.by_path: dict[str, StepNode] = {}
        self.listed: dict[str, StepNode] = {}
        """The steps that `status` lists, in the order in which they got an outcome."""
        self.unfinished: dict[str, StepNode] = {}
        """The steps that are active or held, or have an open attempt."""
        self.attempts: list[Attempt] = []
        """Those of all steps, in the order of their first records."""
        self.of_xmd: list[StepNode] = []
        self.last_recovery: notes.Recovering | None = None
        self._top: list[StepNode] = []
        self._open: dict[Key, Attempt] = {}
        self.calls = Calls()
        self._current_states: dict[str | None, StepNode] = {}
        """The state that each machine is in, by the call of its run."""
        self._failures: dict[str, str] = {}
        """By path, the code with which a step last ended, for a hold that gives its recovery up."""
        self._forked_at = 0
        self._beginning_afresh: set[StepNode] = set()
        """The steps of which a fork has inherited notes, but no work."""
        self._xmd_waits: dict[str, StepNode] = {}
        for record in journal:
            self.add(record)

    def add(self, record: Record) -> None:
        if isinstance(record, OfStep):
            self._add_step_record(record)
        elif isinstance(record, Noted):
            self._add_note(record)
        elif isinstance(record, records.Forked):
            self._fork(record)
        elif isinstance(record, records.RunClosed):
            self._close_run(record)
        elif isinstance(record, XmdRecord) and record.effect in _XMD_STEPS:
            self._add_xmd_record(record)

    def in_order(self) -> list[StepNode]:
        """Return the steps that are drawn, each followed by those inside it."""
        ordered: list[StepNode] = []

        def visit(siblings: list[StepNode]) -> None:
            for step in _drawn(siblings):
                ordered.append(step)
                if step.inside:
                    visit(step.inside)

        visit(self._top)
        return ordered

    def around(self, step: StepNode) -> list[StepNode]:
        """Return the drawn steps that enclose a step, outermost first."""
        found = (self.by_path.get(path) for path in step_path.above(step.path))
        return [outer for outer in found if outer and outer.is_drawn]

    def within(self, path: str) -> list[StepNode]:
        """Return the step at a path and those inside it. The path may also be that of a loop's pass."""
        similar = (step for other, step in self.by_path.items() if other.startswith(path))
        return [step for step in similar if step_path.is_within(step.path, path)]

    def _step(self, path: str, sequence: int, start: float | None) -> StepNode:
        """Return the step at a path. A new one is put into the tree, under whatever encloses it."""
        if step := self.by_path.get(path):
            if step in self._beginning_afresh:
                self._beginning_afresh.remove(step)
                step.sequence, step.start, step.end = sequence, start, None
            return step
        step = self.by_path[path] = StepNode(path, sequence, start)
        outer_path = step_path.without_index(path)
        if outer_path == path or outer_path not in self.by_path:
            outer_path = step_path.parent(path)
        # The pass of a loop is no step, and a long loop would double the size of the tree.
        if outer_path not in self.by_path:
            outer_path = step_path.without_index(outer_path)
        if not outer_path:
            self._top.append(step)
        elif (outer := self._step(outer_path, sequence, start)).inside is None:
            outer.inside = [step]
        else:
            outer.inside.append(step)
        return step

    def _noted_step(self, path: str, record: Record) -> StepNode:
        step = self._step(path, record.sequence, seconds_of(record.at))
        step.position = record.position or step.position
        return step

    def _set_outcome(self, step: StepNode, outcome: str, code: str | None = None) -> None:
        if step.outcome is None:
            step.is_drawn = True
            if not step_path.is_helper(step.path):
                self.listed[step.path] = step
        step.outcome, step.code = "skipped" if step.was_skipped and outcome == "succeeded" else outcome, code
        self._track(step)
        # A failed attempt has not ended a step whose handler is under way.
        handled = step_path.before(step.path, Role.CATCH)
        if handled in self.listed:
            self._reopen(self.listed[handled])

    def _reopen(self, step: StepNode) -> None:
        step.outcome, step.code = "active", None
        self._track(step)

    def _track(self, step: StepNode) -> None:
        if step.open_attempts or step.outcome in ("active", "held"):
            self.unfinished[step.path] = step
        else:
            self.unfinished.pop(step.path, None)

    def _unlist(self, step: StepNode) -> None:
        step.outcome, step.is_drawn = None, False
        self.listed.pop(step.path, None)
        self._track(step)

    # The records of steps

    def _add_step_record(self, record: OfStep) -> None:
        path = record.step.untried
        is_abandoned = isinstance(record, Closing) and record.abandoned
        if not is_abandoned and (begun := self.by_path.get(step_path.without(path, Role.CHILD))):
            begun.standing = 0
        if isinstance(record, records.ChildStarted):
            self.calls.add(record)
            call = self._noted_step(record.name, record)
            call.request = record.sequence
            self._set_outcome(call, "active")
        elif not record.background:
            self._add_attempt_record(record, path)
        elif record.kind == "action":
            # A daemon is no step, but its output is asked for by its path.
            self._noted_step(record.step.owner, record).last_output = record.sequence

    def _add_attempt_record(self, record: OfStep, path: str) -> None:
        at = seconds_of(record.at)
        start = seconds_of(record.began) if isinstance(record, ActionEnded) and record.began else at
        role = step_path.role(path)
        is_own = not step_path.is_helper(path) or role is Role.PUBLISH
        owner = path if is_own else step_path.owner(path)
        step = self._step(
            step_path.without_index(owner) if role is Role.INTERVAL else owner, record.sequence, start
        )
        step.end, step.last_output = at, record.sequence
        attempt = self._attempt(step, record, start, is_numbered=is_own and record.kind != "hold")
        if isinstance(record, Closing):
            attempt.end, attempt.closed = max(at, attempt.start), record.sequence
            attempt.state = _state_after(record)
        if is_own:
            step.request, step.latest = step.request or record.sequence, record.sequence
            if record.kind == "action":
                step.was_skipped = type(record) is ActionEnded and record.skipped
        if is_own or (is_visible(attempt) and not step_path.is_helper(owner)):
            step.is_drawn, step.position = True, record.position or step.position

        if record.kind == "hold" and (is_own or role is Role.RECOVER):
            self._add_hold_record(step, record)
        elif is_own and isinstance(record, Closing):
            dispatch, code = dispatch_of(record.kind, record, had_intent=attempt.first != record.sequence)
            self._set_outcome(step, _OUTCOME_OF_DISPATCH.get(dispatch, "active"), code)
        elif is_own:
            self._set_outcome(step, "active")
        elif role is Role.RETRY and step.outcome:
            self._reopen(step)
        else:
            self._track(step)

        if isinstance(record, ActionEnded) and record.ends:
            self._end_step(step, record, "succeeded", None)
        elif isinstance(record, records.Answered) and record.name in self._xmd_waits:
            # xmd asked the question under a number, and its answer has the step's real path.
            if (asked := self._xmd_waits.pop(record.name)) is not step:
                self._unlist(asked)
            self.of_xmd.remove(asked)

    def _attempt(self, step: StepNode, record: OfStep, start: float, *, is_numbered: bool) -> Attempt:
        """Return the attempt that a record belongs to, and keep count of those that are open."""
        if attempt := self._open.pop(record.key, None):
            step.open_attempts -= 1
        elif step.attempts and (step.attempts[-1].kind, step.attempts[-1].id) == record.key:
            # A fork takes up again a wait that its source had given up.
            attempt = step.attempts[-1]
        else:
            number = _next_number(step, record.step.generation) if is_numbered else 0
            attempt = Attempt(record.step, record.kind, number, record.sequence, start)
            step.attempts.append(attempt)
            self.attempts.append(attempt)
        if isinstance(record, Opening):
            attempt.end, attempt.closed, attempt.state = None, 0, "open"
            self._open[record.key] = attempt
            step.open_attempts += 1
        return attempt

    def _add_hold_record(self, step: StepNode, record: OfStep) -> None:
        if isinstance(record, records.HoldOpened):
            self._set_outcome(step, "held", record.code)
            return
        if not isinstance(record, records.Resolved):
            self._set_outcome(step, "active")
            return
        for attempt in reversed(step.attempts):
            if attempt.kind == "action" and attempt.id == record.step:
                attempt.resolved = record.sequence
                break
        if record.decision == "again":
            self._set_outcome(step, "active")
        elif step.code == EXHAUSTED and step.endings:
            self._set_outcome(step, "failed", self._failures.get(step.path))
        elif record.decision == "done":
            self._set_outcome(step, "succeeded")
        else:
            error = (record.payload.value or {}).get("error", {})
            self._set_outcome(step, "failed", error.get("code", RESOLVED_AS_FAILED))

    # Notes

    def _add_note(self, record: Noted[notes.Note]) -> None:
        match note := record.note:
            case notes.StepEnded():
                step = self._noted_step(record.name, record)
                if _repeats_ending(note, step):
                    # A corrected file may bind the same result otherwise, as with a field's default.
                    step.bound = record.sequence
                else:
                    self._end_step(step, record, note.outcome, note.code)
                    step.branch = note.branch
            case notes.ChildEnded():
                step = self._noted_step(record.name, record)
                if step.outcome in (None, "active"):
                    step.end = seconds_of(record.at)
                self._set_outcome(
                    step, "succeeded" if note.outcome == "completed" else note.outcome, note.code
                )
                self._leave_state(record.name, note.outcome, record)
            case notes.Recovering():
                self._recover(note)
            case notes.StateEntered():
                call = self.calls.of(record)
                self._leave_state(call, "completed", record)
                step = self._noted_step(step_path.join(call or "", record.name), record)
                step.request, self._current_states[call] = record.sequence, step
                self._set_outcome(step, "active")
            case notes.Aside() if path := step_of_note(record, self.calls):
                self._step(path, record.sequence, seconds_of(record.at)).last_output = record.sequence
            case notes.NodesEnded():
                for report in note.reports:
                    self._end_node(record, report["step"], report["state"])
            case notes.GraphNoted() if note.report.get("ended"):
                self._drop_nodes_except(set(note.report.get("steps", ())))

    def _end_step(self, step: StepNode, record: Record, outcome: str, code: str | None) -> None:
        step.endings += (record.sequence,)
        step.bound = record.sequence
        # A fork makes its last inherited notes again, long after their steps have ended.
        if not 0 < step.standing < self._forked_at:
            step.end = seconds_of(record.at)
        step.standing, step.branch = record.sequence, None
        self._set_outcome(step, outcome, code)
        if code:
            self._failures[step.path] = code

    def _leave_state(self, call: str | None, ending: str, record: Record) -> None:
        """A state that is left has done its part, even though its wait was given up."""
        if state := self._current_states.pop(call, None):
            state.end = seconds_of(record.at) if record.at else state.end
            self._set_outcome(state, "succeeded" if ending == "completed" else ending)
            if isinstance(record, records.RunClosed) and ending == "failed":
                state.code = record.code

    def _end_node(self, record: Record, path: str, state: str) -> None:
        step = self._noted_step(path, record)
        step.is_node, step.is_reused, step.end = True, state == "reused", step.end or step.start
        outcome = _OUTCOME_OF_NODE.get(state, state)
        self._set_outcome(step, outcome, step.code if outcome == "failed" else None)

    def _drop_nodes_except(self, planned: set[str]) -> None:
        """The corrected file of a retry may no longer have some of the nodes that the retry inherited."""
        for step in [step for step in self.listed.values() if step.is_node and step.path not in planned]:
            step.is_node = False
            if not step.own_attempts:
                self._unlist(step)

    def _recover(self, note: notes.Recovering) -> None:
        if failed := self.by_path.get(note.name):
            failed.standing = 0
        if note.phase != "decision":
            return
        self.last_recovery = note
        for step in _within(self.by_path[path] for path in note.redo if path in self.by_path):
            if step_path.role(step.path) is Role.UNDO:
                continue
            for attempt in reversed(step.attempts):
                if attempt.superseded:
                    break
                attempt.superseded = attempt.id.generation < note.to_generation
            if step.outcome:
                step.outcome, step.code, step.branch, step.standing = "superseded", None, None, 0
                step.bound = 0
                self._track(step)

    # Forks, the end of the run, and xmd's records

    def _fork(self, record: records.Forked) -> None:
        """A retry drops the attempts that failed, but keeps the notes about them and about skipped nodes."""
        self._forked_at = record.sequence
        for step in self.by_path.values():
            is_only_noted = step.outcome is None or (step.is_node and step.outcome != "succeeded")
            if is_only_noted and not (step.inside or any(map(is_visible, step.attempts))):
                self._unlist(step)
                step.is_node = False
                self._beginning_afresh.add(step)

    def _close_run(self, record: records.RunClosed) -> None:
        self._leave_state(None, record.outcome, record)
        failed = record.failed_step or ""
        has_expired = step_path.role(failed) is Role.EXPIRES
        gate = self.listed.get(step_path.owner(failed) if has_expired else step_path.untried(failed))
        if gate and (has_expired or (record.code == _DECLINED and gate.outcome == "succeeded")):
            self._set_outcome(gate, "failed", record.code)

    def _add_xmd_record(self, record: XmdRecord) -> None:
        """xmd's records name no step, so its steps are numbered in their order."""
        step = self._xmd_waits.pop(record.name, None) if isinstance(record, records.XmdAnswer) else None
        if step is None:
            step = self._step(str(len(self.of_xmd) + 1), record.sequence, None)
            step.request, step.position = record.sequence, record.position
            self.of_xmd.append(step)
        step.latest = record.sequence
        if isinstance(record, records.XmdWait):
            self._xmd_waits[record.name] = step
            self._set_outcome(step, "active")
        else:
            code = _xmd_failure(record)
            self._set_outcome(step, "failed" if code else "succeeded", code)


def is_visible(attempt: Attempt) -> bool:
    """Whether an attempt has a bar on a timeline. Most actions that perdure adds to a step have none."""
    if attempt.number or attempt.kind == "hold":
        return True
    role = attempt.id.role
    return role is Role.TURN if attempt.kind == "action" else role is not Role.NOTICE


def drawn_inside(step: StepNode) -> list[StepNode]:
    """Return the drawn steps that are directly inside a step, in the order in which they began."""
    return _drawn(step.inside or [])


def _drawn(siblings: list[StepNode]) -> list[StepNode]:
    """Replace each step that is not drawn by the drawn steps inside it."""
    drawn = [step for step in siblings if step.is_drawn]
    if len(drawn) < len(siblings):
        drawn += (inner for step in siblings if not step.is_drawn for inner in drawn_inside(step))
        drawn.sort(key=attrgetter("sequence"))
    return drawn


def _within(steps: Iterable[StepNode]) -> Iterator[StepNode]:
    for step in steps:
        yield step
        yield from _within(step.inside or ())


def _repeats_ending(note: notes.StepEnded, step: StepNode) -> bool:
    """A fork notes again the plain success that the record of an inherited action stands for."""
    return note.outcome == "succeeded" and note.code is None and 0 < step.standing == step.latest


def _next_number(step: StepNode, generation: int) -> int:
    for attempt in reversed(step.attempts):
        if attempt.number and attempt.id.generation <= generation:
            return attempt.number + 1 if attempt.id.generation == generation else 1
    return 1


def _state_after(record: Closing) -> AttemptState:
    if isinstance(record, ActionEnded) and record.skipped:
        return "cancelled"
    if isinstance(record, ActionEnded):
        return "unknown" if record.cause else "failed" if record.code else "succeeded"
    if isinstance(record, records.Resolved):
        return _STATE_OF_DECISION[record.decision]
    return "cancelled" if isinstance(record, records.StepDropped) else "succeeded"


def _xmd_failure(record: XmdRecord) -> str | None:
    """Return the code of the failure that one of xmd's records tells of, if it does."""
    value = None if isinstance(record, records.XmdAnswer) else record.payload.value
    result = value if isinstance(value, dict) else {}
    if result.get("exitCode"):
        return "shell.exit"
    has_failed = record.outcome == "err" or "error" in result or result.get("kind") == "refused"
    return "action.failed" if has_failed else None
