"""What a step does about failure: `retry`, `catch`, `finally`, `on_fail` and `on_unknown`."""

import re
from typing import Literal

from perdure.engine.retry import NO_RETRY, RetryPolicy
from perdure.languages.common.codes import CODE
from perdure.languages.common.types import Type
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Scalar
from perdure.languages.workfile.parser import keys
from perdure.languages.workfile.parser.reader import StepParser, below
from perdure.languages.workfile.parser.shapes import (
    STRUCTURE,
    count_of,
    is_given,
    number_of,
    seconds_of,
    shaped,
    text_of,
)
from perdure.languages.workfile.syntax import Body, Handler, Reconcile, Recover

PATTERN = re.compile(rf"{CODE.pattern}(\.\*)?")


def read_retry(member: Member) -> RetryPolicy | None:
    if not is_given(member):
        return None
    if not member.is_mapping:
        return RetryPolicy(attempts=count_of(member, 1))
    member = shaped(member, keys.RETRY)
    delay, longest = seconds_of(member["delay"]), seconds_of(member["max_delay"])
    if delay is not None and longest is not None and longest < delay:
        member["max_delay"].error(
            "document.policy", "max_delay is shorter than delay, which is the first pause"
        )
    for key in ("backoff", "jitter"):
        if key in member and "delay" not in member:
            member[key].warn("warning.ignored", f"{key} has no effect without a delay")
    return RetryPolicy(
        attempts=count_of(member["attempts"], 1),
        delay=delay or 0,
        backoff=_backoff(member["backoff"]),
        max_delay=max(NO_RETRY.max_delay, delay or 0) if longest is None else longest,
        jitter=_jitter(member["jitter"]),
        timeout=seconds_of(member["timeout"], may_be_zero=False),
        on=_patterns(member["on"]),
    )


def _backoff(member: Member) -> float:
    if (factor := number_of(member)) is not None and factor >= 1:
        return float(factor)
    if is_given(member):
        member.error(STRUCTURE, f"{member.name} is a number of at least 1; 2 doubles each pause")
    return 1


def _jitter(member: Member) -> float:
    share = member.value.value if isinstance(member.value, Scalar) else None
    if isinstance(share, int | float) and 0 <= share <= 1:
        return float(share)
    if is_given(member):
        member.error(STRUCTURE, f"{member.name} is a share from 0 to 1, or true for 1")
    return 0


def _patterns(member: Member) -> tuple[str, ...] | None:
    if not is_given(member):
        return None
    if not (member.is_list and member.value):
        member.error(STRUCTURE, f"{member.name} is a list of codes, such as [http.status]; omit it for all")
    patterns = []
    for item in member.items():
        if PATTERN.fullmatch(pattern := item.string() or ""):
            patterns.append(pattern)
        else:
            item.error(STRUCTURE, f"{item.name} is a code such as http.status, or a namespace such as http.*")
    return tuple(patterns)


def read_catch(reader: StepParser, member: Member, pointer: str, result: Type) -> list[Handler]:
    if is_given(member) and not member.is_list:
        member.error(STRUCTURE, f"{member.name} is a list of handlers, each with any of codes, steps, result")
    handlers = []
    for index, item in enumerate(member.items()):
        if "id" in item:
            item.error(STRUCTURE, f"{item.name} is a handler, not a step; put its steps under `steps`")
        elif (item := shaped(item, keys.HANDLER)).is_mapping:
            body = reader.body(item, below(pointer, index), result, may_be_empty=True)
            handlers.append(Handler(_patterns(item["codes"]), body))
    return handlers


def read_finally(reader: StepParser, member: Member, pointer: str) -> Body | None:
    return Body(reader.steps(member, pointer), None, member) if is_given(member) else None


def read_on_fail(reader: StepParser, member: Member, pointer: str) -> Literal["fail", "continue"] | Recover:
    if member.string() == "recover":
        member.error(STRUCTURE, f"{member.name} needs to know from where: {{recover: {{from, max}}}}")
    elif not member.is_mapping:
        return "continue" if member.choice(STRUCTURE, keys.ON_FAIL, "fail") == "continue" else "fail"
    elif "recover" in (member := shaped(member, keys.RECOVERY)):
        inner = shaped(member["recover"], keys.RECOVER)
        ending, handler = inner["on_exhausted"], None
        if ending.is_mapping or ending.is_list:
            place = below(below(pointer, "recover"), "on_exhausted")
            ending = shaped(ending, keys.EXHAUSTION) if ending.is_mapping else ending
            handler = reader.body(ending, place) if ending.is_mapping else reader.branch(ending, place)
            ending = ending["then"]
        start = text_of(inner["from"])
        return Recover(
            None if start == "this_step" else start,
            count_of(inner["max"], 3),
            seconds_of(inner["delay"]) or 0,
            handler,
            ending.choice(STRUCTURE, keys.ON_EXHAUSTED, "hold"),
        )
    return "fail"


def read_on_unknown(
    reader: StepParser, member: Member, pointer: str, result: Type
) -> Literal["halt", "fail", "abort"] | Reconcile:
    if member.string() == "reconcile":
        member.error(
            STRUCTURE, f"{member.name} needs to know how: {{reconcile: {{steps, happened, result}}}}"
        )
    elif not member.is_mapping:
        choice: Literal["halt", "fail", "abort"] = member.choice(STRUCTURE, keys.ON_UNKNOWN, "halt")
        return choice
    elif "reconcile" in (member := shaped(member, keys.RECONCILIATION)):
        inner = shaped(member["reconcile"], keys.RECONCILE)
        body = reader.body(inner, below(pointer, "reconcile"), result, may_be_empty=True)
        return Reconcile(body, reader.term(inner["happened"]))
    return "fail"
