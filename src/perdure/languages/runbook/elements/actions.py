"""<Action> and <Call>: one action of the catalog, and a workflow of any form as a child run."""

import functools
from collections.abc import Iterator

from msgspec.structs import replace

from perdure.definition import canonical_json, unusable, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.catalog import SHELL
from perdure.engine.dry_run import Treatment
from perdure.engine.notes import Guess
from perdure.engine.requests import Action, Program, StepError
from perdure.errors import WorkflowCandidateError
from perdure.languages.common import actions
from perdure.languages.common.child_runs import Child
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.commands import location_arguments
from perdure.languages.runbook.elements.declaration import (
    DURATION,
    OPTIONAL,
    REQUIRED,
    BuiltIn,
    ElementProp,
    ElementSite,
    rule_that,
)
from perdure.languages.runbook.expansion import duration, prop, text_prop
from perdure.languages.runbook.frames import Frame
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import Element, Expression
from perdure.languages.runbook.partial_results import bindable


def _action(element: Element, frame: Frame) -> Program[None]:
    name = yield from text_prop(element, "name", frame)
    given = yield from prop(element, "with", frame, {})
    options, at, binding = frame.session.options, element.position, element.attributes.get("as")
    try:
        contract = actions.find(name, frame.catalog.actions, Report())
    except WorkflowCandidateError as error:
        raise StepError("action.unknown", error.diagnostic.message, at) from None
    for kind, key, message in actions.faults(contract, given, Report()):
        if kind != "invalid" or not withheld.origin(given[key]):
            raise StepError("action.arguments", message, at)

    streams = {"stdout": "aside" if frame.aside else "show", "stderr": "show"}
    if binding and contract.name == SHELL:
        streams = dict.fromkeys(streams, "capture")
    node = contract.is_foreign and {"id": "action", "provider": name, "parameters": given}
    action = actions.request(
        frame.step(element), contract, given, at, streams, location_arguments(frame) | {"node": node}
    )
    is_safe = (yield from prop(element, "idempotent", frame, False)) and action.effect == "write"
    action = replace(
        action,
        effect="safe" if is_safe else action.effect,
        timeout=(yield from duration(element, "timeout", frame)) or options.exec_timeout,
        runs_on=(yield from text_prop(element, "runs_on", frame, "")) or None,
        refresh=(yield from prop(element, "refresh", frame, False)),
    )
    result = yield from actions.carry_out(action, frame.in_doubt, quoting=not options.unrecorded)
    if refusal := actions.refusal(result.get("report", {})):
        raise StepError("action.failed", refusal, at).of(action.step)
    frame.bind(binding, bindable(result["value"], result.get("unusable"), at), at)


def _call(element: Element, frame: Frame) -> Program[None]:
    at, session, step = element.position, frame.session, frame.step(element)
    called = frame.catalog.callee((yield from text_prop(element, "path", frame)), at)
    given = yield from prop(element, "with", frame, {})
    has_begun = step.path in session.options.recorded
    if session.options.dry_run_policy.writes is Treatment.STAND_IN and not has_begun:
        yield Guess("guess", f"step {step.path} calls {called.path}, which a dry run does not follow\n", at)
        value = withheld.stand_in(step.path)
    else:
        in_doubt, caller = functools.partial(_report_doubt, frame), session.caller
        keep_undo = caller.keep_undo if caller else None
        child = Child(
            called.path, called.workflow, step, at, in_doubt, aside=frame.aside, keep_undo=keep_undo
        )
        try:
            outputs = yield from child.run(given, session.options, session.folders, caller)
        except StepError as error:
            error.cause = unusable.described(error.cause)
            raise
        try:
            value = canonical_json.parse(workfile_json.encode(outputs))
        except ValueError as error:
            raise StepError(
                "value.invalid", f"A runbook cannot hold what {called.path} gave: {error}", at
            ) from None
    frame.bind(element.attributes.get("as"), value, at)


