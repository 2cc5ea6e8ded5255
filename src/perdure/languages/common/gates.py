"""What the YAML forms share of a gate: the check of its rules, and a form that is declared as fields."""

from collections.abc import Callable, Iterator, Mapping

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, plain
from perdure.definition.workfile_json import Value
from perdure.engine import approval, gate
from perdure.engine.requests import Program, StepError
from perdure.languages.common import types
from perdure.languages.common.types import Misfit, Type


def faults(rules: Mapping[str, Json]) -> Iterator[tuple[str, str]]:
    """Yields each key whose value is wrong, with a message. `expires` is in seconds."""
    checks: dict[str, Callable[[Json], str | None]] = {
        "count": lambda count: approval.count_fault(count) or approval.quorum_fault(count, rules.get("from")),
        "from": approval.people_fault,
        "not_starter": lambda flag: None if isinstance(flag, bool) else "must be true or false",
        "expires": lambda seconds: (
            None if seconds and seconds > 0 else "must be a duration above 0, such as 30m"
        ),
    }
    for key, check in checks.items():
        if key in rules and (fault := check(rules[key])):
            yield key, f"{key} {fault}"


def rules_of(given: Mapping[str, Json]) -> approval.Rules:
    """Takes settings that have no `faults`."""
    people = tuple(given.get("from", ()))
    return approval.Rules(
        given.get("count", 1), people, given.get("not_starter", False), given.get("expires")
    )


def fill_in(asked: gate.Gate, form: Type) -> Program[dict[str, Value]]:
    """Returns the form's fields, with `by`, `at` and `reason` unless it has fields of those names."""
    answer, signed = yield from gate.ask(asked, types.json_schema(form))
    if not isinstance(answer, dict):
        return signed | dict.fromkeys(form.fields or (), answer)  # It is a rehearsal's stand-in.
    try:
        fields: dict[str, Value] = types.conform(workfile_json.decode(plain(answer)), form, "the answer")
    except Misfit as misfit:
        raise StepError("flow.invalid_result", str(misfit), asked.position).of(asked.step) from None
    return signed | fields
