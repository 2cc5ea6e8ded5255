"""Expands a checked runbook, yielding a request wherever it needs the outside."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Emit, Note, Pause, Program, StepError, StepId
from perdure.errors import Position
from perdure.languages import schemas
from perdure.languages.markdown import steps
from perdure.languages.markdown.checker import step_id
from perdure.languages.markdown.frames import Buffer, Container, Frame, Invocation, Pass
from perdure.languages.markdown.javascript import Mode, NeedsClock, Sandbox
from perdure.languages.markdown.nodes import Command, Element, Expression, Invalid, Node, Text
from perdure.languages.markdown.references import Binding, interpolate


class Document(Struct, frozen=True):
    """A checked file. `origin` is what the history says of it."""

    meta: JsonObject
    props: schemas.Schema
    body: list[Node]
    origin: JsonObject


class _Break(Exception):
    pass


class Interpreter:
    def __init__(self, components: Mapping[str, Document]) -> None:
        self._components = components
        self._schemas = {name: document.props for name, document in components.items()}
        self._sandbox = Sandbox()
        self._imported: set[str] = set()
        self._expansions = 0
        self._loops = self._passes = 0
        self._rendered = 0
        self._built_in: dict[str, Callable[[Element, Frame], Program[None]]] = {
            "Approve": self._approve,
            "Content": self._content,
            "Each": self._each,
            "Elicit": self._elicit,
            "File": self._file,
            "If": self._if,
            "Let": self._let,
            "Loop": self._loop,
        }

    def run(self, root: Document, props: JsonObject) -> Program[None]:
        return self._expand(root.body, Frame({"props": Binding(props)}, root.meta, Container()))

    def _expand(self, nodes: list[Node], frame: Frame) -> Program[None]:
        for node in nodes:
            if isinstance(node, Text):
                pieces = [node.text] if node.inert else [*interpolate(node.text, frame.meta, frame.bindings)]
                yield from self._write(pieces, frame)
            elif isinstance(node, Command):
                result = yield from steps.execute(node, frame)
                if node.binding:
                    frame.bindings[node.binding] = Binding(result)
                elif frame.capturing and "silent" not in node.flags:
                    yield from self._write([result["stdout"]], frame)
            elif isinstance(node, Invalid):
                raise StepError(node.diagnostic.code, node.diagnostic.message, node.diagnostic.location)
            else:
                assert isinstance(node, Element)
                if node.name == "Break":
                    raise _Break
                if frame.depth == limits.EXPANSION_DEPTH:
                    message = f"Elements and components nest more than {limits.EXPANSION_DEPTH} deep"
                    raise StepError("limit.nesting", message, node.position)
                yield self._count(node.position)
                expand = self._component if node.name in self._components else self._built_in[node.name]
                yield from expand(node, replace(frame, depth=frame.depth + 1))

    def _write(self, pieces: list[str], frame: Frame) -> Program[None]:
        if frame.buffer:
            for piece in pieces:
                frame.buffer.write(piece)
            return
        self._rendered += sum(map(len, pieces))
        if self._rendered > limits.RENDERED_CHARACTERS:
            raise StepError(
                "limit.output", f"The run renders more than {limits.size(limits.RENDERED_CHARACTERS)}"
            )
        yield Emit("".join(pieces))

    def _count(self, position: Position) -> Pause:
        self._expansions += 1
        if self._expansions > limits.EXPANSIONS:
            message = f"The run expands more than {limits.EXPANSIONS:,} elements and loop passes"
            raise StepError("limit.expansions", message, position)
        return Pause()

    # Props

    def _evaluate(self, element: Element, key: str, frame: Frame, mode: Mode) -> Program[Binding]:
        value = element.attributes[key]
        if not isinstance(value, Expression):
            return Binding(bool(value) if mode == "truth" else value)
        try:
            return self._sandbox.evaluate(value, frame.visible(), mode)
        except NeedsClock:
            clock = yield from steps.read_clock(frame.container.step(None, value.position), value.position)
            return self._sandbox.evaluate(value, frame.visible(), mode, clock)

    def _prop(self, element: Element, key: str, frame: Frame, mode: Mode = "json") -> Program[Json]:
        return (yield from self._evaluate(element, key, frame, mode)).value

    def _carried(self, element: Element, key: str, frame: Frame, mode: Mode) -> Program[Binding]:
        """A value that is only passed on, so one made from a withheld value may stay withheld."""
        try:
            return (yield from self._evaluate(element, key, frame, mode))
        except withheld.Needed as needed:
            return Binding(withheld.stand_in(needed.path))

    def _step(self, element: Element, frame: Frame) -> StepId:
        return frame.container.step(self._id(element), element.position)

    def _container(self, element: Element, frame: Frame) -> Container:
        return Container(frame.container, self._id(element), element.position)

    def _id(self, element: Element) -> str | None:
        chosen = step_id(element, self._schemas)
        return chosen if isinstance(chosen, str) else None

    # Captures

    def _bound(
        self, element: Element, frame: Frame, expand: Callable[[Frame], Program[None]]
    ) -> Program[None]:
        """Expands in place or, given `as`, into a binding. A <Break /> keeps what came before it."""
        if not isinstance(name := element.attributes.get("as"), str):
            yield from expand(frame)
            return
        is_let, buffer = element.name == "Let", Buffer(element.position)
        broke = False
        try:
            yield from expand(replace(frame, buffer=buffer, capturing=frame.capturing or is_let))
        except _Break:
            broke = True
        frame.bindings[name] = Binding(buffer.text().rstrip() if is_let else buffer.text())
        if broke:
            raise _Break

    def _children(self, element: Element, frame: Frame) -> Program[str]:
        buffer = Buffer(element.position)
        yield from self._expand(
            element.children or [], replace(frame, buffer=buffer, bindings=frame.visible())
        )
        return buffer.text()

    # Control flow

    def _let(self, element: Element, frame: Frame) -> Program[None]:
        if "value" in element.attributes:
            frame.bindings[str(element.attributes["as"])] = yield from self._carried(
                element, "value", frame, "keep"
            )
        else:
            yield from self._bound(element, frame, lambda inner: self._expand(element.children or [], inner))

    def _if(self, element: Element, frame: Frame) -> Program[None]:
        then, otherwise = element.children or [], []
        for index, child in enumerate(then):
            if isinstance(child, Element) and child.name == "Else":
                then, otherwise = then[:index], child.children or []
        holds = yield from self._prop(element, "condition", frame, "truth")
        yield from self._expand(then if holds else otherwise, frame)

    def _each(self, element: Element, frame: Frame) -> Program[None]:
        items = yield from self._prop(element, "in", frame)
        if not isinstance(items, list):
            raise StepError("component.invalid", "<Each>: `in` must be an array", element.position)
        _check_passes(len(items), element)
        loop = self._container(element, frame)

        def passes(inner: Frame) -> Program[None]:
            for index, item in enumerate(items):
                yield self._count(element.position)
                bindings = inner.visible() | {str(element.attributes["let"]): Binding(item)}
                one = replace(inner, bindings=bindings, container=Pass(loop, index))
                yield from self._expand(element.children or [], one)

        yield from self._bound(element, frame, passes)

    def _loop(self, element: Element, frame: Frame) -> Program[None]:
        bound = yield from self._prop(element, "max", frame)
        if type(bound) not in (int, float) or bound < 1 or bound != int(bound):
            message = "<Loop>: max must be a positive integer in braces, such as max={3}"
            raise StepError("component.invalid", message, element.position)
        _check_passes(bound, element)
        loop, name = self._container(element, frame), f"loop:{self._loops}"
        self._loops += 1
        label = {"loop": element.attributes["name"]} if "name" in element.attributes else {}
        failure, outcome, passes = None, "exhausted", 0
        try:
            for index in range(int(bound)):
                yield self._count(element.position)
                passes += 1
                self._passes += 1
                _check_passes(self._passes, element)
                yield Note(
                    "loop_iteration",
                    f"{name}:iteration:{index}",
                    {"iteration": index},
                    element.position,
                    label,
                )
                yield from self._expand(element.children or [], replace(frame, container=Pass(loop, index)))
        except _Break:
            outcome = "break"
        except StepError as error:
            failure, outcome = error, "error"
        yield Note("loop", name, {"iterations": passes, "outcome": outcome}, element.position, label)
        if failure:
            raise failure

    # Markdown components

    def _component(self, element: Element, frame: Frame) -> Program[None]:
        name, document = element.name, self._components[element.name]
        if name in frame.components:
            cycle = " → ".join([*frame.components[frame.components.index(name) :], name])
            raise StepError("component.cycle", f"Component cycle: {cycle}", element.position)
        if len(frame.components) == limits.COMPONENT_DEPTH:
            message = f"Components nest more than {limits.COMPONENT_DEPTH} deep"
            raise StepError("limit.nesting", message, element.position)
        if name not in self._imported:
            self._imported.add(name)
            yield Note("import_component", name, document.origin, element.position)

        props: dict[str, Any] = {}
        for key in element.attributes:
            if key not in ("as", "slot") and not (key == "id" and self._id(element)):
                props[key] = (yield from self._carried(element, key, frame, "json")).value
        props = document.props.with_defaults(
            {key: value for key, value in props.items() if value is not UNSET}
        )
        if not withheld.origin(props) and (issues := document.props.issues(props)):
            raise StepError(
                "props.invalid", schemas.report(f"Invalid props for <{name}>:", issues), element.position
            )

        invocation = Invocation(element.children or [], frame)
        own: dict[str, Any] = {
            "bindings": {"props": Binding(props)},
            "outer": {},
            "meta": document.meta,
            "container": self._container(element, frame),
            "invocation": invocation,
            "components": (*frame.components, name),
        }
        yield from self._bound(
            element, frame, lambda inner: self._expand(document.body, replace(inner, **own))
        )
        if invocation.broke:
            raise _Break

    def _content(self, element: Element, frame: Frame) -> Program[None]:
        invocation = frame.invocation
        assert invocation is not None
        caller, slot = invocation.caller, element.attributes.get("slot")
        children = [child for child in invocation.children if _slot(child) == slot]
        projected = replace(
            frame,
            bindings=frame.bindings | {"props": caller.bindings["props"]},
            outer=caller.visible(),
            meta=caller.meta,
            container=self._container(element, frame),
            invocation=caller.invocation,
            components=caller.components,
        )
        try:
            yield from self._expand(children, projected)
        except _Break:
            invocation.broke = True

    # Steps

    def _file(self, element: Element, frame: Frame) -> Program[None]:
        path = steps.checked_path((yield from self._prop(element, "path", frame)), element.position)
        content = None if element.children is None else (yield from self._children(element, frame))
        text = yield from steps.file(self._step(element, frame), path, content, element.position)
        if content is None:
            yield from self._bound(element, frame, lambda inner: self._write([text], inner))

    def _elicit(self, element: Element, frame: Frame) -> Program[None]:
        schema = steps.answer_schema((yield from self._prop(element, "schema", frame)), element.position)
        message = yield from self._children(element, frame)
        answer = yield from steps.ask(
            self._step(element, frame), "elicitation", message, schema, element.position
        )
        frame.bindings[str(element.attributes["as"])] = Binding(answer)

    def _approve(self, element: Element, frame: Frame) -> Program[None]:
        message = yield from self._children(element, frame)
        step = self._step(element, frame)
        answer = yield from steps.ask(step, "approval", message, steps.APPROVAL, element.position)
        if not answer["approved"]:
            raise StepError("approval.declined", f"Not approved: {message.strip()}", element.position)
        if isinstance(name := element.attributes.get("as"), str):
            frame.bindings[name] = Binding(answer)


def _slot(node: Node) -> object:
    return node.attributes.get("slot") if isinstance(node, Element) else None


def _check_passes(passes: float, element: Element) -> None:
    if passes > limits.LOOP_PASSES:
        message = f"<{element.name}> may make at most {limits.LOOP_PASSES:,} passes"
        raise StepError("limit.loop", message, element.position)
