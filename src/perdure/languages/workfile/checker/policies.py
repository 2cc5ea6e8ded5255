"""Warnings about a step's policies."""

from perdure.languages.common import codes
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.operations import Operation
from perdure.languages.workfile.syntax import Act, ActionInvocation, Agent, Fixed, Reconcile, Step, parts

_ENGINE = (*codes.FAULTS, *(code for code in codes.FAILURES if code.startswith(("flow.", "agent."))))


def continuation(step: Step, *, with_catch: bool = True) -> str | None:
    """Names the policy, if any, by which the run goes on after a failure in this step."""
    if step.catch and with_catch:
        return f"the catch of {step.id}"
    return f"on_fail: continue of {step.id}" if step.on_fail == "continue" else None


def unsafe_write(step: Step) -> str | None:
    """Names an action of the step whose unknown outcome would bypass every policy for failure."""
    if step.on_unknown not in ("halt", "abort"):
        return None
    return _write_of(step)


def check_retry(step: Step) -> None:
    if step.retry and step.retry.attempts > 1 and not isinstance(step.kind, Act | Agent):
        for inner in parts(step.kind, Step):
            if action := _write_of(inner):
                message = f"each attempt runs all of {step.id} again, so {inner.id} may repeat its {action}"
                step.member["retry"].warn(
                    "warning.repeated_write", f"{message}; retry the steps that may fail instead"
                )
                return


def _write_of(step: Step) -> str | None:
    """Names an action of the step that is not idempotent."""
    operations = list(step.kind.tools.values()) if isinstance(step.kind, Agent) else []
    operations += [
        invocation.operation
        for invocation in _invocations(step)
        if invocation.operation and not _is_declared_idempotent(invocation)
    ]
    return next((operation.name for operation in operations if operation.effect == "write"), None)


def _invocations(step: Step) -> list[ActionInvocation]:
    return list(filter(None, [step.kind.invocation, step.kind.source])) if isinstance(step.kind, Act) else []


def _is_declared_idempotent(invocation: ActionInvocation) -> bool:
    promise = invocation.arguments.members.get("idempotent")
    return isinstance(promise, Fixed) and promise.value is True


def check_codes(step: Step) -> None:
    declared = _declared([invocation.operation for invocation in _invocations(step)])
    if isinstance(step.on_unknown, Reconcile):
        declared = None
    if step.retry and step.retry.on:
        _check_patterns(step.retry.on, step.member["retry"]["on"], declared)
    is_caught = False
    for handler in step.catch:
        # A handler without codes leaves faults to those that name them.
        if is_caught and not any(code.startswith("fault.") for code in handler.codes or ()):
            message = "this handler is never reached, since one before it has no codes and so handles all"
            handler.body.member.warn("warning.unreachable", message)
        _check_patterns(handler.codes or (), handler.body.member["codes"], declared)
        is_caught = is_caught or handler.codes is None


def _declared(operations: list[Operation | None]) -> list[str] | None:
    """Returns the codes that the operations may fail with, or None if that may be any code."""
    if not operations or any(operation is None or operation.errors is None for operation in operations):
        return None
    return [code for operation in operations if operation for code in operation.errors or ()]


def _check_patterns(patterns: tuple[str, ...], at: Member, declared: list[str] | None) -> None:
    known = (*(declared or ()), *_ENGINE)
    places = {item.string(): item for item in at.items()}
    for pattern in patterns:
        if declared is None and pattern.partition(".")[0] not in codes.RESERVED_NAMESPACES:
            continue
        if not codes.matches(pattern, known) and not any(codes.matches(code, (pattern,)) for code in known):
            near = at.report.suggestion(pattern, known)
            hint = near or (f"; its action declares {', '.join(declared)}" if declared else "")
            places.get(pattern, at).warn(
                "warning.unknown_code", f"this step never fails with {pattern}{hint}"
            )
