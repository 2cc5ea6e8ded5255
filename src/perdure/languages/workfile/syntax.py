"""The syntax tree of a Workfile. A part that could not be read has been reported, and is None or left out."""

from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.retry import RetryPolicy
from perdure.languages.common.types import Type
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.expressions import Text
from perdure.languages.workfile.operations import Operation
from perdure.languages.workflow import Workflow

T = TypeVar("T")

RESERVED = "inputs", "trigger", "error", "run"


class Term(Struct, frozen=True):
    """A value in the file, in whose strings there may be expressions."""

    member: Member


class Fixed(Term, frozen=True):
    """A term without any expression."""

    value: Value


class Computed(Term, frozen=True):
    """A string that holds at least one expression."""

    text: Text


class Unreadable(Term, frozen=True):
    """A term whose fault has been reported."""


class Items(Term, frozen=True):
    items: list[Term]


class MapTerm(Term, frozen=True):
    """A mapping of terms. An action's `with` is always one of these, even if it is empty or absent."""

    members: dict[str, Term]


class Body(Struct, frozen=True):
    steps: list["Step"]
    result: Term | None
    """Without a result, the body gives the bindings of its steps."""
    member: Member


class ActionInvocation(Struct, frozen=True):
    operation: Operation | None
    arguments: MapTerm
    member: Member
    """The member that holds the action's name."""


class Act(Struct, frozen=True):
    invocation: ActionInvocation
    source: ActionInvocation | None
    """It runs first, and the arguments of `invocation` see its result as `source`."""


class Set(Struct, frozen=True):
    value: Term


class Render(Struct, frozen=True):
    path: str
    text: Text | None
    """Its offsets are into the file at `path`, whose content is `text.source`."""
    arguments: MapTerm
    """Further bindings, for the template alone."""


class ForEach(Struct, frozen=True):
    over: Term
    name: str
    concurrency: Term | None
    body: Body
    """The step binds {items: [what the body gives]}."""
    fail_fast: bool
    max_failures: Term | None


class Group(Struct, frozen=True):
    """Steps that share the policies of one step, which binds what the body gives."""

    body: Body


class Parallel(Struct, frozen=True):
    branches: dict[str, Body]
    fail_fast: bool


class RouteStep(Struct, frozen=True):
    """Binds {branch, …the body's bindings}, or {branch, result} where the body has a result.

    `branch` is the case's key, "default", or null where nothing matched. `on` is a string, int or bool, which
    is compared by its text.
    """

    on: Term
    cases: dict[str, Body]
    default: Body | None


class Repeat(Struct, frozen=True):
    """Inside the body, the step's own ID is bound to what the previous pass gave, and at first to null."""

    body: Body
    until: Term | None
    """It sees the pass's bindings. Without it there are `max` passes."""
    max: Term
    interval: Term | None


class Callee(Struct, frozen=True):
    path: str
    workflow: Workflow
    inputs: Type
    """It is always a map."""
    outputs: Type
    pin: str | None = None


class CallStep(Struct, frozen=True):
    callee: Callee | None
    arguments: MapTerm


class Sleep(Struct, frozen=True):
    """The `wait` step, which takes a duration or a timestamp and binds null."""

    length: Term


class Subscription(Struct, frozen=True):
    event: str
    match: MapTerm
    schema: Type
    member: Member


class WaitFor(Struct, frozen=True):
    """Binds {event, …the body's bindings}, or the body's result, which sees `event`."""

    subscription: Subscription
    body: Body
    continues: bool
    """If true, the step's timeout makes `event` null, and the step succeeds."""


class StopStep(Struct, frozen=True):
    reason: Term | None
    result: MapTerm | None


class Fail(Struct, frozen=True):
    code: str
    message: Term | None
    details: Term | None


class Rethrow(Struct, frozen=True):
    """Fails with the very failure that the nearest handler around it has caught."""


