"""How a built-in element is declared: its props, its checks, what it does, and what its children mean."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import Struct

from perdure.definition.canonical_json import Json
from perdure.engine.catalog import Actions
from perdure.engine.requests import Effect, Program
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.loader import Called
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import Element, Expression, Node

ValueRule = Callable[[Json], str | None]
"""Says what is wrong with a prop's value, in words that follow the prop's name."""


class ElementProp(Struct, frozen=True, kw_only=True):
    required: bool = False
    rule: ValueRule | None = None
    """It is applied to a literal value before the run, and to any other when the element is reached."""
    in_braces: str | None = None
    """If the value must be an expression, what it is, such as "an array"."""
    kind: Literal["any", "literal", "binding", "duration", "condition", "subject"] = "any"
    """A `literal` is text in quotes, and a `binding` names one. A `subject` is compared with other values."""


REQUIRED, OPTIONAL = ElementProp(required=True), ElementProp()
DURATION = ElementProp(kind="duration")


def rule_that(holds: Callable[[Json], object], message: str) -> ValueRule:
    return lambda value: None if holds(value) else message


class ElementSite(Struct, frozen=True):
    """An element at its place in a file, as a check sees it."""

    element: Element
    parents: tuple[str, ...]
    """The names of the elements around it, outermost first."""
    is_in_root: bool
    """Whether the file is the document that is run, rather than a component."""
    sandbox: Sandbox
    report: Report
    actions: Actions
    callee: Callable[[str, Position], Called]
    is_well_formed: bool = True
    """False if an earlier check has found a fault, so that a required prop may be missing."""

    def constant(self, key: str) -> Json:
        """Returns the value of a prop, or None if it is absent or only known when the element is reached."""
        written = self.element.attributes.get(key)
        return self.sandbox.constant(written) if isinstance(written, Expression) else written

    def error(self, code: str, message: str) -> WorkflowCandidateError:
        return WorkflowCandidateError(code, message, self.element.position)

    def invalid(self, fault: str) -> WorkflowCandidateError:
        return self.error("component.invalid", f"<{self.element.name}>: {fault}")


Check = Callable[[ElementSite], Iterable[WorkflowCandidateError]]


def _no_faults(*_: object) -> tuple[()]:
    return ()


class BuiltIn(Struct, frozen=True, kw_only=True):
    """Everything about one element. The defaults assume the least, so most elements set only a few fields."""

    props: dict[str, ElementProp] = {}
    run: Callable[[Element, Any], Program[None]] | None = None
    """It is given the element and a `Frame`. A part has none, because its parent runs it."""

    # How it is written

    children: Literal["required", "none", "optional"] = "optional"
    parent: str | None = None
    """The element that this one is a part of, as an <Else> is of an <If>."""
    shape_faults: Callable[[Element, list[Node]], Iterable[str]] = _no_faults
    """Checks how its props and children go together. It is given the children that are not blank."""
    placement_faults: Callable[[ElementSite], Iterable[str]] = _no_faults
    errors: Check = _no_faults
    """Checks what its props refer to, such as a schema or a callee."""
    mistakes: Check = _no_faults
    """Checks a new source only. Put a new check here, so that no stored run is refused."""

    # What `perdure plan` lists

    is_step: bool = False
    effect: Effect | Callable[[Element], Effect] | None = None
    """None if the step's effect is not known from the text, or if it has none."""
    is_heading: bool = True
    """Whether the steps among its children are listed under it. Otherwise they are listed before it."""

    # What its children mean

    text: Literal["value", "printed", "question"] = "value"
    """What becomes of its children's text. An approval need not be given again if printed text changes."""
    scope: Literal["shared", "own", "copied"] = "copied"
    """Where its children bind names: in the scope around it, in one that ends with it, or in either."""
    inner_binding: str | None = None
    """The prop that names a binding which only its children see."""
    always_runs_children: bool = False
    repeats: bool = False
    """Whether its children may run again, and then see what they bound before."""
    chooses_branch: bool = False
    """Whether at most one of its parts, or else its other children, will run."""
    expects_errors: bool = False
    directory: Literal["uses", "sets"] | None = None
    """Whether its paths depend on the working directory, or it chooses one for its children."""
    script: Callable[[Element, Sandbox], str | None] | None = None
    """Returns the bash that it runs, if that is known from the text."""
