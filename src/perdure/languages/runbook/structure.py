"""The rules for how a built-in element is written."""

from collections.abc import Callable, Iterator

from perdure.definition import canonical_json, durations
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.identifiers import binding_fault
from perdure.languages.runbook.nodes import Element, Expression, Node, is_blank, parts, without
from perdure.languages.runbook.vocabulary import BUILT_IN

_LITERAL = {"Loop": "name", "Let": "select", "Answer": "template"}
_IN_BRACES = {"Loop": "max", "Each": "in", "Retry": "attempts", "Glob": "include"}
DURATIONS = {"Action": "timeout", "Fetch": "timeout", "Test": "timeout", "Retry": "delay", "Sleep": "for"}


def faults(element: Element, parents: tuple[str, ...], report: Report) -> Iterator[str]:
    """A part, such as an <Else>, is judged with its whole, so that a faulty whole never begins."""
    name = element.name
    if parent := BUILT_IN[name].parent:
        if parents[-1:] != (parent,):
            yield f"it must be directly inside its <{parent}>"
        return
    yield from _shape(element, report)
    for part in parts(element.children, *(k for k, shape in BUILT_IN.items() if shape.parent == name)):
        yield from (f"its <{part.name}>: {fault}" for fault in _shape(part, report))
    if name == "Break":
        nearest = next((each for each in reversed(parents) if each in ("Loop", "Spawn")), None)
        if nearest != "Loop":
            yield "it cannot leave a <Spawn>" if nearest else "it must be inside a <Loop> of the same file"


def _shape(element: Element, report: Report) -> Iterator[str]:
    name, attributes, children = element.name, element.attributes, element.children
    shape = BUILT_IN[name]
    allowed = (*shape.required, *shape.optional, "slot")
    for key in attributes:
        if key not in allowed:
            hint = "; put it inside a <Let>" if key == "as" else report.suggestion(key, allowed)
            yield f"it has no prop {key}{hint}"
    yield from (f"it needs the prop {key}" for key in shape.required if key not in attributes)
    if shape.form == "empty" and children is not None:
        yield f"it takes no children; write <{name} />"
    if shape.form == "paired" and not children:
        yield "it needs children"
    for key, value in attributes.items():
        if key == _LITERAL.get(name) and not isinstance(value, str):
            yield f"{key} is literal text"
        elif key == "let" and (fault := binding_fault(value)):
            yield fault
        elif key == _IN_BRACES.get(name) and not isinstance(value, Expression):
            kind = "a positive integer" if key in ("max", "attempts") else "an array"
            yield f"{key} must be {kind} in braces, as in {key}={{…}}"
        elif key == DURATIONS.get(name) and isinstance(value, str) and not durations.seconds(value):
            yield f"{key} takes {durations.FORM}"
    if rule := _RULES.get(name):
        yield from rule(element, [child for child in children or () if not is_blank(child)])


def _names(nodes: list[Node]) -> list[str]:
    return [node.name if isinstance(node, Element) else "" for node in nodes]


def _let(element: Element, solid: list[Node]) -> Iterator[str]:
    has_value = "value" in element.attributes
    if bool(element.children) == has_value and element.children != []:
        yield "it takes either value={…} or children"
    if has_value and "select" in element.attributes:
        yield "select goes with children, not with value"


def _file(element: Element, solid: list[Node]) -> Iterator[str]:
    if element.children is not None and "as" in element.attributes:
        yield "`as` binds what is read, and a <File> with children writes"


def _if(element: Element, solid: list[Node]) -> Iterator[str]:
    if "Else" in _names(solid[:-1]):
        yield "only whitespace may follow its <Else>"


def _switch(element: Element, solid: list[Node]) -> Iterator[str]:
    if set(_names(solid)) != {"Case"}:
        yield "it holds <Case> elements, with only whitespace between them"
    if any("default" in case.attributes for case in parts(solid[:-1], "Case")):
        yield "<Case default> must be its last case"


def _case(element: Element, solid: list[Node]) -> Iterator[str]:
    attributes = element.attributes
    if ("value" in attributes) == ("default" in attributes) or attributes.get("default", True) is not True:
        yield "it takes either value or a bare default"
    if element.children is None:
        yield "it needs a closing tag"


def _all(element: Element, solid: list[Node]) -> Iterator[str]:
    if len(solid) < 2 or set(_names(solid)) != {"Spawn"}:
        yield "it holds two or more <Spawn> elements, with only whitespace between them"


def _try(element: Element, solid: list[Node]) -> Iterator[str]:
    handlers = _names([*parts(solid, "Catch", "Finally")])
    if (
        handlers not in (["Catch"], ["Finally"], ["Catch", "Finally"])
        or _names(solid)[-len(handlers) :] != handlers
    ):
        yield "it must end with a <Catch>, a <Finally>, or both in that order"


def _answers(element: Element, solid: list[Node]) -> Iterator[str]:
    if not without(solid, "Answer"):
        yield "it needs a body besides its <Answer> elements"


def _answer(element: Element, solid: list[Node]) -> Iterator[str]:
    if solid and "template" in element.attributes:
        yield "it takes either template or children"
    if isinstance(value := element.attributes.get("value"), str):
        try:
            canonical_json.parse(value)
        except ValueError:
            yield """a value in quotes is JSON text, such as value='"yes"'"""


def _compared(element: Element, solid: list[Node]) -> Iterator[str]:
    if ("expected" in element.attributes) == (element.children is not None):
        yield "it takes either expected or children"


def _execution(element: Element, solid: list[Node]) -> Iterator[str]:
    if ("target" in element.attributes) == ("source" in element.attributes):
        yield "it takes either target or source"
    leading = _names([*parts(solid, "CollectOutput", "DiagnosticJournal", "CollectJournal")])
    if _names(solid)[: len(leading)] != leading:
        yield f"<{leading[-1]}> must come before its other children"
    if "CollectJournal" in leading and "DiagnosticJournal" not in leading:
        yield "<CollectJournal> needs a <DiagnosticJournal />"


_RULES: dict[str, Callable[[Element, list[Node]], Iterator[str]]] = {
    "All": _all,
    "Answer": _answer,
    "Answers": _answers,
    "Case": _case,
    "Execution": _execution,
    "File": _file,
    "If": _if,
    "Let": _let,
    "Switch": _switch,
    "Try": _try,
    **{name: _compared for name, shape in BUILT_IN.items() if "expected" in shape.optional},
}
