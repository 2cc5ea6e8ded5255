"""<Approve>, <Elicit> and <WebForm>, which ask a person, and <Answers>, with which a
document answers them itself.
"""

import functools
import re
from collections.abc import Iterator

from msgspec import UNSET
from msgspec.structs import replace

from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json
from perdure.engine import approval, gate, withheld
from perdure.engine.notes import AnsweredBySource
from perdure.engine.requests import Done, Program, StepError, StepId, Wait
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.json_schema import Schema
from perdure.languages.runbook.elements.data import compiled, mismatch, schema_errors
from perdure.languages.runbook.elements.declaration import (
    DURATION,
    OPTIONAL,
    REQUIRED,
    BuiltIn,
    ElementProp,
    ElementSite,
    rule_that,
)
from perdure.languages.runbook.expansion import children, duration, expand, invalid, prop
from perdure.languages.runbook.frames import Answers, Frame
from perdure.languages.runbook.nodes import Element, Node, parts, without
from perdure.languages.runbook.references import IDENTIFIER, look_up
from perdure.lazy_regex import lazily

_HOLE = lazily(rf"\{{(?:\?({IDENTIFIER})|({IDENTIFIER}(?:\.{IDENTIFIER})*))\}}")


def _answers(element: Element, frame: Frame) -> Program[None]:
    delegates = yield from prop(element, "delegate", frame, False)
    matchers = []
    for answer in parts(element.children, "Answer"):
        template = answer.attributes.get("template") or (yield from children(answer, frame)).strip()
        value = yield from prop(answer, "value", frame)
        try:
            value = canonical_json.parse(value) if isinstance(value, str) else value
        except ValueError:
            raise invalid(answer, """a value that is text must be JSON, such as '"yes"'""") from None
        matchers.append((_pattern(str(template), answer, frame), value))
    inner = replace(frame, answers=Answers(matchers, delegates, frame.answers))
    yield from expand(without(element.children, "Answer"), inner)


def _pattern(template: str, answer: Element, frame: Frame) -> re.Pattern[str]:
    literals, captures, at = [""], list[str](), 0
    for found in _HOLE.finditer(template):
        literals[-1] += re.escape(template[at : found.start()])
        at = found.end()
        if found[1]:
            captures.append(found[1])
            literals.append("")
        elif isinstance(text := look_up(found[2], frame.visible()), str):
            literals[-1] += re.escape(text)
        else:
            raise invalid(answer, f"{found[0]} names no binding")
    literals[-1] += re.escape(template[at:])
    if fault := _template_fault(template):
        raise invalid(answer, f"template {fault}")
    withheld.require(literals)
    # Unless a name comes twice, the first place where a literal fits is as good as any later one.
    is_simple, pieces = len(set(captures)) == len(captures), literals[:1]
    for index, (name, literal) in enumerate(zip(captures, literals[1:], strict=True)):
        hole = f"(?P<g{index}>.+?)" if (first := captures.index(name)) == index else f"(?P=g{first})"
        pieces.append(f"(?>{hole}{literal})" if is_simple and index < len(captures) - 1 else hole + literal)
    return re.compile("".join(pieces) or ".*", re.DOTALL)


def _own_answer(message: str, schema: Schema, element: Element, frame: Frame) -> Program[Json]:
    """Returns the answer that the document gives itself, or UNSET if a person has to be asked."""
    at, answers = element.position, frame.answers
    while answers:
        withheld.require(message)
        for pattern, value in answers.matchers:
            if pattern.fullmatch(message) or pattern.fullmatch(message.strip()):
                if issues := schema.issues(value):
                    raise mismatch(element, "the answer does not fit the schema", issues)
                yield AnsweredBySource(f"elicit:{at}", value, at)
                return value
        if not answers.delegates:
            raise StepError("wait.unanswered", f"No <Answer> matches the question: {message.strip()}", at)
        answers = answers.outer
    if (options := frame.session.options).unattended:
        advice = "answer it with <Answers>" if options.testing else "use a terminal, or `perdure start`"
        raise StepError("wait.unanswered", f"There is nobody to ask; {advice}: {message.strip()}", at)
    return UNSET


def _elicit(element: Element, frame: Frame) -> Program[None]:
    schema = compiled((yield from prop(element, "schema", frame)), element)
    message = yield from children(element, frame)
    if (answer := (yield from _own_answer(message, schema, element, frame))) is UNSET:
        request = {"kind": "elicitation", "message": message}
        answer = (yield Wait(frame.step(element), request, schema.json, element.position)).value
    frame.bind(element.attributes["as"], answer, element.position)


