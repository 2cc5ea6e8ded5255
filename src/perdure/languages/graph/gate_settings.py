"""Reads the parameters of the nodes `gate.approve` and `gate.ask`, which no connector carries out."""

from perdure.definition import durations
from perdure.definition.canonical_json import JsonObject
from perdure.engine.catalog import Contract
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import as_json

CONTRACTS = {
    "gate.approve": Contract(
        name="gate.approve",
        version="1",
        effect="read",
        results=("approved", "by", "at", "reason", "approvals"),
    ),
    "gate.ask": Contract(name="gate.ask", version="1", effect="read"),
}

_INVALID = "node.parameters.invalid"
_SHARED = "message", "from", "not_starter", "expires"
_OF_WORK = "artifacts", "sources", "tools", "retry", "timeout", "runs_on", "idempotent", "refresh", "hermetic"


def read_parameters(node: Member, provider: str) -> JsonObject:
    """An unknown parameter is an error, since a misspelt rule would leave the gate wide open."""
    from perdure.languages.common import gates, types

    section, is_form = node["parameters"], provider == "gate.ask"
    known = (*_SHARED, "fields" if is_form else "count")
    given: JsonObject = {}
    for key, member in section.entries():
        if key not in known:
            near = member.report.suggestion(key, known) or f"; it takes {', '.join(known)}"
            member.error("node.parameters.unknown", f"{provider} has no parameter {key}{near}")
        elif key == "fields":
            given[key] = types.to_json(types.read_fields(member, _INVALID))
        elif key == "expires":
            given[key] = durations.parse(member.spelling() or "", bare_unit="s")
        else:
            given[key] = member.spelling() if key == "message" else as_json(member.value)
    for key, message in gates.faults(given):
        section[key].error(_INVALID, message)
    for key in ("message", "fields") if is_form else ("message",):
        if not given.get(key):
            section[key].error("node.parameters.missing", f"{provider} needs the parameter {key}")
    for key in _OF_WORK:
        if key in node:
            advice = "; use the parameter expires" if key == "timeout" else ""
            node[key].error(_INVALID, f"a gate does no work, so it takes no {key}{advice}")
    return given
