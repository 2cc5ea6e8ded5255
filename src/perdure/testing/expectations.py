"""Runs a trace case, and says how what happened differs from what it expects."""

from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

from perdure.definition import workfile_json
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.dry_run import nulled
from perdure.engine.notes import StepEnded
from perdure.engine.requests import StepError, StepId
from perdure.engine.run_dirs import RunFolders
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import PerdureError, WorkflowCandidateError, suggestion
from perdure.languages.common.yaml.members import Member
from perdure.languages.options import Options
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import ExpressionSyntaxError, parse_bare
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.interpreter.interpreter import Interpreter
from perdure.languages.workfile.workflow import Workfile
from perdure.testing.cases import INVALID, TraceCase
from perdure.testing.runner import TraceRunner
from perdure.testing.stubs import dispatches, value_of

_NOT_RUN = StepEnded("", outcome="not_run")

_Differences: TypeAlias = Iterator[tuple[Member, str]]


def differences(case: TraceCase) -> list[str]:
    """The case passes if the list is empty."""
    member = case.member
    try:
        workfile = case.workfile()
        if errors := [
            f"{found} [{found.code}]" for found in workfile.diagnostics if found.severity == "error"
        ]:
            return errors
        inputs = workfile.checked_props(
            workfile.stored_props(value_of(member["inputs"], workfile.document.inputs) or {})
        )
        interpreter = Interpreter(
            workfile.document, workfile.library.filters, _options(member, workfile), RunFolders("", "")
        )
        runner = TraceRunner(member, interpreter.root(inputs))
        runner.run()
    except PerdureError as error:
        return [str(error)]
    expect, ids = member["expect"], _step_ids(workfile)
    found = chain(
        _ending(expect, runner, interpreter),
        _unused(runner, ids),
        _steps(expect, runner, ids),
        _dispatches(expect, runner, ids),
        _bindings(expect, interpreter),
    )
    return [f"{at.position}: {what}" for at, what in found]


def _options(case: Member, workfile: Workfile) -> Options:
    trigger_member, names = case["trigger"], [trigger.name for trigger in workfile.document.triggers]
    if (name := trigger_member["binding"].string()) not in names and trigger_member.is_mapping:
        raise WorkflowCandidateError(
            INVALID, f"no trigger is called {name}{suggestion(name or '', names)}", trigger_member.position
        )
    trigger = (name, workfile_json.encode(value_of(trigger_member["payload"]))) if name else None
    return Options(dry_run=case["dry_run"].flag(INVALID, False), trigger=trigger)


def _ending(expect: Member, runner: TraceRunner, interpreter: Interpreter) -> _Differences:
    root, outcome = runner.engine.root, _outcome(runner, interpreter)
    failure = root.error if isinstance(root.error, StepError) else None
    if outcome != (expected := expect["outcome"].string()):
        why = f": {failure.message}" if failure else ""
        yield expect["outcome"], f"outcome: expected {expected}, got {outcome}{why}"
    if "code" in expect:
        yield from _compare(expect["code"], "code", failure and failure.code)
    if "outputs" in expect:
        yield from _compare(
            expect["outputs"], "outputs", workfile_json.decode(root.value["value"]) if root.value else None
        )
    if "held_at" in expect:
        held = [hold_summary(hold.step, hold.code) for hold in runner.holds]
        wanted = value_of(expect["held_at"]) or {}
        if not any(wanted.items() <= hold.items() for hold in held):
            yield (
                expect["held_at"],
                f"held_at: expected {workfile_json.encode(wanted)}, got {workfile_json.encode(held)}",
            )


def hold_summary(step: StepId, code: str) -> dict[str, str]:
    """A hold as a case's `held_at` has it. One for used-up recoveries goes by the step that failed."""
    return {"step": step.owner if code == EXHAUSTED else step.untried, "code": code}


