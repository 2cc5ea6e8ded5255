"""Notes: what a program has its journal say, besides the steps that it asks for.

A replay makes the same notes again, in the same order, and depends on none of them. A note's `value` is
payload, which may be withheld or removed. Its other fields are facts. Its tag is the type of its record.
"""

from typing import Literal

from msgspec import Struct, field

from perdure.definition.canonical_json import Json, JsonObject
from perdure.errors import Position


class Note(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    name: str
    value: Json = None
    position: Position | None = None

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class StepEnded(Note, frozen=True, kw_only=True, tag="step"):
    """The step whose path is `name` has ended. `value` is what it binds, as canonical JSON."""

    outcome: str
    """succeeded, failed, skipped, suppressed or cancelled"""
    code: str | None = None
    """The code of its failure, also where a handler has dealt with that."""
    generation: int = 0
    branch: str | None = None
    """The branch that a route took."""
    suppressed: tuple[str, ...] = ()
    """JSON Pointers to the parts of its binding that a dry run has left out."""
    stop: str | None = None
    """The path of the step, this or one inside it, that stopped the run."""
    reason: str | None = None
    """Why that step stopped the run, if the source gives the reason as literal text."""


class ChildEnded(Note, frozen=True, kw_only=True, tag="child_end"):
    """The child run of the call whose path is `name` has ended. `value` is its outputs, as canonical JSON."""

    outcome: str
    """completed, failed or cancelled"""
    code: str | None = None


class Recovering(Note, frozen=True, kw_only=True, tag="recovery"):
    """The failure of the step whose path is `name` takes a body of steps back to an earlier one."""

    phase: Literal["decision", "begin"]
    scope: str
    from_generation: int = field(name="from")
    to_generation: int = field(name="to")
    redo: tuple[str, ...]
    """The paths of the steps that are taken back."""
    automatic: int
    """How many recoveries the step has had without an operator."""


class StateEntered(Note, frozen=True, tag="state"):
    """A state machine has entered the state whose path is `name`."""


class ErrorRaised(Note, frozen=True, tag="error"):
    """Marks where in the journal an error arose. `value` has its `code`, and may have its `step`."""


class GraphNoted(Note, frozen=True, kw_only=True, tag="graph"):
    """A graph has begun or ended."""

    report: JsonObject
    """A `GraphReport`."""


class NodesEnded(Note, frozen=True, kw_only=True, tag="graph_nodes"):
    """Some of a graph's nodes have ended. `value` lists the outputs and diagnostics of those in `of`."""

    reports: list[JsonObject]
    """A `NodeReport` for each."""
    of: list[str]


class Aside(Note, frozen=True, tag="aside"):
    """`value` is a message for standard error."""

    step: str | None = None
    """The path of the step that it is about, if it belongs in that step's log."""


class OutputsPrinted(Note, frozen=True, tag="outputs"):
    """`value` is the run's outputs, as text for standard output."""


class ComponentImported(Note, frozen=True, tag="import_component"):
    """A document has been read. `value` has its `path` and its `content`."""


class LoopPass(Note, frozen=True, kw_only=True, tag="loop_iteration"):
    loop: Json = None


class LoopEnded(Note, frozen=True, kw_only=True, tag="loop"):
    loop: Json = None


class TryFailed(Note, frozen=True, tag="retry"):
    """`value` has the number of the `attempt`, and the message of its `error`."""


class AnsweredBySource(Note, frozen=True, tag="elicit"):
    """The document has answered a question itself, with `value`."""


class TestStarted(Note, frozen=True, kw_only=True, tag="test_start"):
    nested: bool
    """Whether the test belongs to a document that another test executes."""


class TestEnded(Note, frozen=True, kw_only=True, tag="test"):
    """`value` has the message of its `failure`, or null there."""

    nested: bool


class Guess(Note, frozen=True, tag="guess"):
    """`value` says what a dry run has had to assume. No journal keeps it."""


class Evaluation(Note, frozen=True, tag="evaluation"):
    """`value` is what the expression at `name` gave. It is made only on request, and no journal keeps it."""


def aside(text: str, position: Position | None = None, step: str | None = None) -> Aside:
    return Aside("aside", text, position, step)
