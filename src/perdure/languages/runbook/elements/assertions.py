"""The assertions. They are evaluated in JavaScript, on operands that are passed unconverted."""

from collections.abc import Iterator

from msgspec.structs import replace

from perdure.engine.requests import Program, StepError
from perdure.languages.runbook.elements.declaration import OPTIONAL, REQUIRED, BuiltIn, ElementProp
from perdure.languages.runbook.elements.failures import described
from perdure.languages.runbook.expansion import apply, children, evaluate, expand, invalid, text_prop, write
from perdure.languages.runbook.frames import Discard, Frame
from perdure.languages.runbook.nodes import Element, Node
from perdure.languages.runbook.references import Binding

_TEXTS = 'typeof actual === "string" && typeof expected === "string"'
_PATTERN = 'typeof actual === "string" && expected instanceof RegExp'
_TESTS = {
    "Assert": ("Boolean(expr)", "is not truthy"),
    "AssertFalse": ("!expr", "is not falsy"),
    "AssertExists": ("actual != null", "does not exist"),
    "AssertEquals": ("__perdure.equal(actual, expected)", "is not equal to"),
    "AssertNotEquals": ("!__perdure.equal(actual, expected)", "is equal to"),
    "AssertStrictEquals": ("Object.is(actual, expected)", "is not the same as"),
    "AssertNotStrictEquals": ("!Object.is(actual, expected)", "is the same as"),
    "AssertStringIncludes": (f"{_TEXTS} && actual.includes(expected)", "is not text that includes the text"),
    "AssertMatch": (f"{_PATTERN} && actual.search(expected) >= 0", "is not text that matches the regex"),
    "AssertNotMatch": (f"{_PATTERN} && actual.search(expected) < 0", "is not text that lacks the regex"),
    "AssertGreater": ("actual > expected", "is not greater than"),
    "AssertGreaterOrEqual": ("actual >= expected", "is not at least"),
    "AssertLess": ("actual < expected", "is not less than"),
    "AssertLessOrEqual": ("actual <= expected", "is not at most"),
}
_THROWN = 'typeof expected === "string" ? actual.includes(expected) : actual.search(expected) >= 0'
_SHOWN = 1000


def _assert(element: Element, frame: Frame) -> Program[None]:
    operands: dict[str, Binding] = {}
    for key in ("expr", "actual", "expected"):
        if key in element.attributes:
            operands[key] = yield from evaluate(element, key, frame, "keep")
    if element.children is not None:
        operands["expected"] = Binding((yield from children(element, frame)).rstrip())
    note = yield from text_prop(element, "msg", frame, "")
    test, fault = _TESTS[element.name]
    holds = yield from apply(test, element, frame, **operands)
    is_reported = frame.tallies or frame.session.options.verbose
    if holds and not is_reported:
        return
    shown = []
    for operand in operands.values():
        shown.append((yield from _shown(operand, element, frame)))
    if is_reported:
        operands_shown = ", ".join(f"{key} {text}" for key, text in zip(operands, shown, strict=True))
        yield from write(frame, f"> {element.name} {'passed' if holds else 'failed'}: {operands_shown}\n")
    if not holds:
        headline = f"{element.name} failed: {note}:" if note else f"{element.name} failed:"
        message = " ".join([headline, shown[0], fault, *shown[1:]])
        raise StepError("assertion.failed", message, element.position)


def _assert_throws(element: Element, frame: Frame) -> Program[None]:
    expected = yield from evaluate(element, "message", frame, "keep")
    if not (yield from apply('typeof it === "string" || it instanceof RegExp', element, frame, it=expected)):
        raise invalid(element, "message must be text or a regex")
    wanted = yield from _shown(expected, element, frame)
    try:
        yield from expand(
            element.children, replace(frame, buffer=Discard(None), observed=True, bindings=frame.visible())
        )
    except StepError as error:
        if (yield from apply(_THROWN, element, frame, actual=Binding(error.message), expected=expected)):
            frame.bind(element.attributes.get("as"), described(error), element.position)
            return
        fault = f"got: {error.message}"
    else:
        fault = "got none"
    raise StepError(
        "assertion.failed",
        f"AssertThrows failed: expected an error with {wanted}, and {fault}",
        element.position,
    )


def _shown(operand: Binding, element: Element, frame: Frame) -> Program[str]:
    """Formats an operand. A long value is left out whole, since no mask would find a
    secret that a cut had split.
    """
    code = f"(text => text.length > {_SHOWN} ? `(${{text.length}} characters)` : text)(__perdure.show(it))"
    text: str = yield from apply(code, element, frame, it=operand)
    return text


def _expected_faults(element: Element, children: list[Node]) -> Iterator[str]:
    if ("expected" in element.attributes) == (element.children is not None):
        yield "it takes either expected or children"


def _without_children(**props: ElementProp) -> BuiltIn:
    return BuiltIn(props=props | {"msg": OPTIONAL}, run=_assert, children="none")


_TRUTH = _without_children(expr=ElementProp(required=True, kind="condition"))
_ORDER = _without_children(actual=REQUIRED, expected=REQUIRED)
# A regex is no JSON, so the rule only ever sees a value that is wrong.
_MATCH = _without_children(
    actual=REQUIRED,
    expected=ElementProp(required=True, rule=lambda _: "must be a regex in braces, such as {/text/}"),
)
_COMPARISON = BuiltIn(
    props={"actual": REQUIRED, "expected": OPTIONAL, "msg": OPTIONAL},
    run=_assert,
    shape_faults=_expected_faults,
)

ELEMENTS = {
    **dict.fromkeys(["Assert", "AssertFalse"], _TRUTH),
    "AssertExists": _without_children(actual=REQUIRED),
    **dict.fromkeys(["AssertEquals", "AssertNotEquals", "AssertStringIncludes"], _COMPARISON),
    **dict.fromkeys(["AssertStrictEquals", "AssertNotStrictEquals"], _COMPARISON),
    **dict.fromkeys(["AssertMatch", "AssertNotMatch"], _MATCH),
    **dict.fromkeys(["AssertGreater", "AssertGreaterOrEqual", "AssertLess", "AssertLessOrEqual"], _ORDER),
    "AssertThrows": BuiltIn(
        props={"message": REQUIRED, "as": OPTIONAL}, run=_assert_throws, expects_errors=True
    ),
}
