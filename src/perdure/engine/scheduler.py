"""The scheduler: runs branches in a fixed order until all of them wait for the outside.

A driver alternates two calls. `advance` yields events until nothing can run; `complete` delivers one
outcome. A completion may only be delivered between advances, which is what makes replay exact.

Cancellation never loses a step. Cancelling a branch that waits on a step asks the driver to cut that
step off, and the branch learns of the cancellation only when the step's outcome, whatever it turns out
to be, has been delivered. Branches are structured: one ends only after all its children have.

A parked branch asks for steps like any other, but the driver hears of them only once the branch is released
or cancelled, or a replay has come to their records. `fan_out` says what that is for.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from perdure.engine import semantics
from perdure.engine.milestones import Milestone
from perdure.engine.notes import Note
from perdure.engine.requests import (
    Action,
    AskSemantics,
    Branch,
    Cancelled,
    Emit,
    Hold,
    Join,
    NameItems,
    Outcome,
    Pause,
    Program,
    Release,
    Spawn,
    Step,
    StepError,
    StepId,
    Stop,
    Tally,
    Timer,
    Wait,
)

Kind: TypeAlias = Literal["action", "timer", "wait", "hold"]
Key: TypeAlias = tuple[Kind, StepId]
"""Names a pending step. The kind is part of it, since a hold shares its action's identity."""


_KINDS: dict[type, Kind] = {Action: "action", Timer: "timer", Wait: "wait", Hold: "hold"}


def key_of(step: Step) -> Key:
    return _KINDS[type(step)], step.step


class Started(Struct, frozen=True):
    """A branch has asked for a step, and waits for its outcome."""

    branch: str
    request: Step
    key: Key


class CutOff(Struct, frozen=True):
    """The driver is to stop this step, and then complete it."""

    branch: str
    request: Step


class NoteMade(Struct, frozen=True):
    branch: str
    note: Note


Event: TypeAlias = Started | CutOff | NoteMade | Emit | Pause | Tally | NameItems


class _Task(Branch):
    def __init__(self, name: str, program: Program[Any], parent: "_Task | None") -> None:
        super().__init__(name)
        self.program: Program[Any] | None = program
        self.parent = parent
        self.children: dict[_Task, None] = {}
        self.unjoined: deque[_Task] = deque()
        self.spawned = 0
        self.blocked_on: Step | Join | None = None
        self.reply: Any = None
        self.cancelled = False
        self.has_seen_cancel = False
        self.is_parked = False
        self.parked_under: tuple[_Task, ...] = parent.parked_under if parent else ()
        """Those among itself and its ancestors that were started parked."""


def _is_parked(task: _Task) -> bool:
    return any(outer.is_parked for outer in task.parked_under)


