"""References in braces, such as {props.version}. They are lookups, not expressions."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import UNSET, Struct

from perdure.definition.canonical_json import Json, JsonObject, number_text
from perdure.engine import withheld
from perdure.engine.requests import StepError
from perdure.errors import Position
from perdure.lazy_regex import lazily

IDENTIFIER = r"[A-Za-z_$][A-Za-z0-9_$]*"
_PATH = rf"{IDENTIFIER}(?:\.{IDENTIFIER})*"

_WORD = lazily(r"[\w$]+")

OBJECT_TEXT = "[object Object]"

IN_TEXT = re.compile(rf"\\\{{|\{{((?:meta|props)\.[^{{}}]+|{_PATH})\}}")
IN_COMMAND = re.compile(rf"(\\|(?<!\$))\{{({_PATH})\}}")
IN_XMD_COMMAND = re.compile(rf"\\\{{|\{{({_PATH})\}}")


class Unresolved(Struct, frozen=True):
    """A lookup that found nothing. `last_key` says that only the path's last key was missing."""

    last_key: bool


class Opaque:
    """A value that only JavaScript can hold, such as a function or an object that it made."""

    def look_up(self, keys: Sequence[str]) -> str | Unresolved:
        raise NotImplementedError

    def to_json(self) -> Json:
        raise NotImplementedError


class Lost(Opaque):
    """A value that could not be kept. Using it is an error."""

    def __init__(self, name: str, why: str, position: Position | None) -> None:
        self._error = "eval.lost", f"{name} was not kept: {why}", position

    def look_up(self, keys: Sequence[str]) -> str | Unresolved:
        raise StepError(*self._error)

    def to_json(self) -> Json:
        raise StepError(*self._error)


class Binding:
    """A named value.

    `boxed` is JavaScript's copy of it, which is made when an expression first names it. `python` says how a
    Python block rebuilds a value that JSON cannot represent exactly.
    """

    __slots__ = ("boxed", "python", "value")

    def __init__(self, value: Json | Opaque, boxed: object = None, python: JsonObject | None = None) -> None:
        self.value = value
        self.boxed = boxed
        self.python = python

    def to_json(self) -> Json:
        """Returns UNSET for undefined or a function. Raises StepError for a value that JSON cannot hold."""
        return self.value.to_json() if isinstance(self.value, Opaque) else self.value


Bindings = dict[str, Binding]


def look_up(path: str, bindings: Bindings) -> str | Unresolved:
    name, *keys = path.split(".")
    if name not in bindings:
        return Unresolved(last_key=False)
    value = bindings[name].value
    if isinstance(value, Opaque):
        return value.look_up(keys)
    for depth, key in enumerate(keys, 1):
        if not isinstance(value, dict | list):
            return str(value) if withheld.origin(value) else Unresolved(last_key=False)
        if (value := _member(value, key)) is UNSET:
            return Unresolved(last_key=depth == len(keys))
    return as_text(value)


def interpolate(
    text: str, meta: JsonObject, bindings: Bindings, unresolved: Callable[[str, int], None] | None = None
) -> Iterator[str]:
    """Yields the pieces of `text` with its references replaced. What is put in is never scanned again.

    `unresolved` is called with the path and the index of each reference that finds nothing, and may raise.
    """
    at = 0
    for found in IN_TEXT.finditer(text):
        yield text[at : found.start()]
        at = found.end()
        if not (path := found[1]):
            yield "{"
        elif path.startswith(("meta.", "props.")):
            yield _declared(path, meta, bindings["props"].to_json())
        elif isinstance(value := look_up(path, bindings), str):
            yield value
        else:
            if unresolved:
                unresolved(path, found.start())
            yield "undefined" if value.last_key else found[0]
    yield text[at:]


def as_text(value: Json) -> str:
    """Converts a value as JavaScript's String(value) does."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return _joined(",", value)
    if isinstance(value, dict):
        return OBJECT_TEXT
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return number_text(value)


def _declared(path: str, meta: JsonObject, props: Json) -> str:
    root, *keys = path.split(".")
    value = meta if root == "meta" else props
    for key in keys:
        if isinstance(value, str) and withheld.origin(value):
            break
        value = _member(value, key)
    if value is None or value is UNSET:
        return ""
    return _joined(", ", value) if isinstance(value, list) else as_text(value)


def _member(value: Json, key: str) -> Json:
    if isinstance(value, dict):
        return value.get(key, UNSET)
    if isinstance(value, list):
        if key == "length":
            return len(value)
        if re.fullmatch("[0-9]{1,9}", key) and int(key) < len(value):
            return value[int(key)]
    return UNSET


def _joined(separator: str, items: list[Json]) -> str:
    return separator.join("" if item is None else as_text(item) for item in items)


def named_in(code: str, bindings: Bindings) -> Bindings:
    """Returns the bindings that the code may use. Passing only these keeps its cost
    independent of the others.
    """
    return {name: bindings[name] for name in _WORD.findall(code) if name in bindings}


def private(bindings: Bindings) -> Bindings:
    """Returns a copy that a Python block may change. JavaScript's objects stay shared,
    since closures hold them.
    """
    return {name: Binding(binding.value, binding.boxed, binding.python) for name, binding in bindings.items()}