def _unused(runner: TraceRunner, ids: set[str]) -> _Differences:
    """An entry may stay unused, unless it asserts arguments or names a step that does not exist."""
    for entry in runner.scenario.unused:
        path = entry["step"].string() or ""
        if "with" in entry:
            yield entry, f"step {path} was never given these arguments"
        elif next(step_path.above(path), path) not in ids:
            yield entry, f"there is no step {path}{suggestion(path, ids)}"


def _steps(expect: Member, runner: TraceRunner, ids: set[str]) -> _Differences:
    for path, member in expect["steps"].entries():
        admitted = [item.string() for item in member.items()] or [member.string()]
        actual = runner.endings.get(path, _NOT_RUN)
        if actual is _NOT_RUN and (mistake := _unknown_step(path, ids)):
            yield member, mistake
        elif actual.outcome not in admitted:
            yield member, f"step {path}: expected {' or '.join(map(str, admitted))}, got {actual.outcome}"
    for path, member in expect["codes"].entries():
        yield from _compare(member, f"the code of step {path}", runner.endings.get(path, _NOT_RUN).code)


def _dispatches(expect: Member, runner: TraceRunner, ids: set[str]) -> _Differences:
    dispatched = dispatches(runner.dispatched)
    for path, member in expect["dispatched"].entries():
        attempts, subsets = dispatched.get(path, []), list(member.items())
        count = len(subsets) if member.is_list else value_of(member)
        if not attempts and (mistake := _unknown_step(_step_of(path), ids)):
            yield member, mistake
        elif len(attempts) != count:
            yield member, f"dispatches of step {path}: expected {count}, got {len(attempts)}"
        else:
            for subset, arguments in zip(subsets, attempts, strict=False):
                for name, expected in subset.entries():
                    yield from _compare(
                        expected, f"{name} of step {path}", _subset(arguments.get(name), value_of(expected))
                    )


def _bindings(expect: Member, interpreter: Interpreter) -> _Differences:
    for path, member in expect["bindings"].entries():
        try:
            bound = parse_bare(path).evaluate(nulled(dict(interpreter.frame.bindings)))
            yield from _compare(member, path, bound)
        except (ExpressionSyntaxError, Fault) as error:
            yield member, f"{path}: {error.message}"


def _compare(member: Member, what: str, actual: Value) -> _Differences:
    if (text := workfile_json.encode(actual)) != (expected := workfile_json.encode(value_of(member))):
        yield member, f"{what}: expected {expected}, got {text}"


def _subset(actual: Value, named: Value) -> Value:
    """Keeps only the members that `named` has, in maps at any depth. An empty map keeps all of them."""
    if not (isinstance(actual, dict) and isinstance(named, dict) and named):
        return actual
    return {key: _subset(value, named[key]) for key, value in actual.items() if key in named}


def _step_of(path: str) -> str:
    """The step to which a dispatch belongs, where it is that of a source, an undo or a tool call."""
    return (
        step_path.parent(path)
        if step_path.last(path).is_handler and step_path.last(path).index is None
        else step_path.without_index(path)
    )


def _unknown_step(path: str, ids: set[str]) -> str | None:
    own = step_path.last(path).text
    return None if own in ids else f"there is no step {path}{suggestion(own, ids)}"


def _outcome(runner: TraceRunner, interpreter: Interpreter) -> str:
    root = runner.engine.root
    if not root.ended:
        return "held" if runner.holds else "waiting"
    if root.error:
        return "failed" if isinstance(root.error, StepError) else "cancelled"
    return "stopped" if interpreter.stop else "completed"


def _step_ids(workfile: Workfile) -> set[str]:
    ids = {step.id for step in syntax.parts(workfile.document, syntax.Step)}
    ids.update(main.states if isinstance(main := workfile.document.main, syntax.Machine) else ())
    callees = {callee.path: callee.workflow for callee in syntax.parts(workfile.document, syntax.Callee)}
    return ids.union(*(_step_ids(callee) for callee in callees.values() if isinstance(callee, Workfile)))