def _report_doubt(frame: Frame, action: Action) -> None:
    """Tells the elements around a call, and this run's own caller, of a child's write that is in doubt."""
    if action.effect == "write":
        frame.in_doubt(action)
    if frame.session.caller:
        frame.session.caller.in_doubt(action)


def _action_errors(site: ElementSite) -> Iterator[WorkflowCandidateError]:
    if not site.is_well_formed or not isinstance(name := site.element.attributes["name"], str):
        return
    try:
        contract = actions.find(name, site.actions, site.report)
    except WorkflowCandidateError as error:
        yield site.error("action.unknown", error.diagnostic.message)
        return
    given = site.constant("with") if "with" in site.element.attributes else {}
    if isinstance(given, dict):
        for _, _, message in actions.faults(contract, given, site.report):
            yield site.error("action.arguments", message)


def _action_mistakes(site: ElementSite) -> Iterator[WorkflowCandidateError]:
    if (known := _known_arguments(site)) and isinstance(name := site.element.attributes["name"], str):
        contract = actions.find(name, site.actions, site.report)
        for kind, _, message in actions.faults(contract, known[0], site.report):
            if kind != "invalid":
                yield site.error("action.arguments", message)


def _call_errors(site: ElementSite) -> Iterator[WorkflowCandidateError]:
    if not site.is_well_formed:
        return
    if not isinstance(path := site.element.attributes["path"], str):
        yield site.invalid("path must be in quotes, so that the file can be put in the snapshot")
        return
    try:
        site.callee(path, site.element.position)
    except WorkflowCandidateError as error:
        yield error


def _call_mistakes(site: ElementSite) -> Iterator[WorkflowCandidateError]:
    if known := _known_arguments(site):
        given, is_constant = known
        called = site.callee(str(site.element.attributes["path"]), site.element.position)
        for fault in called.workflow.argument_faults(given, is_constant=is_constant):
            yield site.error("call.arguments", f"{called.path} cannot be called so: {fault}")


def _known_arguments(site: ElementSite) -> tuple[JsonObject, bool] | None:
    """Returns `with`, and whether it is constant. Its keys are known even if its values are computed."""
    if not site.is_well_formed:
        return None
    if not isinstance(written := site.element.attributes.get("with"), Expression):
        return {}, True
    if (given := site.constant("with")) is not None:
        return given, True
    from perdure.languages.runbook.js_syntax import literal_keys

    keys = literal_keys(written.source)
    return None if keys is None else (dict.fromkeys(keys, ""), False)


def _script(element: Element, sandbox: Sandbox) -> str | None:
    written = element.attributes.get("with")
    if element.attributes.get("name") != SHELL or not isinstance(written, Expression):
        return None
    given = sandbox.constant(written)
    script = given.get("script") if isinstance(given, dict) and "env" not in given else None
    return script if isinstance(script, str) else None


_WITH = ElementProp(
    rule=rule_that(lambda value: isinstance(value, dict), 'must be an object, as in {{path: "a.txt"}}')
)
_FLAG = ElementProp(
    rule=rule_that(lambda value: isinstance(value, bool), "stands alone, or is {true} or {false}")
)

ELEMENTS = {
    "Action": BuiltIn(
        props={
            "name": REQUIRED,
            "with": _WITH,
            "as": OPTIONAL,
            "id": OPTIONAL,
            "timeout": DURATION,
            "idempotent": _FLAG,
            "refresh": _FLAG,
            "runs_on": OPTIONAL,
        },
        run=_action,
        children="none",
        errors=_action_errors,
        mistakes=_action_mistakes,
        is_step=True,
        script=_script,
    ),
    "Call": BuiltIn(
        props={"path": REQUIRED, "with": _WITH, "as": OPTIONAL, "id": OPTIONAL},
        run=_call,
        children="none",
        errors=_call_errors,
        mistakes=_call_mistakes,
        is_step=True,
    ),
}