class Gate(Struct, frozen=True):
    """An `approve` step, or an `ask` step if it has a `form`."""

    message: Term
    rules: dict[str, Term]
    """Those of `count`, `from`, `not_starter` and `expires` that it has."""
    form: Type | None


class Agent(Struct, frozen=True):
    prompt: Term
    instructions: Term | None
    model: Term | None
    tools: dict[str, Operation]
    output: Type
    max_turns: int
    runtime: JsonObject
    """Where the model is, and the variable that has its key."""


Kind: TypeAlias = (
    Act
    | Set
    | Render
    | Group
    | ForEach
    | Parallel
    | RouteStep
    | Repeat
    | CallStep
    | Sleep
    | WaitFor
    | StopStep
    | Fail
    | Rethrow
    | Gate
    | Agent
)


class Handler(Struct, frozen=True):
    """Its body sees `error`. The step then binds the body's result, and null where it has none."""

    codes: tuple[str, ...] | None
    body: Body


class Reconcile(Struct, frozen=True):
    """Finds out whether a write happened. `happened` and the body's result see the body's bindings.

    The result must be one that the action could give.
    """

    body: Body
    happened: Term


class Recover(Struct, frozen=True):
    start: str | None
    """The step from which everything is redone: this one or an earlier one of its body.
    None redoes this step alone.
    """
    max: int
    delay: float
    handler: Body | None
    """It runs each time that the step fails with no automatic recovery left, and sees `error`."""
    then: Literal["hold", "fail"]


class Step(Struct, frozen=True, kw_only=True):
    id: str
    kind: Kind | None
    member: Member
    pointer: str
    """Its place in the document, as a JSON Pointer."""
    when: Term | None = None
    timeout: Term | None = None
    retry: RetryPolicy | None = None
    catch: list[Handler] = []
    clean_up: Body | None = None
    """The steps under `finally`."""
    on_fail: Literal["fail", "continue"] | Recover = "fail"
    on_unknown: Literal["halt", "fail", "abort"] | Reconcile = "halt"
    undo: ActionInvocation | None = None
    """Its arguments see the step's own binding."""
    runs_on: str | None = None
    refresh: bool = False
    """Its secret may differ each time, so it is fetched again rather than sealed."""


class Transition(Struct, frozen=True):
    """`accepts` and `into` see `event`. What `into` maps is put into `state`."""

    subscription: Subscription | None
    """None for a state's `after`, which has a `delay` instead, and for its `to`, which has neither."""
    delay: Term | None
    accepts: Term | None
    into: MapTerm
    to: str
    member: Member


class MachineState(Struct, frozen=True):
    """Its steps and transitions see `state`. The `outputs` see that, and the final state's bindings."""

    body: Body
    on: dict[str, Transition]
    after: Transition | None
    to: Transition | None
    is_final: bool
    member: Member


class Machine(Struct, frozen=True):
    states: dict[str, MachineState]
    initial: str
    state: MapTerm
    """The first value of `state`, from the inputs. Only its keys may be in an `into`."""


class DeclaredTrigger(Struct, frozen=True):
    """In expressions, `trigger` has `name` and one member for each trigger. All but the
    one that fired are null.
    """

    on: str
    name: str
    settings: dict[str, Value]
    payload: Type
    member: Member


class WorkfileDocument(Struct, frozen=True, kw_only=True):
    name: str | None
    inputs: Type
    triggers: list[DeclaredTrigger]
    main: Body | Machine
    outputs: MapTerm
    member: Member


def parts(whole: object, kind: type[T]) -> Iterator[T]:
    """Yields everything of a kind in a piece of syntax, outermost first. It does not look inside callees."""
    if isinstance(whole, kind):
        yield whole
    if isinstance(whole, list | dict):
        inner: Iterable[object] = whole.values() if isinstance(whole, dict) else whole
    elif isinstance(whole, Struct) and not isinstance(whole, Fixed | Type | Operation | Callee | Text):
        inner = astuple(whole)
    else:
        return
    for part in inner:
        yield from parts(part, kind)
