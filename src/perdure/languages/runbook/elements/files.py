"""The elements for files and folders."""

import posixpath
from collections.abc import Iterator

from msgspec.structs import replace

from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Program, StepError, StepId
from perdure.engine.unknown_outcome import perform
from perdure.languages.runbook.elements.declaration import OPTIONAL, REQUIRED, BuiltIn, ElementProp
from perdure.languages.runbook.expansion import bound, children, expand, prop, result, text_prop
from perdure.languages.runbook.frames import Frame
from perdure.languages.runbook.nodes import Element, Node
from perdure.languages.runbook.scopes import scoped

_READS = {"read": ("content",), "load": ("content",), "glob": ("paths",)}
_VERBS = {"ensure-directory": "make", "remove-directory": "remove", "glob": "list", "load": "read"}


def operate(
    operation: str, path: str, element: Element, frame: Frame, step: StepId | None = None, **more: Json
) -> Program[JsonObject]:
    step = step or frame.step(element)
    is_inside = posixpath.normpath(frame.directory).split("/")[0] not in ("", "..")
    cwd = posixpath.normpath("/" + frame.directory) if is_inside else "/"
    arguments = {"path": path, "cwd": "/" if frame.directory == "." else cwd} | more
    arguments |= {} if operation in ("read", "write") else {"operation": operation}
    arguments |= {} if frame.directory == "." else {"directory": frame.directory}
    done: JsonObject = yield from perform(
        Action(
            step=step,
            type="workspace_file",
            name=f"{operation}:{step.path}:{posixpath.normpath(posixpath.join(arguments['cwd'], path))}",
            arguments=arguments,
            effect="read" if operation in _READS else "safe",
            position=element.position,
            captured=_READS.get(operation, ()),
        )
    )
    if done["kind"] == "refused":
        message = f"Cannot {_VERBS.get(operation, operation)} {path}: {done.get('detail', done['reason'])}"
        raise StepError(f"file.{done['reason']}", message, element.position).of(step)
    return done


def _file(element: Element, frame: Frame) -> Program[None]:
    path = yield from text_prop(element, "path", frame)
    if element.children is None:
        yield from result(element, frame, (yield from operate("read", path, element, frame))["content"])
    else:
        yield from operate("write", path, element, frame, content=(yield from children(element, frame)))


def _delete(element: Element, frame: Frame) -> Program[None]:
    yield from operate("delete", (yield from text_prop(element, "path", frame)), element, frame)


def _glob(element: Element, frame: Frame) -> Program[None]:
    lists = {}
    for key in ("include", "exclude"):
        lists[key] = yield from prop(element, key, frame, [])
    found = yield from operate("glob", ".", element, frame, None, **lists)
    frame.bind(element.attributes["as"], found["paths"], element.position)


def _in_directory(element: Element, frame: Frame, directory: str) -> Program[None]:
    def body(inner: Frame) -> Program[None]:
        return expand(element.children, replace(inner.within(directory), bindings=inner.visible()))

    return bound(element, frame, body)


def _dir(element: Element, frame: Frame) -> Program[None]:
    path = yield from text_prop(element, "path", frame)
    yield from operate("ensure-directory", path, element, frame)
    yield from _in_directory(element, frame, posixpath.normpath(posixpath.join(frame.directory, path)))


def _cwd(element: Element, frame: Frame) -> Program[None]:
    return result(
        element, frame, posixpath.normpath(posixpath.join(frame.session.folders.directory(), frame.directory))
    )


def _temp_dir(element: Element, frame: Frame) -> Program[None]:
    step = frame.step(element)
    # The folder is named after its step, so that a resume finds it again.
    path = f"{frame.session.folders.scratch()}/xmd-tempdir-{canonical_json.fingerprint(step.path)[:12]}"

    def remove() -> Program[object]:
        return operate(
            "remove-directory", path, element, replace(frame, directory="."), StepId(f"{step.path}.end")
        )

    def make(inner: Frame) -> Program[None]:
        yield from operate("ensure-directory", path, element, inner, step, private=True)
        inner.scope.clean_ups.append(remove)
        yield from (
            result(element, inner, path) if element.children is None else _in_directory(element, inner, path)
        )

    yield from make(frame) if element.children is None else scoped(frame, make)


def _path_fault(path: Json) -> str | None:
    is_text = isinstance(path, str) and "\0" not in path and canonical_json.is_unicode(withheld.masked(path))
    return None if is_text and path else "must be text that is not empty"


def contained_path_fault(path: Json) -> str | None:
    if not _path_fault(path) and posixpath.normpath(path).split("/")[0] in ("", ".."):
        return f"{path} must be relative, and stay inside the directory"
    return _path_fault(path)


def _patterns_fault(patterns: Json) -> str | None:
    if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
        return 'must be an array of patterns, such as {["**/*.md"]}'
    for pattern in patterns:
        if _path_fault(pattern) or pattern.startswith("/") or ".." in pattern.split("/"):
            return f"has the pattern {pattern!r}, which must be relative, not empty, and without .."
    return None


def _include_fault(patterns: Json) -> str | None:
    return _patterns_fault(patterns) or (None if patterns else "needs at least one pattern")


def _file_faults(element: Element, children: list[Node]) -> Iterator[str]:
    if element.children is not None and "as" in element.attributes:
        yield "`as` binds what is read, and a <File> with children writes"


_FILE_PATH = ElementProp(required=True, rule=contained_path_fault)
_FOLDER = BuiltIn(is_step=True, effect="safe", text="printed", always_runs_children=True, directory="sets")

ELEMENTS = {
    "File": BuiltIn(
        props={"path": _FILE_PATH, "as": OPTIONAL, "id": OPTIONAL},
        run=_file,
        shape_faults=_file_faults,
        is_step=True,
        effect=lambda element: "read" if element.children is None else "safe",
        is_heading=False,
        always_runs_children=True,
        directory="uses",
    ),
    "File.Delete": BuiltIn(
        props={"path": _FILE_PATH, "id": OPTIONAL},
        run=_delete,
        children="none",
        is_step=True,
        effect="safe",
        directory="uses",
    ),
    "Glob": BuiltIn(
        props={
            "include": ElementProp(required=True, rule=_include_fault, in_braces="an array"),
            "as": REQUIRED,
            "exclude": ElementProp(rule=_patterns_fault),
            "id": OPTIONAL,
        },
        run=_glob,
        children="none",
        is_step=True,
        effect="read",
        directory="uses",
    ),
    "Dir": replace(
        _FOLDER,
        props={"path": ElementProp(required=True, rule=_path_fault), "as": OPTIONAL},
        run=_dir,
        children="required",
    ),
    "TempDir": replace(_FOLDER, props={"as": OPTIONAL}, run=_temp_dir),
    "Cwd": BuiltIn(props={"as": OPTIONAL}, run=_cwd, children="none"),
}
