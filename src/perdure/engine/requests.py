"""What a program may ask of the engine, and what it gets back.

A program is a generator. It yields a request and is resumed with the reply:

    Action, Timer, Wait, Hold   an Outcome, once a driver has supplied one
    Spawn                       the new Branch
    Join                        the next of its branches to end
    AskSemantics                the number of the semantics in force
    any other                   None, at once
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import step_path
from perdure.engine.milestones import Milestone
from perdure.engine.notes import Note
from perdure.errors import Position

T = TypeVar("T")
Program: TypeAlias = Generator["Request", Any, T]

Effect = Literal["read", "safe", "write"]
"""A read changes nothing. A safe write may be issued again. Any other write may not."""


class StepId(Struct, frozen=True):
    """One attempt at one step. A path holds ids and ordinals, never an offset, so prose edits keep it."""

    path: str
    generation: int = 0
    attempt: int = 1

    def next_attempt(self) -> "StepId":
        return StepId(self.path, self.generation, self.attempt + 1)

    @property
    def untried(self) -> str:
        """The path without the marks, such as @2 and ~1, that tell retries and redos apart."""
        return step_path.untried(self.path)

    @property
    def owner(self) -> str:
        """The step that this one serves, if it is a helper such as page.$collect."""
        return step_path.owner(self.path)

    @property
    def role(self) -> step_path.Role | None:
        return step_path.role(self.path)

    def helper(self, role: step_path.Role) -> "StepId":
        """The helper that serves this attempt."""
        return StepId(step_path.join(self.path, role), self.generation, self.attempt)


Work: TypeAlias = Callable[[JsonObject, Callable[[], float]], JsonObject]
"""A computation on a program's own state. It is given what it needs of the world, and a way to ask how many
seconds it has left, and raises TimeoutError once it has none."""


class Action(Struct, frozen=True):
    """Work for a connector. `type` picks the handler, and `name` is authored text that people are shown."""

    step: StepId
    type: str
    name: str
    arguments: JsonObject
    """A record keeps them among its own members, so none may have a name in `journal.codec.NOT_ASKED`, such
    as `type` or `name`."""
    effect: Effect
    position: Position | None = None
    timeout: float | None = None
    captured: tuple[str, ...] = ()
    """The members of the result that the program reads as values, for which a mask must never stand."""
    secret: bool = False
    """Whatever the action produces is a secret, whether or not it looks like one."""
    refresh: bool = False
    """Its secret may differ from one time to the next. It is not sealed, and each execution that needs it
    carries the action out again."""
    refetch: int = 0
    """Above 0 where it is carried out again for a fresh secret. Each such time has a key of its own."""
    background: int = 0
    """Above 0 for an action that runs until it is cut off, such as a daemon. It keeps no run from suspending.
    Such actions are started in the order of this number, and nothing else under their branch's parent starts
    meanwhile."""
    outline: Json = None
    """The request in a form that does not change with its values, if the arguments are not such a form."""
    work: Work | None = None
    """A computation that runs alone, just before its outcome is delivered, so that a replay can redo it at
    the same point."""
    rank: int | None = None
    """An action with a rank queues for one of the execution's jobs, and the lowest rank goes first. The
    program does not know how many jobs there are, so a journal replays under any number."""
    wanted: Callable[[], bool] | None = None
    """It is called when the action's turn comes. An action that is no longer wanted is Dropped."""
    context: Any = None
    """More input for the handler. It is not recorded: it follows from the source and earlier results."""
    terms: JsonObject | None = None
    """The terms of a Workfile's action: its `context`, which a successor run compares, and the type of its
    `result`, which an operator must give. They are recorded, but are no part of the step's identity."""
    runs_on: str | None = None
    """The queue of the workers that carry it out, if the run has any. It is no part of its identity."""
    passes: tuple[str, ...] = ()
    """The runner's environment variables that it depends on, and so takes along to a worker."""
    tools: tuple[str, ...] = ()
    """The programs that it depends on. A worker's result says which builds of them it had."""
    key_lifetime: float | None = None
    """For a write that is safe only through its idempotency key, how long the service keeps one."""
    send_by: float | None = None
    """The time after which the service may have forgotten that key, so that a worker must not begin."""
    halts: bool = True
    """Whether an unknown outcome of this write goes straight to an operator. A Workfile may handle it."""
    reconciled: bool = False
    """A reconcile has found that no earlier attempt took effect, so the age of its key no longer matters."""
    only_reads: bool = False
    """It is a download: a safe write of a file here, and a read to its server."""
    uses_files: bool = False
    """It is an HTTP request that sends or saves a file of the runner's, so no worker can make it."""


class Timer(Struct, frozen=True):
    """A pause, which ends at a recorded time."""

    step: StepId
    seconds: float
    position: Position | None = None
    background: bool = False
    """Whether it is a deadline, which keeps no run from suspending."""
    jitter: float = 0
    """The share of its time that chance may leave out. The time that results is recorded."""
    until: float | None = None
    """The time at which it is due, in place of `seconds`."""