def _approve(element: Element, frame: Frame) -> Program[None]:
    try:
        rules, at = (yield from _rules(element, frame)), element.position
        message = yield from children(element, frame)
        # Outside a test, a document cannot stand in for the people whom a gate asks for.
        is_for_people = rules.names_people and not frame.session.options.testing
        asking = replace(frame, answers=None) if is_for_people else frame
        answer = yield from _own_answer(message, Schema(approval.SCHEMA, trusted=True), element, asking)
        if answer is UNSET:
            following = functools.partial(_following, element, frame)
            asked = gate.Gate(frame.step(element), message, rules, at, following)
            answer = yield from gate.approve(asked, is_open=True)
        else:
            answer = yield from gate.verdict(
                gate.Gate(StepId(""), message, rules, at), Done(answer), is_open=True
            )
    except StepError as error:
        # A gate that was not opened must not become a comment.
        error.printable = False
        raise
    frame.bind(element.attributes.get("as"), answer, element.position)


def _rules(element: Element, frame: Frame) -> Program[approval.Rules]:
    """A rule whose value is missing is an error, since leaving it out would open the gate wider."""
    given = {}
    for key in ("count", "from", "notStarter"):
        if key in element.attributes:
            given[key] = yield from prop(element, key, frame)
    withheld.require(given)
    if fault := approval.quorum_fault(given.get("count"), given.get("from")):
        raise invalid(element, f"count {fault}")
    if (
        expires := (yield from duration(element, "expires", frame))
    ) is None and "expires" in element.attributes:
        raise invalid(element, "expires has no value")
    return approval.Rules(
        given.get("count", 1), tuple(given.get("from", ())), given.get("notStarter", False), expires
    )


def _following(element: Element, frame: Frame) -> list[str]:
    from perdure.languages.runbook.following import commands_after

    return commands_after(element, frame)


def _quorum_errors(site: ElementSite) -> Iterator[WorkflowCandidateError]:
    if fault := approval.quorum_fault(site.constant("count"), site.constant("from")):
        yield site.invalid(f"count {fault}")


def _answers_faults(element: Element, children: list[Node]) -> Iterator[str]:
    if not without(children, "Answer"):
        yield "it needs a body besides its <Answer> elements"


def _answer_faults(element: Element, children: list[Node]) -> Iterator[str]:
    if children and "template" in element.attributes:
        yield "it takes either template or children"
    if isinstance(value := element.attributes.get("value"), str):
        try:
            canonical_json.parse(value)
        except ValueError:
            yield """a value in quotes is JSON text, such as value='"yes"'"""


def _template_fault(template: Json) -> str | None:
    return (
        "has a {?x} that touches another hole" if re.search(r"\{\?\w+\}\{\??\w|\w\}\{\?", template) else None
    )


_QUESTION = BuiltIn(is_step=True, is_heading=False, text="question")
_FORM_PROPS = {"schema": REQUIRED, "as": REQUIRED, "id": OPTIONAL}

ELEMENTS = {
    "Answers": BuiltIn(
        props={
            "delegate": ElementProp(
                rule=rule_that(lambda value: isinstance(value, bool), "is {true} or {false}")
            )
        },
        run=_answers,
        children="required",
        shape_faults=_answers_faults,
        text="printed",
        always_runs_children=True,
    ),
    "Answer": BuiltIn(
        props={"value": REQUIRED, "template": ElementProp(kind="literal", rule=_template_fault)},
        parent="Answers",
        shape_faults=_answer_faults,
    ),
    "Approve": replace(
        _QUESTION,
        props={
            "as": OPTIONAL,
            "id": OPTIONAL,
            "count": ElementProp(rule=approval.count_fault, in_braces="a number"),
            "from": ElementProp(rule=approval.people_fault, in_braces="an array"),
            "notStarter": ElementProp(
                rule=rule_that(lambda value: isinstance(value, bool), "is {true} or {false}")
            ),
            "expires": DURATION,
        },
        errors=_quorum_errors,
        run=_approve,
        children="required",
        always_runs_children=True,
    ),
    "Elicit": replace(_QUESTION, props=_FORM_PROPS, run=_elicit, errors=schema_errors),
    "WebForm": replace(
        _QUESTION, props=_FORM_PROPS | {"uiSchema": OPTIONAL}, run=_elicit, errors=schema_errors
    ),
}