class Engine:
    def __init__(self, program: Program[Any], name: str = "root") -> None:
        self._root = _Task(name, program, None)
        self.root: Branch = self._root
        self._ready = deque([self._root])
        self._waiting: dict[Key, _Task] = {}
        self._due: deque[Started | CutOff] = deque()
        self._parked: dict[Key, _Task] = {}
        self.pending: dict[Key, Started] = {}
        """The steps that have been asked for and not completed, oldest first."""
        self.semantics = semantics.CURRENT
        """A replay sets this to that of the record which it is coming to."""
        self._first_semantics: int | None = None

    def advance(self) -> Iterator[Event]:
        self._first_semantics = self._first_semantics or self.semantics
        while self._ready or self._due:
            if self._due:
                yield self._due.popleft()
            else:
                yield from self._run(self._ready.popleft())

    def complete(self, key: Key, outcome: Outcome) -> None:
        task = self._waiting[key]
        del self.pending[key], self._waiting[key]
        self._wake(task, outcome)

    def hurry(self, key: Key, branch: str) -> bool:
        """Brings the program nearer to a recorded step that is not pending, by letting it out of a parked
        branch or by having the next branch on the way to it started. Returns whether it could do either."""
        if key in self._parked:
            self._unpark(key)
            return True
        task: _Task | None = self._root
        while task and branch.startswith(f"{task.name}."):
            number = branch.removeprefix(f"{task.name}.").partition(".")[0]
            if isinstance(task.blocked_on, Join) and task.blocked_on.has_more and int(number) >= task.spawned:
                self._wake(task, None)
                return True
            name = f"{task.name}.{number}"
            task = next((child for child in task.children if child.name == name), None)
        return False

    def is_abandoned(self, key: Key) -> bool:
        """Whether the step's branch will get a cancellation in place of the step's outcome."""
        task = self._waiting[key]
        return task.cancelled and not task.has_seen_cancel

    def cancel(self) -> None:
        self._cancel(self._root)

    def close(self) -> None:
        """Unwinds a program that is given up, innermost branch first. The garbage collector would take its
        generators in any order, and so might close one that is unwinding already."""
        tasks = [self._root]
        for task in tasks:
            tasks += task.children
        for task in reversed(tasks):
            if task.program is not None:
                task.program.close()

    def _run(self, task: _Task) -> Iterator[Event]:
        assert task.program is not None
        while True:
            reply, task.reply = task.reply, None
            try:
                if task.cancelled and not task.has_seen_cancel:
                    task.has_seen_cancel = True
                    request = task.program.throw(Cancelled(reply))
                else:
                    request = task.program.send(reply)
            except StopIteration as stop:
                task.value = stop.value
                break
            except (StepError, Cancelled) as error:
                task.error = error
                break

            match request:
                case Action() | Timer() | Wait() | Hold():
                    key = _KINDS[type(request)], request.step
                    assert key not in self.pending, f"two pending steps share the identity {key}"
                    task.blocked_on = request
                    if task.parked_under and _is_parked(task):
                        self._parked[key] = task
                        return
                    self._waiting[key] = task
                    self.pending[key] = started = Started(task.name, request, key)
                    yield started
                    return
                case Note():
                    yield NoteMade(task.name, request)
                case Milestone():
                    pass
                case AskSemantics():
                    task.reply = self._first_semantics if request.at_start else self.semantics
                case Spawn():
                    task.reply = self._spawn(task, request)
                case Release():
                    assert isinstance(request.branch, _Task)
                    self._release(request.branch)
                case Stop():
                    assert isinstance(request.branch, _Task)
                    self._cancel(request.branch)
                case Join() if task.unjoined:
                    task.reply = task.unjoined.popleft()
                case Join():
                    assert task.children, "a Join with no branch left to join would wait for ever"
                    task.blocked_on = request
                    return
                case _:
                    yield request

        task.program = None
        for child in list(task.children):
            self._cancel(child)
        self._end_if_childless(task)

    def _spawn(self, parent: _Task, spawn: Spawn) -> _Task:
        child = _Task(f"{parent.name}.{parent.spawned}", spawn.program, parent)
        if spawn.parked:
            child.is_parked, child.parked_under = True, (*child.parked_under, child)
        parent.spawned += 1
        parent.children[child] = None
        self._ready.append(child)
        return child

    def _release(self, task: _Task) -> None:
        task.is_parked = False
        for key in [key for key, waiting in self._parked.items() if not _is_parked(waiting)]:
            self._unpark(key)

    def _unpark(self, key: Key) -> None:
        self._waiting[key] = task = self._parked.pop(key)
        assert task.blocked_on is not None and not isinstance(task.blocked_on, Join)
        self.pending[key] = started = Started(task.name, task.blocked_on, key)
        self._due.append(started)

    def _cancel(self, task: _Task) -> None:
        if task.cancelled or task.program is None:
            return
        task.cancelled, task.is_parked = True, False
        for child in list(task.children):
            self._cancel(child)
        if task.blocked_on is not None and not isinstance(task.blocked_on, Join):
            if self._parked and (key := key_of(task.blocked_on)) in self._parked:
                self._unpark(key)
            self._due.append(CutOff(task.name, task.blocked_on))

    def _end_if_childless(self, task: _Task) -> None:
        if task.program is not None or task.children:
            return
        task.ended = True
        if (parent := task.parent) is None:
            return
        del parent.children[task]
        if not isinstance(parent.blocked_on, Join):
            parent.unjoined.append(task)
        elif not parent.cancelled or parent.has_seen_cancel or not parent.children:
            # A cancelled parent sleeps on until its last child has ended, so clean-up runs inside out.
            self._wake(parent, task)
        self._end_if_childless(parent)

    def _wake(self, task: _Task, reply: Any) -> None:
        task.blocked_on, task.reply = None, reply
        self._ready.append(task)