class Wait(Struct, frozen=True):
    """A question, whose answer must fit `schema`."""

    step: StepId
    request: JsonObject
    schema: Json
    position: Position | None = None
    background: bool = False
    """It stands for a child run, whose cancellation is its answer, and keeps no run from suspending."""
    following: Callable[[], Sequence[str]] | None = None
    """Gives the lines that show the commands after a gate. They are recorded when it opens, but are no part
    of its identity, so that a retry may correct those commands."""


class Hold(Struct, frozen=True):
    """A question for an operator about `action`. The reply is Done with {decision, result?}."""

    step: StepId
    action: Action
    code: str

    @property
    def position(self) -> Position | None:
        return self.action.position


class Spawn(Struct, frozen=True):
    """Starts a program in a new branch of the current one."""

    program: Program[Any]
    parked: bool = False
    """Until it is released, it and its branches take only the steps that a replay has records of."""


class Release(Struct, frozen=True):
    """Lets a parked branch take its steps."""

    branch: "Branch"


class Join(Struct, frozen=True):
    """Waits for the next of the current branch's children to end."""

    has_more: bool = False
    """It has further children to start. The reply is None if a replay needs the next of them first."""


class Stop(Struct, frozen=True):
    """Cancels a branch. It still has to be joined."""

    branch: "Branch"


class Emit(Struct, frozen=True):
    """Text for standard output."""

    text: str


class Pause(Struct, frozen=True):
    """Lets the executor look for a signal in the middle of pure work."""


class Tally(Struct, frozen=True):
    """How far the program has come, for a progress display."""

    done: int
    total: int


class NameItems(Struct, frozen=True):
    """What people call the items of a loop. It is no note, since a retry may have other items."""

    loop: str
    labels: list[str]
    are_given: bool
    """They stand in the source or the run's props, and so are not made from a secret."""


class AskSemantics(Struct, frozen=True):
    """Asks which semantics are in force at this point of the run."""

    at_start: bool = False
    """Asks instead for those under which the run's first step was recorded."""


Step: TypeAlias = Action | Timer | Wait | Hold
Request: TypeAlias = (
    Step | Spawn | Release | Join | Stop | Emit | Note | Milestone | Pause | Tally | NameItems | AskSemantics
)


class Signature(Struct, frozen=True):
    """Who gave an answer, when, and why."""

    actor: str
    at: str
    reason: str | None = None


class Done(Struct, frozen=True):
    """The step has ended with a result."""

    value: Json = None
    by: Signature | None = None
    """Set for the answer to a wait, where the journal knows whose it is."""


class Failed(Struct, frozen=True):
    """The step is known to have ended without doing its work."""

    code: str
    message: str


Cause = Literal["crash", "signal", "timeout", "limit", "cancel", "lost"]
"""Why an outcome is unknown. "lost" means that a request was sent and never answered."""


class Unknown(Struct, frozen=True):
    """The step was cut off, and may or may not have taken effect. `partial` is what it had printed."""

    cause: Cause
    partial: JsonObject = {}


class Dropped(Struct, frozen=True):
    """Nothing of the step happened: its branch was cancelled, or the run was stopped before it began."""


Outcome: TypeAlias = Done | Failed | Unknown | Dropped


class StepError(Exception):
    """The ordinary failure of a program, which another part of it may handle."""

    def __init__(self, code: str, message: str, position: Position | None = None, cause: Json = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.position = position
        self.cause = cause
        self.printable = True
        """False where a language must not merely show the error and go on."""
        self.step: str | None = None
        """The step that failed, if one did."""
        self.note: str | None = None
        """The name of the note that marks where in the journal it was raised."""
        self.redo: list[str] | None = None
        """The steps that `perdure retry` takes again with their helpers, if no other step depends on them."""
        self.retry_after: float | None = None
        """The seconds for which a server has asked to be left alone."""
        self.is_final = False
        """Another attempt at the action might repeat a write."""

    def of(self, step: StepId) -> "StepError":
        """Names the step that failed, and returns the error."""
        self.step = step.path
        return self


class Abort(StepError):
    """Fails a run past all the handlers of the form that raised it."""


class Withdrawn(Exception):
    """An action was no longer wanted when its turn came, and never began."""


class Cancelled(BaseException):
    """Raised inside a cancelled branch, once. Its clean-up may still ask for steps."""

    def __init__(self, reply: object = None) -> None:
        self.reply = reply
        """What the branch would have been resumed with."""


class Branch:
    """A program under way. `name` is "root", and child n of branch b is "b.n"."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.ended = False
        self.value: Any = None
        self.error: StepError | Cancelled | None = None

    def result(self) -> Any:
        """Returns what the ended branch returned, or raises what it raised."""
        if self.error:
            raise self.error
        return self.value
