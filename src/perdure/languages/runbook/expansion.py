"""Expands nodes, and gives elements their props and their children's text."""

import contextlib
from collections.abc import Callable, Iterator

from msgspec import UNSET
from msgspec.structs import replace

from perdure import limits
from perdure.definition import durations
from perdure.definition.canonical_json import Json
from perdure.engine import step_path, withheld
from perdure.engine.notes import ErrorRaised, Guess
from perdure.engine.requests import Action, Emit, Pause, Program, StepError, StepId
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import perform
from perdure.errors import Position
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.frames import Buffer, Discard, Frame
from perdure.languages.runbook.javascript import Mode, NeedsClock
from perdure.languages.runbook.nodes import Command, Element, Expression, Invalid, Node, TextNode
from perdure.languages.runbook.references import Binding, Bindings, interpolate

Body = Callable[[Frame], Program[object]]

_BETWEEN_LOOKS = 1_000


class LoopBreak(Exception):
    pass


class PrintedErrors(Exception):
    """An element's content printed errors. The element does not act, and the errors stand in its place."""

    def __init__(self, errors: list[str]) -> None:
        self.errors = errors


def expand(nodes: list[Node] | None, frame: Frame) -> Program[None]:
    session = frame.session
    for node in nodes or ():
        try:
            if isinstance(node, TextNode):
                pieces = [node.text] if node.inert else _interpolated(node, frame)
                yield from write(frame, *pieces)
            elif isinstance(node, Command):
                yield from session.run_command(node, frame)
            elif isinstance(node, Invalid):
                found = node.diagnostic
                raise StepError(found.code, found.message, found.location, node.cause)
            else:
                assert isinstance(node, Element)
                if frame.depth == limits.EXPANSION_DEPTH:
                    message = f"Elements and components nest more than {limits.EXPANSION_DEPTH} deep"
                    raise StepError("limit.nesting", message, node.position)
                yield from count(frame, node.position)
                yield from session.handler(node, frame)(node, replace(frame, depth=frame.depth + 1))
        except PrintedErrors as printed:
            yield from print_errors(frame, printed.errors)
        except StepError as error:
            error.printable &= frame.mode != "throw"
            if error.note is None:
                error.note = str(session.count("errors"))
                yield ErrorRaised(error.note, {"code": error.code, "step": error.step}, error.position)
            is_own = isinstance(node, Element) and error.position == node.position
            prints_itself = (
                session.options.legacy and is_own and error.code.startswith(("file.", "schema.mismatch"))
            )
            if (frame.mode == "print" or prints_itself) and error.printable and not frame.observed:
                yield from print_errors(frame, [f"<!-- ERROR: {error.message.replace('-->', '--&gt;')} -->"])
            elif frame.guessing:
                yield Guess("", f"may fail: {error.message}", error.position)
            else:
                raise
        except withheld.Needed as needed:
            if not session.options.rehearsing or not isinstance(node, Command | Element):
                raise
            yield from _skip(node, frame, needed.path)


def _interpolated(node: TextNode, frame: Frame) -> Iterator[str]:
    def refuse(path: str, index: int) -> None:
        name = path.partition(".")[0]
        # Prose may mention a name that is bound further down. A file or a question may not.
        is_used = (
            frame.buffer and not isinstance(frame.buffer, Discard) and frame.depth > len(frame.components)
        )
        if name in frame.bindings or (is_used and name in frame.document.names):
            at = frame.document.source.position(node.start + index)
            raise StepError("reference.unresolved", f"{{{path}}} has no value; for braces, write \\{{", at)

    return interpolate(node.text, frame.meta, frame.bindings, refuse if frame.session.is_strict else None)


def _skip(node: Command | Element, frame: Frame, path: str) -> Program[None]:
    yield Guess("", f"left out, since it needs the result of step {path}", node.position)
    if isinstance(node, Element):
        names = [node.attributes.get("as")]
    else:
        names = [node.binding, *(node.block.declares if node.block else ())]
    for name in names:
        frame.bind(name, withheld.stand_in(path), node.position)


def guess(nodes: list[Node] | None, label: str, element: Element, frame: Frame) -> Program[None]:
    """In a rehearsal, shows a branch that a real run may or may not take."""
    yield Guess("", label, element.position)
    try:
        yield from expand(nodes, replace(frame, guessing=True))
    except LoopBreak:
        frame.session.count("guessed breaks")
        yield Guess("", "the loop may end here", element.position)
    yield Guess("", "end of that branch\n", element.position)


def write(frame: Frame, *pieces: str) -> Program[None]:
    if frame.buffer:
        for piece in pieces:
            frame.buffer.write(piece)
    else:
        yield emitted(frame, *pieces)


def emitted(frame: Frame, *pieces: str) -> Emit:
    if frame.session.count("characters", sum(map(len, pieces))) > limits.RENDERED_CHARACTERS:
        raise StepError(
            "limit.output", f"The run renders more than {limits.size(limits.RENDERED_CHARACTERS)}"
        )
    return Emit("".join(pieces))


