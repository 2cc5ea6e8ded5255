"""Assertions. JavaScript judges them, on operands that are passed untouched."""

from msgspec.structs import replace

from perdure.engine.requests import Program, StepError
from perdure.languages.runbook.elements.failures import described
from perdure.languages.runbook.expansion import apply, children, evaluate, expand, invalid, text_prop, write
from perdure.languages.runbook.frames import Discard, Frame
from perdure.languages.runbook.nodes import Element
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
        message = " ".join(
            [f"{element.name} failed:", *[f"{note}:"] * bool(note), shown[0], fault, *shown[1:]]
        )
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
    """A long value is left out whole, since no mask would find a secret that a cut had split."""
    code = f"(text => text.length > {_SHOWN} ? `(${{text.length}} characters)` : text)(__perdure.show(it))"
    text: str = yield from apply(code, element, frame, it=operand)
    return text


HANDLERS = dict.fromkeys(_TESTS, _assert) | {"AssertThrows": _assert_throws}
