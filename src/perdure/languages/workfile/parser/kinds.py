"""Reads the kinds of step. Each function gets the whole step, and the JSON
Pointer of its kind's key.
"""

from collections.abc import Callable

from perdure.languages.common import codes
from perdure.languages.common.types import ANY, STRING
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import ExpressionSyntaxError, Text, parse_template
from perdure.languages.workfile.operations import Operation
from perdure.languages.workfile.parser import gates, keys, terms
from perdure.languages.workfile.parser.reader import StepParser, below
from perdure.languages.workfile.parser.shapes import (
    STRUCTURE,
    check_name,
    count_of,
    name_of,
    named,
    shaped,
    text_of,
)
from perdure.languages.workfile.syntax import Body, Kind

DEFAULT_CODE = "workflow.failed"
DEFAULT_TURNS = 10


def _action(reader: StepParser, step: Member, pointer: str) -> Kind:
    return syntax.Act(reader.invocation(step, step["connection"]), reader.companion(step, "source"))


def _set(reader: StepParser, step: Member, pointer: str) -> Kind:
    return syntax.Set(reader.term(step["set"]))


def _template(reader: StepParser, step: Member, pointer: str) -> Kind:
    member, arguments = step["template"], reader.members(step["with"])
    for name, entry in step["with"].entries():
        check_name(name, entry)
    path = text_of(member)
    text: Text | None = None
    if path and (source := reader.links.file(member)):
        path = source.path
        try:
            text = parse_template(source.text)
        except ExpressionSyntaxError as error:
            inside = Member(member.value, member.name, source.position(error.at), member.report)
            inside.error("expression.syntax", error.message)
    for name in sorted(text.packaged) if text else ():
        reader.library.filter(name, member)
    return syntax.Render(path or "", text, arguments)


def _group(reader: StepParser, step: Member, pointer: str) -> Kind:
    return syntax.Group(reader.body(step, pointer.removesuffix("/steps")))


def _for_each(reader: StepParser, step: Member, pointer: str) -> Kind | None:
    member = shaped(step["for_each"], keys.FOR_EACH)
    name = name_of(member["as"]) if "as" in member else "item"
    over, concurrency = reader.term(member["in"]), reader.optional(member["concurrency"])
    body, fail_fast = reader.body(member, pointer), member["fail_fast"].flag(STRUCTURE, False)
    max_failures = reader.optional(member["max_failures"])
    return (
        syntax.ForEach(over, name, concurrency, body, fail_fast, max_failures) if member.is_mapping else None
    )


def _parallel(reader: StepParser, step: Member, pointer: str) -> Kind | None:
    member, branches = shaped(step["parallel"], keys.PARALLEL), {}
    for name, branch in named(member["branches"], "names to steps"):
        check_name(name, branch)
        branches[name] = reader.branch(branch, below(pointer, "branches", name))
    fail_fast = member["fail_fast"].flag(STRUCTURE, True)
    return syntax.Parallel(branches, fail_fast) if branches else None


def _route(reader: StepParser, step: Member, pointer: str) -> Kind | None:
    member = shaped(step["route"], keys.ROUTE)
    on = reader.term(member["on"])
    cases = {
        key: reader.branch(case, below(pointer, "cases", key))
        for key, case in named(member["cases"], "values to steps")
    }
    default = reader.branch(member["default"], below(pointer, "default")) if "default" in member else None
    if default and "default" in cases:
        message = "a case named default could not be told from the route's default, since `branch` names both"
        member["cases"]["default"].error("document.name", message)
    bodies = [*cases.values(), *filter(None, [default])]
    has_result = any(body.result and "result" in body.member for body in bodies)
    own_names = ("branch", "result") if has_result else ("branch",)
    for body in bodies:
        if not body.result:
            _refuse_ids(body, "route", *own_names)
    return syntax.RouteStep(on, cases, default) if cases else None


def _refuse_ids(body: Body, kind: str, *names: str) -> None:
    for step in body.steps:
        if step.id in names:
            message = f"the {kind} binds {step.id} itself, beside the ids of its steps; choose another id"
            step.member["id"].error("document.name", message)


def _repeat(reader: StepParser, step: Member, pointer: str) -> Kind | None:
    member = shaped(step["repeat"], keys.REPEAT)
    body, until = reader.body(member, pointer), reader.optional(member["until"])
    most, interval = reader.term(member["max"]), reader.optional(member["interval"])
    return syntax.Repeat(body, until, most, interval) if member.is_mapping else None


