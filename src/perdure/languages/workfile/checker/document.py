"""Checks a whole document: the names that every step sees, its steps or states, and its outputs."""

from msgspec import Struct

from perdure.errors import Diagnostic
from perdure.languages.common.types import ANY, BOOL, STRING, TIMESTAMP, Type, or_null, record
from perdure.languages.workfile.checker import features, machines, scripts
from perdure.languages.workfile.checker import warnings as cautions
from perdure.languages.workfile.checker.assignability import Demand
from perdure.languages.workfile.checker.expressions import ExpressionChecker
from perdure.languages.workfile.checker.kinds import check_kind
from perdure.languages.workfile.checker.names import NameIndex
from perdure.languages.workfile.checker.scope import TypedBinding
from perdure.languages.workfile.checker.steps import StepChecker
from perdure.languages.workfile.checker.terms import check_keys
from perdure.languages.workfile.checker.warnings import Caution
from perdure.languages.workfile.manifests import Library
from perdure.languages.workfile.syntax import Body, MapTerm, Recover, Step, WorkfileDocument, parts

RUN = record(id=STRING, started_at=TIMESTAMP, dry_run=BOOL)


class Checked(Struct, frozen=True):
    outputs: Type
    """The type of the run's result, whether it completes or stops."""
    cautions: list[Caution]


def check(document: WorkfileDocument, library: Library) -> Checked:
    steps = StepChecker(ExpressionChecker(NameIndex(document), library), check_kind)
    main, report = document.main, document.member.report
    with steps.scope.nested(inputs=document.inputs, run=RUN):
        steps.scope.bind("trigger", _trigger(document))
        if isinstance(main, Body):
            with steps.entered(main):
                outputs = steps.terms.type_of(document.outputs)
        else:
            outputs = machines.check_machine(steps, main, document.outputs)
    outputs = _with_stops(steps, document.outputs, outputs)
    features.refuse_lacking(document, library.lacking)
    scripts.check_state(document)
    all_steps = list(parts(document, Step))
    if not any(isinstance(step.on_fail, Recover) for step in all_steps):
        for step in (step for step in all_steps if step.undo):
            step.member["undo"].warn(
                "warning.ignored", "an undo runs only in a recovery, and only a caller could start one here"
            )
    # A template that several steps render is checked for each.
    unique: dict[object, Diagnostic] = {}
    for diagnostic in report.diagnostics:
        unique.setdefault((diagnostic.code, diagnostic.message, diagnostic.location), diagnostic)
    report.diagnostics[:] = unique.values()
    return Checked(outputs, steps.cautions)


def _trigger(document: WorkfileDocument) -> TypedBinding:
    fields = {trigger.name: or_null(trigger.payload) for trigger in document.triggers}
    binding = TypedBinding(
        Type("map", fields={**fields, "name": Type("string", True, enum=tuple(fields) or None)})
    )
    binding.tag = "name"
    binding.variants = {
        trigger.name: Type("map", fields={trigger.name: trigger.payload}) for trigger in document.triggers
    }
    binding.variants[None] = record()
    return binding


def _with_stops(steps: StepChecker, declared: MapTerm, outputs: Type) -> Type:
    if outputs.fields is None:
        return Type("map")
    keys = Type("map", fields=dict.fromkeys(declared.members, ANY))
    never_null = [key for key, field in outputs.fields.items() if not field.nullable and field.kind != "null"]
    alternatives = [outputs]
    for step, result, given in steps.stops:
        if result is None and never_null:
            steps.cautions.append(cautions.stop_result(step, never_null))
        elif result and declared.members:
            check_keys(result, keys, Demand(reason=", since it stands in for the outputs"))
        alternatives.append(record() if result is None else given)
    joined = steps.algebra.join(alternatives)
    return joined if joined.kind == "map" else Type("map")
