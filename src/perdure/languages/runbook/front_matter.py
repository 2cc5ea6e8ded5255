"""The YAML at the top of a runbook: meta, props, returns and the `workflow` section."""

import re
from typing import Any

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common import json_schema, typography
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.json_schema import Schema
from perdure.languages.common.requirements import Requirements, read_requirements
from perdure.languages.common.source import Source
from perdure.languages.common.yaml.nodes import Mapping, as_typed
from perdure.lazy_regex import lazily

_OPENER = lazily(r"---[ \t]*([A-Za-z]*)[ \t]*\n")
_CLOSER = lazily(r"^---[ \t]*(?:\n|\Z)", re.MULTILINE)
_DISPLACED = lazily(r"\s+(?=---[ \t]*\n[\w-]+:\s)")
_LIVE = lazily(r"(?m)^[ \t>]*(?:(?:```|~~~).*[ \t](?:exec|eval)\b|<[A-Z])")
_NEARLY_WORKFLOW = ("workflows", "Workflow", "worklow", "workfow", "worfklow", "wokflow")
_RARELY_META = ("secrets", "lock")
_MISPLACED = (*_RARELY_META, "env", "requires", "workspace", "on")


class FrontMatter(Struct):
    body_start: int
    meta: JsonObject
    props: Schema
    returns: Schema | None
    requirements: Requirements


def read_front_matter(source: Source, report: Report) -> FrontMatter:
    """A part that cannot be read constrains nothing, so that a thorough report goes on
    without false alarms.
    """
    read, matter = FrontMatter(0, {}, Schema(json_schema.NO_PROPS), None, Requirements()), None
    with report.attempt():
        span, read.body_start = _find(source)
        matter = _load(source, *span, report) if span else Mapping()
    if matter is None:
        read.props = Schema({})
        return read
    typography.check_quotes(source, read.body_start, [matter.get("props"), matter.get("workflow")], report)
    read.meta, props = _meta(matter), None
    with report.attempt():
        props = _props(matter)
    read.props = props or Schema({})
    if "returns" in matter:
        read.returns = Schema({})
        with report.attempt():
            read.returns = _returns(matter)
    if isinstance(section := matter.get("workflow"), Mapping):
        with report.attempt():
            read.requirements = read_requirements(section, has_fences=True)
    for key, value in matter.items():
        if key in _NEARLY_WORKFLOW:
            is_mistake = isinstance(value, Mapping) and any(name in (*_MISPLACED, "files") for name in value)
            message = f"{key} is only meta; the key is `workflow:`"
        elif key in _MISPLACED and ((is_mistake := _is_declaration(key, value)) or key in _RARELY_META):
            message = f"{key} is only meta here; put it under `workflow:`, or under `meta:` if it is meant so"
        else:
            continue
        complain = (
            report.mistake if is_mistake and _LIVE.search(source.text, read.body_start) else report.warn
        )
        complain("front-matter.misplaced", message, matter.positions[key])
    return read


def _is_declaration(key: str, value: Any) -> bool:
    """Whether the key and value would be a valid entry of the `workflow` section. Static
    sites use these keys too.
    """
    section = Mapping()
    section[key], section.positions[key] = value, Position("", 0, 1, 1)
    try:
        return read_requirements(section) != Requirements()
    except WorkflowCandidateError:
        return False


def _find(source: Source) -> tuple[tuple[int, int] | None, int]:
    """Returns the span of the YAML, if there is any, and the index at which the body starts."""
    if displaced := _DISPLACED.match(source.text):
        message = "front matter must start the file; remove the blank space before this ---"
        raise source.error("front-matter.invalid", message, displaced.end())
    if not (opener := _OPENER.match(source.text)):
        return None, 0
    if opener[1].lower() not in ("", "yaml", "yml"):
        raise source.error("front-matter.invalid", f"front matter must be YAML, not {opener[1]}", 0)
    if not (closer := _CLOSER.search(source.text, opener.end())):
        raise source.error("front-matter.invalid", "the front matter is never closed; end it with ---", 0)
    return (opener.end(), closer.start()), closer.end()


def _load(source: Source, start: int, end: int, report: Report) -> Mapping:
    from perdure.languages.common.yaml.loader import load

    matter = load(source, start, end, report)
    if matter is not None and not isinstance(matter, Mapping):
        raise source.error("front-matter.invalid", "front matter must be lines of `key: value`", start)
    return matter or Mapping()


def _returns(matter: Mapping) -> Schema:
    if not isinstance(schema := matter["returns"], dict):
        raise _error(matter, "returns", "returns must be a schema, or map each name to one")
    if "type" not in schema and "$schema" not in schema:
        schema = json_schema.NO_PROPS | {"properties": schema, "required": list(schema)}
    try:
        return Schema(json_schema.from_yaml(schema))
    except ValueError as error:
        raise _error(matter, "returns", f"returns is not a valid schema: {error}") from None


def _meta(matter: Mapping) -> JsonObject:
    # Meta only ever becomes text, so its numbers stay as they were typed.
    if isinstance(matter.get("meta"), dict):
        entries = as_typed(matter["meta"]).items()
        return {k: v.get("default") if isinstance(v, dict) and "type" in v else v for k, v in entries}
    return {
        key: as_typed(value) for key, value in matter.items() if key not in ("props", "required", "returns")
    }


def _props(matter: Mapping) -> Schema:
    if "props" not in matter:
        if "required" in matter:
            raise _error(matter, "required", "required needs props")
        return Schema(json_schema.NO_PROPS)
    declared = matter["props"]
    if not isinstance(declared, Mapping):
        raise _error(matter, "props", "props must map each name to a schema, such as version: {type: string}")

    schema: Any = declared
    if "type" in declared or "$schema" in declared:
        if declared.get("type") != "object":
            message = "props with a `type` key is a whole schema, and needs type: object"
            raise _error(matter, "props", message + "; a prop called type goes under its `properties`")
        if "required" in matter:
            raise _error(matter, "required", "required belongs inside props where props is a whole schema")
    else:
        schema = json_schema.NO_PROPS | {"properties": declared} | _required(matter, declared)
    try:
        props = Schema(json_schema.from_yaml(schema))
    except ValueError as error:
        raise _error(matter, "props", f"props is not a valid schema: {error}") from None
    if reserved := {"as", "slot"} & set(props.json.get("properties", {})):
        raise _error(matter, "props", f"a prop may not be called {min(reserved)}")
    return props


def _required(matter: Mapping, declared: Mapping) -> JsonObject:
    if "required" not in matter:
        return {}
    required = as_typed(matter["required"])
    if not isinstance(required, list):
        raise _error(matter, "required", "required must be a list of prop names, such as [version]")
    for name in required:
        if not isinstance(name, str) or name not in declared:
            raise _error(matter, "required", f"required names {name}, which props does not declare")
    return {"required": required}


def _error(matter: Mapping, key: str, message: str) -> WorkflowCandidateError:
    return WorkflowCandidateError("front-matter.invalid", message, matter.positions[key])