def _call(reader: StepParser, step: Member, pointer: str) -> Kind:
    callee = reader.links.callee(step["call"]) if text_of(step["call"]) else None
    return syntax.CallStep(callee, reader.members(step["with"], callee.inputs if callee else ANY))


def _wait(reader: StepParser, step: Member, pointer: str) -> Kind:
    return syntax.Sleep(reader.term(step["wait"]))


def _wait_for(reader: StepParser, step: Member, pointer: str) -> Kind | None:
    member = shaped(step["wait_for"], keys.WAIT_FOR)
    subscription, body = reader.subscription(member), reader.body(member, pointer, may_be_empty=True)
    _refuse_ids(body, "wait_for", "event")
    if "on_timeout" in member and "on_timeout" in step:
        step["on_timeout"].error("document.policy", "on_timeout is given both on the step and in wait_for")
    policy = (member if "on_timeout" in member else step)["on_timeout"]
    continues = policy.choice(STRUCTURE, keys.ON_FAIL, "fail") == "continue"
    if continues and "timeout" not in step and "timeout" not in member:
        policy.warn("warning.ignored", "on_timeout has no effect, since the step has no timeout")
    return syntax.WaitFor(subscription, body, continues) if member.is_mapping else None


def _stop(reader: StepParser, step: Member, pointer: str) -> Kind:
    member = step["stop"]
    if member.is_absent:
        return syntax.StopStep(None, None)
    if member.spelling() is not None:
        return syntax.StopStep(reader.term(member, STRING), None)
    member = shaped(member, keys.STOP)
    result = None if member["result"].is_absent else reader.members(member["result"])
    return syntax.StopStep(reader.optional(member["reason"], STRING), result)


def _fail(reader: StepParser, step: Member, pointer: str) -> Kind:
    member = step["fail"]
    if member.spelling() is not None:
        return syntax.Fail(DEFAULT_CODE, reader.term(member, STRING), None)
    member = shaped(member, keys.FAIL)
    if member["rethrow"].flag(STRUCTURE, False):
        for key in (key for key in ("code", "message", "details") if key in member):
            member[key].error(STRUCTURE, f"rethrow keeps the error as it is; leave out {key} or rethrow")
        return syntax.Rethrow()
    code = text_of(member["code"]) or DEFAULT_CODE
    if fault := codes.own_code_fault(code):
        member["code"].error("document.name", fault)
    return syntax.Fail(code, reader.optional(member["message"], STRING), reader.optional(member["details"]))


def _agent(reader: StepParser, step: Member, pointer: str) -> Kind | None:
    member = shaped(step["agent"], keys.AGENT)
    if not member.is_mapping:
        return None
    return syntax.Agent(
        reader.term(member["prompt"], STRING),
        reader.optional(member["instructions"], STRING),
        reader.optional(member["model"], STRING),
        _tools(reader, member["tools"]),
        terms.read_type(member["output"]) if "output" in member else STRING,
        count_of(member["max_turns"], DEFAULT_TURNS),
        reader.library.model(step["connection"], member),
    )


def _tools(reader: StepParser, member: Member) -> dict[str, Operation]:
    if not member.is_list and not member.is_absent:
        member.error(STRUCTURE, f"{member.name} is a list of actions, such as [http.get]")
    tools: dict[str, Operation] = {}
    for item in member.items():
        tool = shaped(item, keys.TOOL) if item.is_mapping else item
        if operation := reader.operation(tool["action"] if tool.is_mapping else tool, tool["connection"]):
            if operation.name in tools:
                item.error("document.name", f"{operation.name} is already one of the tools")
            tools[operation.name] = operation
    return tools


READERS: dict[str, Callable[[StepParser, Member, str], Kind | None]] = {
    "action": _action,
    "set": _set,
    "template": _template,
    "steps": _group,
    "for_each": _for_each,
    "parallel": _parallel,
    "route": _route,
    "repeat": _repeat,
    "call": _call,
    "wait": _wait,
    "wait_for": _wait_for,
    "approve": gates.read_approve,
    "ask": gates.read_ask,
    "stop": _stop,
    "fail": _fail,
    "agent": _agent,
}
