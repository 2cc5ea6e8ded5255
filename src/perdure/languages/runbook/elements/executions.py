"""<Execution>: runs another document as a root of its own, for a test to look at."""

import posixpath
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.notes import ComponentImported, Note
from perdure.engine.requests import Action, Cancelled, Done, Program, Spawn, StepError
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.elements import components, registry
from perdure.languages.runbook.elements.declaration import (
    OPTIONAL,
    REQUIRED,
    BuiltIn,
    ElementProp,
    ElementSite,
    rule_that,
)
from perdure.languages.runbook.elements.failures import described
from perdure.languages.runbook.elements.files import operate
from perdure.languages.runbook.expansion import expand, invalid, prop, text_prop, write
from perdure.languages.runbook.frames import Buffer, Frame
from perdure.languages.runbook.nodes import Element, Node, element_names, parts, without
from perdure.languages.runbook.references import Binding
from perdure.languages.runbook.runbook import Entrypoint, Runbook

_COLLECTORS = "CollectOutput", "DiagnosticJournal", "CollectJournal"


def _execution(element: Element, frame: Frame) -> Program[None]:
    if not frame.in_test:
        raise invalid(element, "it must be inside a <Test>")
    yield from prop(element, "host", frame)
    props = yield from prop(element, "props", frame, {})
    key = "target" if "target" in element.attributes else "source"
    given = yield from text_prop(element, key, frame)

    at, buffer, journal = element.position, Buffer(element.position), list[JsonObject]()
    child = _child(element, replace(frame, buffer=buffer, container=frame.inside(element)), key, given, props)
    failure, result = None, dict[str, Json]()
    try:
        result = {"ok": True, "value": (yield from _observed(child, journal))}
    except WorkflowCandidateError as error:
        failure = StepError(error.code, error.diagnostic.message, error.diagnostic.location or at)
    except StepError as error:
        failure = error
    yield from write(frame, buffer.text())
    if failure:
        # A target that cannot be read is the test's own mistake, not an outcome to assert on.
        if "as" not in element.attributes or (failure.position == at and failure.code.startswith("file.")):
            raise failure
        result = {"ok": False, "error": described(failure)}
    journal.append({"type": "close", "coroutineId": "root", "result": {"status": "ok", "value": result}})

    frame.bind(element.attributes.get("as"), {"kind": "settled", "result": result}, at)
    for part in parts(element.children, *_COLLECTORS):
        frame.bind(part.attributes.get("as"), buffer.text() if part.name == "CollectOutput" else journal, at)
    yield from expand(without(element.children, *_COLLECTORS), frame)


def _child(element: Element, frame: Frame, key: str, given: str, props: JsonObject) -> Program[Json]:
    path, text, selector = "<eval>", given, None
    if key == "target":
        written, has_selector, fragment = given.partition("#")
        path, selector = unquote(written), fragment if has_selector else None
        text = (yield from operate("load", path, element, frame))["content"]
    catalog, report = frame.catalog, Report(stored=not frame.session.is_strict)
    entrypoint = Entrypoint(path, text.encode(errors="replace"), catalog.actions, catalog.search, report)
    folder = posixpath.dirname(path)
    sources = {}
    for declared in entrypoint.matter.requirements.components.values():
        loaded = yield from operate("load", posixpath.join(folder, declared.written), element, frame)
        sources[declared.path] = loaded["content"].encode()
    runbook = Runbook(entrypoint, sources, selector)
    yield ComponentImported(
        "__root__",
        {"kind": "repository", "path": path, "content": text},
        element.position,
    )
    root = Frame(
        session=frame.session,
        catalog=runbook.catalog,
        document=runbook.root,
        bindings={"props": Binding(runbook.checked_props(props))},
        container=frame.container,
        scope=frame.scope,
        buffer=frame.buffer,
        aside=frame.aside or runbook.root.returns is not None,
        directory=frame.directory,
        shell=runbook.new_shell(),
        bundle=posixpath.normpath(posixpath.join(frame.directory, folder)),
        shortest_timeout=frame.shortest_timeout,
        depth=frame.depth,
        answers=frame.answers,
        doubts=frame.doubts,
    )
    value = yield from components.body(root)
    assert frame.buffer is not None
    return value if runbook.root.returns else frame.buffer.text()


def _observed(program: Program[Any], journal: list[JsonObject]) -> Program[Any]:
    """Passes a program's requests on, and lists its effects in the shape of journal records."""
    reply: Any = None
    resume: Callable[[Any], Any] = program.send
    while True:
        try:
            request = resume(reply)
        except StopIteration as stop:
            return stop.value
        try:
            reply = (
                yield Spawn(_observed(request.program, journal)) if isinstance(request, Spawn) else request
            )
            resume = program.send
        except Cancelled as cancelled:
            reply, resume = cancelled, program.throw
        if isinstance(request, Note) or (isinstance(request, Action) and isinstance(reply, Done)):
            value = reply.value if isinstance(reply, Done) else getattr(request, "value", None)
            description = {"type": request.type, "name": request.name}
            result = {"status": "ok", "value": value}
            if request.type != "workspace_file":
                journal.append(
                    {"type": "yield", "coroutineId": "root", "description": description, "result": result}
                )


def _execution_faults(element: Element, children: list[Node]) -> Iterator[str]:
    if ("target" in element.attributes) == ("source" in element.attributes):
        yield "it takes either target or source"
    collectors = element_names(parts(children, *_COLLECTORS))
    if element_names(children)[: len(collectors)] != collectors:
        yield f"<{collectors[-1]}> must come before its other children"
    if "CollectJournal" in collectors and "DiagnosticJournal" not in collectors:
        yield "<CollectJournal> needs a <DiagnosticJournal />"


def _execution_mistakes(site: ElementSite) -> Iterator[WorkflowCandidateError]:
    """A component around it, or one that it is in, may bring a <Test> of its own."""
    if site.is_in_root and all(name in registry.MODULES and name != "Test" for name in site.parents):
        yield site.invalid("it must be inside a <Test>")


_HOST = ElementProp(
    required=True, rule=rule_that(lambda value: value == "run", 'can only be "run"; others are not supported')
)
_PROPS = ElementProp(rule=rule_that(lambda value: isinstance(value, dict), "must be an object"))
_COLLECTOR = BuiltIn(props={"as": REQUIRED}, children="none", parent="Execution")

ELEMENTS = {
    "Execution": BuiltIn(
        props={"host": _HOST, "target": OPTIONAL, "source": OPTIONAL, "props": _PROPS, "as": OPTIONAL},
        run=_execution,
        shape_faults=_execution_faults,
        mistakes=_execution_mistakes,
        is_step=True,
    ),
    "CollectJournal": _COLLECTOR,
    "CollectOutput": _COLLECTOR,
    "DiagnosticJournal": BuiltIn(children="none", parent="Execution"),
}
