"""Reads a workflow's props from flags and the environment. Only supplied props are returned, never
defaults."""

import re
from collections.abc import Callable, Container, Mapping

from perdure.cli.arguments import PROP, PropFlag
from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.errors import WorkflowCandidateError, suggestion
from perdure.languages.common.json_schema import Schema
from perdure.languages.common.json_schema_issues import report
from perdure.languages.workflow import Workflow

Parse = Callable[[str], Json]

# In rising order of priority.
_PREFIXES = ("XMD_PROPS", "PERDURE_PROPS")
_SCALARS = {"string", "number", "integer", "boolean", "null"}


class Prop:
    """A declared prop, with its spelling as a flag and as a variable."""

    def __init__(self, name: str, schema: Schema, parse: Parse) -> None:
        self._parse = parse
        self.name = name
        self._schema = schema
        self.part = schema.resolve(schema.json["properties"][name])
        self.required = name in schema.json.get("required", ()) and "default" not in self.part
        self.spelling = re.sub(r"[_\s]+", "-", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name)).lower()
        self.flag = PROP + self.spelling
        self.is_array = schema.types(self.part) - {"null"} == {"array"}
        self.types = schema.types(self.part.get("items") if self.is_array else self.part)
        self.has_flag = self.types <= _SCALARS
        self.given_by = self.flag if self.has_flag else "--props"
        self.is_switch = not self.is_array and self.types - {"null"} == {"boolean"}

    def variable(self, prefix: str = _PREFIXES[-1]) -> str:
        return f"{prefix}_{self.spelling.replace('-', '_').upper()}"

    def value(self, text: str) -> Json:
        """Text stays text if the schema accepts that. Otherwise it is JSON, or the schema refuses it."""
        if not self.types or self.types == {"string"} or ("string" in self.types and self._accepts(text)):
            return text
        try:
            return self._parse(text)
        except ValueError as error:
            if re.fullmatch(r"-?[1-9][0-9]*", text):
                raise _error(f"{self.name} is not usable: {error}") from None
            return text

    def _accepts(self, text: str) -> bool:
        issues = self._schema.issues({self.name: [text] if self.is_array else text})
        return not any(issue.pointer for issue in issues)


def declared(schema: Schema, parse: Parse = canonical_json.parse) -> list[Prop]:
    props = [Prop(name, schema, parse) for name in schema.json.get("properties", {})]
    flags: dict[str, Prop] = {}
    for prop in props:
        if prop.has_flag and (other := flags.setdefault(prop.flag, prop)) is not prop:
            raise _error(f"the props {other.name} and {prop.name} would both be {prop.flag}; rename one")
    return props


def supplied(
    workflow: Workflow,
    flags: list[PropFlag],
    aggregate: str | None,
    environment: Mapping[str, str],
    inherited: Container[str] = (),
) -> JsonObject:
    """`aggregate` is the text of --props. A required prop may be left out if it is `inherited`."""
    schema, parse = workflow.props, workflow.parse_prop
    props = declared(schema, parse)
    from_flags = _from_flags(props, flags)
    from_aggregate = {} if aggregate is None else _object(aggregate, "--props", parse)
    values: JsonObject = {}
    origins: dict[str, str] = {}
    for prefix in _PREFIXES:
        if environment.get(prefix):
            values |= _object(environment[prefix], f"${prefix}", parse)
    for prefix in _PREFIXES:
        for prop in props:
            text = environment.get(prop.variable(prefix))
            if text is not None and prop.has_flag and prop.name not in from_flags | from_aggregate:
                where = origins[prop.name] = f"${prop.variable(prefix)}"
                values[prop.name] = _json(text, where, parse) if prop.is_array else prop.value(text)
    values |= from_aggregate | from_flags
    if missing := [
        prop for prop in props if prop.required and prop.name not in values and prop.name not in inherited
    ]:
        lines = [
            f"""  - "" must have required property '{prop.name}' (give {prop.given_by})""" for prop in missing
        ]
        raise _error("\n".join(["Invalid props:", *lines]))
    for name, where in origins.items():
        if issues := [issue for issue in schema.issues({name: values[name]}) if issue.pointer]:
            raise _error(report(f"Invalid props, from {where}:", issues))
    return values


def _from_flags(props: list[Prop], flags: list[PropFlag]) -> JsonObject:
    by_flag = {prop.flag: prop for prop in props}
    values: JsonObject = {}
    for flag in flags:
        if (prop := by_flag.get(flag.name)) is None:
            raise _error(f"the document declares no prop for {flag.name}{suggestion(flag.name, by_flag)}")
        if not prop.has_flag:
            raise _error(f"""{prop.name} is no simple value; give it as --props '{{"{prop.name}": …}}'""")
        if prop.is_switch and flag.value not in (None, "true", "false"):
            raise _error(
                f"{flag.name} is a switch: give it alone, or as {flag.name}=true or {flag.name}=false"
            )
        if flag.value is None and not prop.is_switch:
            raise _error(f"{flag.name} needs a value, as in {flag.name}=VALUE")
        value = True if flag.value is None else prop.value(flag.value)
        if prop.is_array:
            values.setdefault(prop.name, []).append(value)
        else:
            values[prop.name] = value
    return values


def _object(text: str, where: str, parse: Parse) -> JsonObject:
    if not isinstance(value := _json(text, where, parse), dict):
        raise _error(f"{where} must be a JSON object")
    return value


def _json(text: str, where: str, parse: Parse) -> Json:
    try:
        return parse(text)
    except ValueError as error:
        raise _error(f"{where} is not usable JSON: {error}") from None


def _error(message: str) -> WorkflowCandidateError:
    return WorkflowCandidateError("props.invalid", message)