def print_errors(frame: Frame, errors: list[str]) -> Program[None]:
    if frame.buffer:
        frame.buffer.errors += errors
    return write(frame, *errors)


def count(frame: Frame, position: Position) -> Program[None]:
    if (number := frame.session.count("expansions")) > limits.EXPANSIONS:
        message = f"The run expands more than {limits.EXPANSIONS:,} elements and loop passes"
        raise StepError("limit.expansions", message, position)
    if number % _BETWEEN_LOOKS or frame.shortest_timeout == float("inf"):
        yield Pause()
    else:
        # A timer can only fire between steps, so pure work under a timeout takes one now and then.
        yield from read_clock(StepId(step_path.join(Role.LOOK.value, str(number))), position)


def invalid(element: Element, fault: str) -> StepError:
    return StepError("component.invalid", f"<{element.name}>: {fault}", element.position)


# Props


def read_clock(step: StepId, position: Position) -> Program[Json]:
    return perform(Action(step, "clock", "clock", {}, "read", position))


def compute(expression: Expression, bindings: Bindings, frame: Frame, mode: Mode) -> Program[Binding]:
    sandbox, at = frame.session.sandbox, expression.position
    if not sandbox.calls_clock_reader(expression, bindings):
        with contextlib.suppress(NeedsClock):
            return sandbox.evaluate(expression, bindings, mode)
    clock = yield from read_clock(frame.container.step(None, at), at)
    return sandbox.evaluate(expression, bindings, mode, clock)


def apply(code: str, element: Element, frame: Frame, **operands: Binding) -> Program[Json]:
    """Evaluates perdure's own JavaScript on values that must not be converted to JSON."""
    try:
        return (yield from compute(Expression(code, element.position), operands, frame, "json")).value
    except StepError as error:
        raise invalid(element, error.message.partition(" failed: ")[2]) from None


def evaluate(element: Element, key: str, frame: Frame, mode: Mode) -> Program[Binding]:
    value = element.attributes[key]
    if not isinstance(value, Expression):
        return Binding(bool(value) if mode == "truth" else value)
    return (yield from compute(value, frame.visible(), frame, mode))


def prop(element: Element, key: str, frame: Frame, default: Json = None) -> Program[Json]:
    """Evaluates a prop to a JSON copy, and checks it by the element's declaration. An
    undefined prop counts as absent.
    """
    value = (yield from evaluate(element, key, frame, "json")).value if key in element.attributes else UNSET
    value = default if value is UNSET else value
    if fault := registry.value_fault(element.name, key, value):
        raise invalid(element, fault)
    return value


def text_prop(element: Element, key: str, frame: Frame, default: str | None = None) -> Program[str]:
    if not isinstance(value := (yield from prop(element, key, frame, default)), str):
        raise invalid(element, f"{key} must be text")
    return value


def duration(element: Element, key: str, frame: Frame) -> Program[float | None]:
    if (value := (yield from prop(element, key, frame))) is None:
        return None
    if (seconds := durations.seconds(str(value))) is None:
        raise invalid(element, f"{key} takes {durations.FORM}")
    written = element.attributes[key]
    is_computed = isinstance(written, Expression) and not frame.session.sandbox.is_data(written)
    if is_computed and frame.session.is_strict and (doubt := durations.ambiguity(str(value))):
        raise invalid(element, f"{key}: {doubt}")
    return seconds


def carried(element: Element, key: str, frame: Frame, mode: Mode) -> Program[Binding]:
    """Evaluates a prop that is only passed on, so that one made from a withheld value may stay withheld."""
    try:
        return (yield from evaluate(element, key, frame, mode))
    except withheld.Needed as needed:
        return Binding(withheld.stand_in(needed.path))


# Captures


def rendered(body: Body, frame: Frame, position: Position) -> Program[str]:
    buffer = Buffer(position)
    yield from body(replace(frame, buffer=buffer))
    if buffer.errors:
        raise PrintedErrors(buffer.errors)
    return buffer.text()


def children(element: Element, frame: Frame) -> Program[str]:
    """Renders a built-in's children to text."""
    shared = replace(frame, bindings=frame.visible())
    return rendered(lambda inner: expand(element.children, inner), shared, element.position)


def bound(element: Element, frame: Frame, body: Body, finish: Callable[[str], str] = str) -> Program[None]:
    """Expands in place or, given `as`, into a binding. A <Break /> keeps what came before it."""
    if "as" not in element.attributes:
        yield from body(frame)
        return
    broke = False

    def whole(inner: Frame) -> Program[None]:
        nonlocal broke
        try:
            yield from body(inner)
        except LoopBreak:
            broke = True

    try:
        text = finish((yield from rendered(whole, frame, element.position)))
        frame.bind(element.attributes["as"], text, element.position)
    except PrintedErrors as printed:
        yield from print_errors(frame, printed.errors)
    if broke:
        raise LoopBreak


def result(element: Element, frame: Frame, text: str) -> Program[None]:
    return bound(element, frame, lambda inner: write(inner, text))
