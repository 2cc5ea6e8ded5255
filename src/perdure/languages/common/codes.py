"""The codes of diagnostics, faults and failures. docs/workfile-codes.md lists them."""

import re
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["document", "resolved", "deployment"]

CODE = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*")

VALIDATION: dict[str, tuple[Level, str]] = {
    "document.syntax": ("document", "The file is not YAML or JSON of the subset that Workfiles use"),
    "document.structure": ("document", "A key is missing, or its value has the wrong shape"),
    "document.unknown_key": ("document", "A key is not known"),
    "document.name": ("document", "A name is malformed, reserved, or already in use"),
    "document.policy": ("document", "A policy does not apply to its step, or contradicts itself"),
    "document.state": ("document", "A state is unknown, or cannot be left"),
    "expression.syntax": ("document", "An expression or a template does not parse"),
    "expression.filter": ("document", "A filter is unknown, or has the wrong number of arguments"),
    "reference.unknown": ("document", "A name is not bound"),
    "reference.scope": ("document", "A step exists, but is not visible from here"),
    "reference.member": ("document", "A value has no such member"),
    "type.mismatch": ("document", "A value has the wrong type"),
    "type.nullable": ("document", "A value may be null where null is not allowed"),
    "action.unknown": ("resolved", "A connector or a filter package has no such member"),
    "action.arguments": ("resolved", "An action's argument is missing, unknown or of the wrong type"),
    "call.arguments": ("resolved", "A callee's input is missing, unknown or of the wrong type"),
    "call.cycle": ("resolved", "Workflows call each other in a cycle"),
    "dependency.missing": ("resolved", "A callee, template or manifest cannot be read"),
    "dependency.invalid": ("resolved", "A callee, manifest or overlay is wrong, or breaks its major version"),
    "dependency.no_owner": ("resolved", "Nothing owns a namespace"),
    "dependency.no_match": ("resolved", "No version meets the constraint"),
    "dependency.conflict": ("resolved", "A namespace has two owners, or a version two contents"),
    "deployment.dependency": ("deployment", "Versions conflict, or content is absent or not what was pinned"),
    "deployment.version": ("deployment", "The file is of a later version of the language"),
    "deployment.connection": ("deployment", "A connection is unknown, ambiguous or incomplete"),
    "deployment.scope": ("deployment", "A connection does not grant a scope that an action needs"),
    "deployment.capability": ("deployment", "The file needs something that is not available here"),
}

WARNINGS = {
    "warning.unsafe_continuation": "An unknown outcome would bypass `catch` or `on_fail: continue`",
    "warning.stop_result": "A `stop` has no result, so the outputs may be null",
    "warning.route_fallback": "A `route` over open text has no default",
    "warning.unknown_code": "`catch` or `retry.on` names a code that the step cannot fail with",
    "warning.repeated_write": "The `retry` of a step with a body would repeat a write that has succeeded",
    "warning.unreachable": "A step or a state is never reached",
    "warning.ignored": "A key has no effect where it is",
}

FAULTS = {
    "fault.type": "An operand, an argument or a condition has the wrong type",
    "fault.reference": "A name is not bound",
    "fault.key": "A map has no such key",
    "fault.index": "A list has no such index",
    "fault.overflow": "A number or a time is out of range",
    "fault.division": "Division by zero",
    "fault.conversion": "Text is not of the form that was asked for",
    "fault.argument": "A filter's argument has a value that it cannot take",
    "fault.limit": "An expression takes too many operations, or its value is too large",
    "fault.template": "A template could not be rendered. `error.details.code` has the fault",
}

FAILURES = {
    "flow.timeout": "A step or an attempt took too long",
    "flow.action_ambiguous": "A write may or may not have happened",
    "flow.resolved_as_failed": "An operator resolved the step as failed",
    "flow.invalid_result": "A result breaks its action's contract",
    "flow.attempts_exhausted": "Reconciling found that a write did not happen, and it has no attempt left",
    "flow.recovery_exhausted": "A step has no automatic recovery left, and holds the run",
    "flow.repeat_exhausted": "A `repeat` reached `max` before `until` held",
    "flow.cancelled": "A child run was cancelled",
    "flow.limit": "A run passed a limit",
    "agent.tool_denied": "The agent asked for a tool that its step does not declare",
    "agent.invalid_arguments": "The agent's arguments do not fit the tool",
    "agent.invalid_result": "The agent's result does not fit `output`",
    "agent.max_turns": "The agent did not finish in `max_turns`",
    "agent.runtime": "The model could not be asked, or its answer made no sense",
    "http.status": "The response has a status that was not expected",
    "http.transport": "Nothing was sent, or a read got no answer",
    "http.body": "The response is too large, or is not the JSON that it claims to be",
    "shell.exit": "A command's exit code was not 0",
    "shell.spawn": "A command could not be started",
    "file.failed": "A file could not be read or written",
    "python.import": "A function could not be found",
    "action.failed": "A Python action raised an exception",
}

RESERVED_NAMESPACES = frozenset(
    code.partition(".")[0] for code in (*VALIDATION, *WARNINGS, *FAULTS, "flow", "agent", "limit", "wf")
)
"""No manifest may declare a code in these."""


def own_code_fault(code: str) -> str | None:
    """Says why an author or an operator may not use this code."""
    if not CODE.fullmatch(code):
        return f"{code!r} is not a code, such as order.not_found"
    if (namespace := code.partition(".")[0]) in RESERVED_NAMESPACES:
        return f"codes that begin with {namespace} are the engine's; use your own, such as order.not_found"
    return None


def matches(code: str, patterns: tuple[str, ...]) -> bool:
    """Whether a pattern matches the code. A pattern is a code, or a namespace followed by `.*`."""
    return any(
        code == pattern or (pattern.endswith(".*") and code.startswith(pattern[:-1])) for pattern in patterns
    )
