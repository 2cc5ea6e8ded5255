"""Checks a route's cases against the type of its `on`, and joins the types that they bind."""

from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.languages.common.types import ANY, NULL, Type, record
from perdure.languages.workfile.checker import warnings
from perdure.languages.workfile.checker.assignability import MISMATCH
from perdure.languages.workfile.checker.narrowing import facts_of_case
from perdure.languages.workfile.checker.sites import Site
from perdure.languages.workfile.checker.steps import Outcome, StepChecker
from perdure.languages.workfile.checker.type_algebra import described
from perdure.languages.workfile.syntax import Body, Computed, RouteStep, Step, Unreadable
from perdure.lazy_regex import lazily

_INTEGER = lazily(r"0|-?[1-9][0-9]*")


def check_route(steps: StepChecker, step: Step, route: RouteStep) -> Outcome:
    on = _selector(steps, route)
    values = None if on is None else _values(on)
    is_sound = on is not None and _check_cases(step, route, on, values)
    is_total = bool(route.default) or (values is not None and set(values) <= set(route.cases))
    if not is_total and values is None and is_sound:
        steps.cautions.append(warnings.route_fallback(step))

    bodies = {**route.cases, **({"default": route.default} if route.default else {})}
    outcomes = {
        key: _case(steps, route, key, body, on is not None and on.kind == "bool")
        for key, body in bodies.items()
    }
    if any(isinstance(body.result, Unreadable) for body in bodies.values()) or not is_sound:
        return Outcome(ANY)
    variants: dict[str | None, Type] = {
        key: outcome.type for key, outcome in outcomes.items() if not outcome.ends
    }
    if not is_total:
        variants[None] = record(branch=NULL)
    if not variants:
        return Outcome(ANY, ends=True)
    fields = dict(steps.algebra.join(variants.values()).fields or {})
    fields["branch"] = Type("string", not is_total, enum=tuple(bodies))
    return Outcome(Type("map", fields=fields), variants=variants)


def _selector(steps: StepChecker, route: RouteStep) -> Type | None:
    """Returns the type of `on`, or None if a fault in it has been reported."""
    member = route.on.member
    before = len(member.report.diagnostics)
    on = steps.terms.type_of(route.on)
    if on.kind not in ("string", "int", "number", "bool", "any"):
        member.error(MISMATCH, f"{member.name} must be a string, an int or a bool, and is {described(on)}")
    elif isinstance(route.on, Computed) and not route.default:
        what = "the `on` of a route without a default"
        steps.expressions.fitting.refuse_null(route.on.text.root, on, Site(member), what)
    return None if len(member.report.diagnostics) > before or isinstance(route.on, Unreadable) else on


def _values(on: Type) -> list[str] | None:
    """Returns the texts that `on` may have, which cases are compared with, or None if they are unlimited."""
    if on.enum:
        return [value if isinstance(value, str) else workfile_json.encode(value) for value in on.enum]
    return ["true", "false"] if on.kind == "bool" else None


def _check_cases(step: Step, route: RouteStep, on: Type, values: list[str] | None) -> bool:
    report, allowed = step.member.report, set(values or ())
    before = len(report.diagnostics)
    for key, body in route.cases.items():
        if values is not None and key not in allowed:
            hint = report.suggestion(key, values) or f"; it is one of {', '.join(values[:20])}"
            body.member.error(MISMATCH, f"the route's `on` is never {key}{hint}")
        elif on.kind == "int" and not _INTEGER.fullmatch(key):
            body.member.error(MISMATCH, f"the route's `on` is an int, whose text is never {key}")
    return len(report.diagnostics) == before


def _case(steps: StepChecker, route: RouteStep, key: str, body: Body, is_bool: bool) -> Outcome:
    facts = []
    if isinstance(route.on, Computed) and body is not route.default:
        facts = facts_of_case(route.on.text.root, key, is_bool, steps.scope)
    with steps.scope.nested(facts):
        outcome = steps.body(body)
    fields = {"result": outcome.type} if body.result else outcome.type.fields or {}
    return replace(outcome, type=Type("map", fields={**fields, "branch": Type("string")}))
