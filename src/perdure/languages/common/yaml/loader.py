"""YAML with 1.2 core scalars, positions, and no surprises.

PyYAML's own loader reads `on`, `NO` and `12:30` as YAML 1.1 does and accepts a key given twice, and its
C composer recurses without a limit. So values are built here from the parser's events.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct

from perdure import limits
from perdure.definition.canonical_json import Json, exact_integer
from perdure.errors import WorkflowCandidateError
from perdure.languages.common import typography
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.source import Source
from perdure.languages.common.yaml.nodes import Mapping, Scalar, Sequence
from perdure.lazy_regex import lazily

HAS_LIBYAML = hasattr(yaml, "CSafeLoader")

_CONSTANTS = {"": None, "~": None} | {
    spelling: value
    for word, value in [("null", None), ("true", True), ("false", False)]
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = lazily(r"[-+]?[0-9]+")
_BASED = lazily(r"0o[0-7]{1,17}|0x[0-9a-fA-F]{1,13}")
_FLOAT = lazily(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def events(stream: Any) -> Iterator[Any]:
    """PyYAML can be built without libyaml. Its own parser gives the same events, more slowly."""
    found: Iterator[Any] = yaml.parse(stream, Loader=yaml.CSafeLoader if HAS_LIBYAML else yaml.SafeLoader)
    return found


def load(source: Source, start: int, end: int, report: Report, *, wide: bool = False) -> Any:
    """Returns the document in `source.text[start:end]`, as Mapping, Sequence, Scalar and str values.

    An integer that a double cannot hold is kept as text, unless the language has `wide` integers.
    """
    builder = _Builder(source, start, events(source.text[start:end]), report, wide)
    try:
        return builder.document()
    except yaml.MarkedYAMLError as error:
        message = ", ".join(filter(None, [error.context, error.problem]))
        at = start + (error.problem_mark.index if error.problem_mark else 0)
        if re.match(r"[ -]*\t", source.text[source.text.rfind("\n", 0, at) + 1 : at + 1]):
            message = "this line is indented with a tab; YAML takes only spaces"
        lines = source.text[start : source.text.find("\n", at) % (len(source.text) + 1)].split("\n")[-2:]
        message += next((f"; {why}" for why in map(typography.explained, reversed(lines)) if why), "")
        raise builder.error(message, error.problem_mark) from None
    except yaml.reader.ReaderError as error:
        at = error.position
        if HAS_LIBYAML:  # It counts bytes.
            at = len(source.text[start:end].encode()[:at].decode(errors="ignore"))
        raise source.error("yaml.invalid", f"invalid YAML: {error.reason}", start + at) from None


class _Anchored(Struct, frozen=True):
    """A value, and how large it would be with its own aliases written out."""

    value: Any
    nodes: int
    characters: int
    height: int


class _Builder:
    def __init__(self, source: Source, start: int, events: Iterator[Any], report: Report, wide: bool) -> None:
        self._most_characters = math.inf if report.stored else limits.VALUE_BYTES
        self._wide = wide
        self._source = source
        self._start = start
        self._events = events
        self._anchors: dict[str, _Anchored] = {}
        self._characters = 0
        self._nodes = 0
        self._deepest = 0

    def error(self, message: str, mark: Any) -> WorkflowCandidateError:
        return self._source.error("yaml.invalid", f"invalid YAML: {message}", self._start + mark.index)

    def document(self) -> Any:
        """Returns the only document. A `---` with nothing after it, as at the end of a file, does not begin
        another.
        """
        next(self._events)
        found: list[Any] = []
        for start in self._until(yaml.StreamEndEvent):
            if not _is_nothing(event := next(self._events)):
                if found:
                    raise self.error("a second document starts here", start.start_mark)
                found.append(self._value(event, 0))
            next(self._events)
        return found[0] if found else None

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self.error(f"no anchor &{event.anchor} ends before this alias", event.start_mark)
            anchored = self._anchors[event.anchor]
            self._count(event, anchored.nodes, anchored.characters, depth + anchored.height)
            return anchored.value
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self.error(
                "tags are not supported; put text that starts with ! in quotes", event.start_mark
            )

        value: Any
        nodes, characters, deepest, self._deepest = self._nodes, self._characters, self._deepest, depth
        self._count(event, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = scalar(event.value, self._wide) if not event.style and event.tag is None else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = Sequence()
            for item in self._until(yaml.SequenceEndEvent):
                value.positions.append(self._source.position(self._start + item.start_mark.index))
                value.append(self._value(item, depth + 1))
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(
                value, self._nodes - nodes, self._characters - characters, self._deepest - depth
            )
        self._deepest = max(deepest, self._deepest)
        return value

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        merged: list[Mapping] = []
        for event in self._until(yaml.MappingEndEvent):
            mark = event.start_mark
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error("a key must be text; put a value with braces in quotes", mark)
            self._characters += len(event.value)
            key, value = event.value, self._value(next(self._events), depth + 1)
            if key in mapping:
                first = mapping.positions[key].line
                raise self.error(f"the key {key!r} is given twice, first on line {first}", event.start_mark)
            if key == "<<" and not event.style:
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(other, Mapping) for other in merged):
                    raise self.error("<< takes mappings", event.start_mark)
            else:
                mapping[key] = value
                mapping.positions[key] = self._source.position(self._start + mark.index)
        for other in merged:
            for key in other:
                mapping.setdefault(key, other[key])
                mapping.positions.setdefault(key, other.positions[key])
        return mapping

    def _until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _count(self, event: Any, nodes: int, characters: int, depth: int) -> None:
        self._nodes += nodes
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > limits.DATA_DEPTH:
            raise self.error(f"it nests more than {limits.DATA_DEPTH} deep", event.start_mark)
        if self._nodes > limits.YAML_NODES:
            raise self.error(f"it has more than {limits.YAML_NODES:,} values", event.start_mark)
        if self._characters > self._most_characters and isinstance(event, yaml.AliasEvent):
            most = limits.size(limits.VALUE_BYTES)
            message = f"its aliases expand to more than {most}; keep a long text in a file of its own"
            raise self.error(message, event.start_mark)


def _is_nothing(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not (event.value or event.style or event.tag)


def scalar(text: str, wide: bool) -> Scalar | str:
    value: Json
    if text in _CONSTANTS:
        value = _CONSTANTS[text]
    elif _INTEGER.fullmatch(text):
        try:
            value = int(text) if wide and len(text) < 300 else exact_integer(text)
        except ValueError:
            return text
    elif _BASED.fullmatch(text):
        value = int(text, 0)
    elif _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        value = float(text)
    else:
        return text
    return Scalar(value, text)
