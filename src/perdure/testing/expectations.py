"""Runs a trace case, and says how what happened differs from what it expects."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

from perdure.definition import workfile_json
from perdure.definition.workfile_json import Value
from perdure.engine.requests import StepError
from perdure.engine.run_dirs import Places
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import PerdureError, WorkflowCandidateError, suggestion
from perdure.languages.common.yaml.members import Member
from perdure.languages.options import Options
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import ExpressionSyntaxError, parse_bare
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.interpreter.failures import SUPPRESSED
from perdure.languages.workfile.interpreter.interpreter import Interpreter
from perdure.languages.workfile.workflow import Workfile
from perdure.lazy_regex import lazily
from perdure.testing.cases import INVALID, Case
from perdure.testing.runner import Ended, Script
from perdure.testing.stubs import dispatches, given

_NOT_RUN = Ended("not_run", None)
_WITHIN_STEP = lazily(r"(\.\(\w+\)|\[\d+\])$")
"""What makes a step's path that of its source, its undo or a tool call."""

_Differences: TypeAlias = Iterator[tuple[Member, str]]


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
    expect, ids = member["expect"], _ids(workfile)
    found = chain(
        _ending(expect, script, interpreter),
        _unused(script, ids),
        _steps(expect, script, ids),
        _dispatches(expect, script, ids),
        _bindings(expect, interpreter),
    )
    return [f"{at.position}: {what}" for at, what in found]


def _options(case: Member, workfile: Workfile) -> Options:
    fired, names = case["trigger"], [each.name for each in workfile.document.triggers]
    if (name := fired["binding"].string()) not in names and fired.is_mapping:
        raise WorkflowCandidateError(
            INVALID, f"no trigger is called {name}{suggestion(name or '', names)}", fired.position
        )
    trigger = (name, workfile_json.encode(given(fired["payload"]))) if name else None
    return Options(dry_run=case["dry_run"].flag(INVALID, False), trigger=trigger)


def _ending(expect: Member, script: Script, interpreter: Interpreter) -> _Differences:
    root, outcome = script.engine.root, _outcome(script, interpreter)
    failure = root.error if isinstance(root.error, StepError) else None
    if outcome != (expected := expect["outcome"].string()):
        why = f": {failure.message}" if failure else ""
        yield expect["outcome"], f"outcome: expected {expected}, got {outcome}{why}"
    if "code" in expect:
        yield from _same(expect["code"], "code", failure and failure.code)
    if "outputs" in expect:
        yield from _same(
            expect["outputs"], "outputs", workfile_json.decode(root.value["value"]) if root.value else None
        )
    if "held_at" in expect:
        held = [
            {"step": each.step.owner if each.code == EXHAUSTED else each.step.untried, "code": each.code}
            for each in script.holds
        ]
        wanted = given(expect["held_at"]) or {}
        if not any(wanted.items() <= each.items() for each in held):
            yield (
                expect["held_at"],
                f"held_at: expected {workfile_json.encode(wanted)}, got {workfile_json.encode(held)}",
            )


def _unused(script: Script, ids: set[str]) -> _Differences:
    """An entry may be there to show that it is not used, but not by a slip, nor with an assertion."""
    for entry in script.unused:
        path = entry["step"].string() or ""
        if "with" in entry:
            yield entry, f"step {path} was never given these arguments"
        elif re.split(r"[.\[]", path)[0] not in ids:
            yield entry, f"there is no step {path}{suggestion(path, ids)}"


def _steps(expect: Member, script: Script, ids: set[str]) -> _Differences:
    for path, member in expect["steps"].entries():
        admitted = [each.string() for each in member.items()] or [member.string()]
        actual = script.steps.get(path, _NOT_RUN)
        if actual is _NOT_RUN and (slip := _slip(path, ids)):
            yield member, slip
        elif actual.outcome not in admitted:
            yield member, f"step {path}: expected {' or '.join(map(str, admitted))}, got {actual.outcome}"
    for path, member in expect["codes"].entries():
        yield from _same(member, f"the code of step {path}", script.steps.get(path, _NOT_RUN).code)


def _dispatches(expect: Member, script: Script, ids: set[str]) -> _Differences:
    dispatched = dispatches(script.dispatched)
    for path, member in expect["dispatched"].entries():
        attempts, subsets = dispatched.get(path, []), list(member.items())
        count = len(subsets) if member.is_list else given(member)
        if not attempts and (slip := _slip(_WITHIN_STEP.sub("", path), ids)):
            yield member, slip
        elif len(attempts) != count:
            yield member, f"dispatches of step {path}: expected {count}, got {len(attempts)}"
        else:
            for subset, arguments in zip(subsets, attempts, strict=False):
                for name, each in subset.entries():
                    yield from _same(each, f"{name} of step {path}", _part(arguments.get(name), given(each)))


def _bindings(expect: Member, interpreter: Interpreter) -> _Differences:
    for path, member in expect["bindings"].entries():
        try:
            bound = parse_bare(path).evaluate(_plain(dict(interpreter.frame.bindings)))
            yield from _same(member, path, bound)
        except (ExpressionSyntaxError, Fault) as error:
            yield member, f"{path}: {error.message}"


def _same(member: Member, what: str, actual: Value) -> _Differences:
    if (text := workfile_json.encode(actual)) != (expected := workfile_json.encode(given(member))):
        yield member, f"{what}: expected {expected}, got {text}"


def _part(actual: Value, named: Value) -> Value:
    """Of maps, at any depth, the members that `named` has. An empty map stands for itself."""
    if not (isinstance(actual, dict) and isinstance(named, dict) and named):
        return actual
    return {key: _part(each, named[key]) for key, each in actual.items() if key in named}


def _slip(path: str, ids: set[str]) -> str | None:
    own = path.rpartition(".")[2]
    return None if own in ids else f"there is no step {path}{suggestion(own, ids)}"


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
