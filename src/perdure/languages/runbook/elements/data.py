"""The elements that turn values into text, and text into values."""

import re
from collections.abc import Iterator

import msgspec

from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.engine.requests import Program, StepError
from perdure.errors import WorkflowCandidateError
from perdure.languages.common import json_schema_issues
from perdure.languages.common.json_schema import Schema
from perdure.languages.runbook.elements.declaration import (
    OPTIONAL,
    REQUIRED,
    BuiltIn,
    ElementProp,
    ElementSite,
    rule_that,
)
from perdure.languages.runbook.expansion import apply, children, evaluate, invalid, prop, result, text_prop
from perdure.languages.runbook.frames import Frame
from perdure.languages.runbook.nodes import Element


def compiled(schema: Json, element: Element) -> Schema:
    """`schema` is an object, or JSON text."""
    try:
        return Schema(canonical_json.parse(schema) if isinstance(schema, str) else schema)
    except ValueError as error:
        raise StepError(
            "schema.invalid", f"<{element.name}>: invalid schema: {error}", element.position
        ) from None


def mismatch(element: Element, headline: str, issues: list[json_schema_issues.Issue]) -> StepError:
    cause = {"componentName": element.name, "errors": msgspec.to_builtins(issues)}
    message = json_schema_issues.report(f"<{element.name}>: {headline}:", issues)
    return StepError("schema.mismatch", message, element.position, cause)


def _parse(element: Element, frame: Frame) -> Program[None]:
    schema = compiled((yield from prop(element, "schema", frame)), element)
    withheld.require(text := (yield from children(element, frame)))
    try:
        issues, headline = (
            schema.issues(value := canonical_json.parse(text)),
            "the content does not fit the schema",
        )
    except ValueError as error:
        issues, headline = (
            [json_schema_issues.Issue("", "", "parse", {}, str(error))],
            "the content is not valid JSON",
        )
    if element.name == "SafeParse":
        failed = {"ok": False, "input": text, "errors": msgspec.to_builtins(issues)}
        value = failed if issues else {"ok": True, "value": value}
    elif issues:
        raise mismatch(element, headline, issues)
    frame.bind(element.attributes["as"], value, element.position)


def _stringified(element: Element, frame: Frame) -> Program[str]:
    value = yield from evaluate(element, "value", frame, "keep")
    if not isinstance(
        text := (yield from apply("JSON.stringify(value, null, 2)", element, frame, value=value)), str
    ):
        raise invalid(element, "the value is undefined or a function, which JSON cannot hold")
    return text


def _json(element: Element, frame: Frame) -> Program[None]:
    yield from result(element, frame, (yield from _stringified(element, frame)))


def _yaml(element: Element, frame: Frame) -> Program[None]:
    from perdure.languages.common.yaml.writer import dump

    try:
        text = dump(canonical_json.parse((yield from _stringified(element, frame))))
    except ValueError as error:
        raise invalid(element, f"the value cannot be written: {error}") from None
    yield from result(element, frame, text)


def _code_block(element: Element, frame: Frame) -> Program[None]:
    text = yield from text_prop(element, "value", frame)
    language = yield from text_prop(element, "language", frame, "")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    ending = "\n" if text and not text.endswith("\n") else ""
    yield from result(element, frame, f"{fence}{language}\n{text}{ending}{fence}")


def schema_errors(site: ElementSite) -> Iterator[WorkflowCandidateError]:
    try:
        if (schema := site.constant("schema")) is not None:
            compiled(schema, site.element)
    except StepError as error:
        yield site.error(error.code, error.message)


_PARSE = BuiltIn(
    props={"schema": REQUIRED, "as": REQUIRED}, run=_parse, errors=schema_errors, is_heading=False
)
_LANGUAGE = ElementProp(
    rule=rule_that(lambda text: not re.search(r"[`\s]", str(text)), "is one word, without backticks")
)

ELEMENTS = {
    "Parse": _PARSE,
    "SafeParse": _PARSE,
    "Json": BuiltIn(props={"value": REQUIRED}, run=_json, children="none"),
    "Yaml": BuiltIn(props={"value": REQUIRED, "as": OPTIONAL}, run=_yaml, children="none"),
    "CodeBlock": BuiltIn(
        props={"value": REQUIRED, "language": _LANGUAGE, "as": OPTIONAL}, run=_code_block, children="none"
    ),
}
