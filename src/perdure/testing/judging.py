"""Runs a trace case, and says how what happened differs from what it expects."""

import re
from collections.abc import Iterator

from perdure.definition import exact
from perdure.definition.exact import Value
from perdure.engine.places import Places
from perdure.engine.policy import EXHAUSTED
from perdure.engine.requests import StepError
from perdure.errors import PerdureError, WorkflowCandidateError, suggestion
from perdure.languages.members import Member
from perdure.languages.options import Options
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import ExpressionSyntaxError, parse_bare
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.running.failures import SUPPRESSED
from perdure.languages.workfile.running.interpreter import Interpreter
from perdure.languages.workfile.workflow import Workfile
from perdure.testing.canned import given
from perdure.testing.cases import INVALID, Case
from perdure.testing.script import Ended, Script

_NOT_RUN = Ended("not_run", None)


def differences(case: Case) -> list[str]:
    """It passes if there are none."""
    member = case.member
    try:
        workfile = case.workfile()
        if errors := [f"{each} [{each.code}]" for each in workfile.diagnostics if each.severity == "error"]:
            return errors
        inputs = workfile.checked_props(
            workfile.stored_props(given(member["inputs"], workfile.document.inputs) or {})
        )
        interpreter = Interpreter(
            workfile.document, workfile.library.filters, _options(member, workfile), Places("", "")
        )
        script = Script(member, interpreter.root(inputs))
        script.play()
    except PerdureError as error:
        return [str(error)]
    return [
        f"{at.position}: {what}" for at, what in _compared(member["expect"], script, interpreter, workfile)
    ]


def _options(case: Member, workfile: Workfile) -> Options:
    fired, names = case["trigger"], [each.name for each in workfile.document.triggers]
    if (name := fired["binding"].string()) not in names and fired.is_mapping:
        raise WorkflowCandidateError(
            INVALID, f"no trigger is called {name}{suggestion(name or '', names)}", fired.position
        )
    trigger = (name, exact.encode(given(fired["payload"]))) if name else None
    return Options(dry_run=case["dry_run"].flag(INVALID, False), trigger=trigger)


def _compared(
    expect: Member, script: Script, interpreter: Interpreter, workfile: Workfile
) -> Iterator[tuple[Member, str]]:
    def same(member: Member, what: str, actual: Value) -> Iterator[tuple[Member, str]]:
        if (text := exact.encode(actual)) != (expected := exact.encode(given(member))):
            yield member, f"{what}: expected {expected}, got {text}"

    root = script.engine.root
    outcome = _outcome(script, interpreter)
    if outcome != (expected := expect["outcome"].string()):
        why = f": {root.error.message}" if isinstance(root.error, StepError) else ""
        yield expect["outcome"], f"outcome: expected {expected}, got {outcome}{why}"
    if "held_at" in expect:
        held = [
            {"step": each.step.owner if each.code == EXHAUSTED else each.step.untried, "code": each.code}
            for each in script.holds
        ]
        wanted = given(expect["held_at"]) or {}
        if not any(wanted.items() <= each.items() for each in held):
            yield expect["held_at"], f"held_at: expected {exact.encode(wanted)}, got {exact.encode(held)}"
    ids = _ids(workfile)
    # An entry may be there to show that it is not used, but not by a slip, nor with an assertion.
    for entry in script.unused:
        path = entry["step"].string() or ""
        if "with" in entry:
            yield entry, f"step {path} was never given these arguments"
        elif re.split(r"[.\[]", path)[0] not in ids:
            yield entry, f"there is no step {path}{suggestion(path, ids)}"
    for path, member in expect["steps"].entries():
        admitted, actual = (
            [each.string() for each in member.items()] or [member.string()],
            script.steps.get(path, _NOT_RUN),
        )
        if actual is _NOT_RUN and (own := path.rpartition(".")[2]) not in ids:
            yield member, f"there is no step {path}{suggestion(own, ids)}"
        elif actual.outcome not in admitted:
            yield member, f"step {path}: expected {' or '.join(map(str, admitted))}, got {actual.outcome}"
    for path, member in expect["codes"].entries():
        yield from same(member, f"the code of step {path}", script.steps.get(path, _NOT_RUN).code)
    for path, member in expect["bindings"].entries():
        try:
            yield from same(member, path, parse_bare(path).evaluate(_plain(dict(interpreter.frame.bindings))))
        except (ExpressionSyntaxError, Fault) as error:
            yield member, f"{path}: {error.message}"
    if "outputs" in expect:
        yield from same(
            expect["outputs"], "outputs", exact.decode(root.value["value"]) if root.value else None
        )


def _outcome(script: Script, interpreter: Interpreter) -> str:
    root = script.engine.root
    if not root.ended:
        return "held" if script.holds else "waiting"
    if root.error:
        return "failed" if isinstance(root.error, StepError) else "cancelled"
    return "stopped" if interpreter.stop else "completed"


def _plain(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else None if value is SUPPRESSED else value


def _ids(workfile: Workfile) -> set[str]:
    ids = {step.id for step in syntax.parts(workfile.document, syntax.Step)}
    ids.update(main.states if isinstance(main := workfile.document.main, syntax.Machine) else ())
    callees = {each.path: each.workflow for each in syntax.parts(workfile.document, syntax.Callee)}
    return ids.union(*(_ids(each) for each in callees.values() if isinstance(each, Workfile)))
