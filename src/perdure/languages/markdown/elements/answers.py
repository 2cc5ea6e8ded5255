"""Questions, and the answers that a document may give to them itself."""

import re

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition import canonical
from perdure.definition.canonical import Json
from perdure.engine import withheld
from perdure.engine.requests import Note, Program, StepError, Wait
from perdure.languages.markdown.elements.data import compiled, mismatch
from perdure.languages.markdown.expansion import children, expand, invalid, prop
from perdure.languages.markdown.frames import Frame
from perdure.languages.markdown.nodes import Element, parts, without
from perdure.languages.markdown.references import IDENTIFIER, look_up
from perdure.languages.schemas import Schema

APPROVAL = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}

_HOLE = re.compile(rf"\{{(?:\?({IDENTIFIER})|({IDENTIFIER}(?:\.{IDENTIFIER})*))\}}")


class Answers(Struct, frozen=True):
    matchers: list[tuple[re.Pattern[str], Json]]
    delegates: bool
    outer: "Answers | None"


def _answers(element: Element, frame: Frame) -> Program[None]:
    if not isinstance(delegates := (yield from prop(element, "delegate", frame, False)), bool):
        raise invalid(element, "delegate is {true} or {false}")
    matchers = []
    for answer in parts(element.children, "Answer"):
        template = answer.attributes.get("template") or (yield from children(answer, frame)).strip()
        value = yield from prop(answer, "value", frame)
        try:
            value = canonical.parse(value) if isinstance(value, str) else value
        except ValueError:
            raise invalid(answer, """a value that is text must be JSON, such as '"yes"'""") from None
        matchers.append((_pattern(str(template), answer, frame), value))
    inner = replace(frame, answers=Answers(matchers, delegates, frame.answers))
    yield from expand(without(element.children, "Answer"), inner)


def _pattern(template: str, answer: Element, frame: Frame) -> re.Pattern[str]:
    pieces, groups, at, last_capture = [], dict[str, str](), 0, False
    for found in _HOLE.finditer(template):
        capture, path = found[1], found[2]
        if at and found.start() == at and (capture or last_capture):
            raise invalid(answer, f"{found[0]} touches another hole, so nothing says where each ends")
        pieces.append(re.escape(template[at : found.start()]))
        at, last_capture = found.end(), bool(capture)
        if capture in groups:
            pieces.append(f"(?P={groups[capture]})")
        elif capture:
            pieces.append(f"(?P<{groups.setdefault(capture, f'g{len(groups)}')}>.+?)")
        elif isinstance(text := look_up(path, frame.visible()), str):
            pieces.append(re.escape(text))
        else:
            raise invalid(answer, f"{found[0]} names no binding")
    withheld.require(pieces)
    return re.compile("".join([*pieces, re.escape(template[at:])]) or ".*", re.DOTALL)


def _ask(kind: str, schema: Schema, element: Element, frame: Frame) -> Program[tuple[str, Json]]:
    """Returns the question and its answer."""
    message, at = (yield from children(element, frame)), element.position
    answers = frame.answers
    while answers:
        withheld.require(message)
        for pattern, value in answers.matchers:
            if pattern.fullmatch(message) or pattern.fullmatch(message.strip()):
                if issues := schema.issues(value):
                    raise mismatch(element, "the answer does not fit the schema", issues)
                yield Note("elicit", f"elicit:{at}", value, at)
                return message, value
        if not answers.delegates:
            raise StepError("wait.unanswered", f"No <Answer> matches the question: {message.strip()}", at)
        answers = answers.outer
    if (options := frame.session.options).unattended:
        advice = "answer it with <Answers>" if options.testing else "use a terminal, or `perdure start`"
        raise StepError("wait.unanswered", f"There is nobody to ask; {advice}: {message.strip()}", at)
    return message, (
        yield Wait(frame.step(element), {"kind": kind, "message": message}, schema.json, at)
    ).value


def _elicit(element: Element, frame: Frame) -> Program[None]:
    schema = compiled((yield from prop(element, "schema", frame)), element)
    _, answer = yield from _ask("elicitation", schema, element, frame)
    frame.bind(element.attributes["as"], answer, element.position)


def _approve(element: Element, frame: Frame) -> Program[None]:
    try:
        message, answer = yield from _ask("approval", Schema(APPROVAL, trusted=True), element, frame)
        if not answer["approved"]:
            raise StepError("approval.declined", f"Not approved: {message.strip()}", element.position)
    except StepError as error:
        # A gate that was not opened must not become a comment.
        error.printable = False
        raise
    frame.bind(element.attributes.get("as"), answer, element.position)


HANDLERS = {"Answers": _answers, "Approve": _approve, "Elicit": _elicit, "WebForm": _elicit}
