"""Checks the steps `approve` and `ask`, and gives the type of what they bind."""

from perdure.definition import times
from perdure.languages.common import gates
from perdure.languages.common.types import BOOL, DURATION, INT, STRING, Type, or_null, record
from perdure.languages.workfile import syntax
from perdure.languages.workfile.checker.steps import StepChecker

_RULES = {"count": INT, "from": Type("list", items=STRING), "not_starter": BOOL, "expires": DURATION}
_SIGNED = {"by": STRING, "at": STRING, "reason": or_null(STRING)}


def check_gate(steps: StepChecker, kind: syntax.Gate) -> Type:
    steps.terms.expect(kind.message, STRING)
    for key, term in kind.rules.items():
        steps.terms.expect(term, _RULES[key])
    known: dict[str, object] = {}
    for key, term in kind.rules.items():
        # A value of the wrong type has just been reported.
        match key, term.value if isinstance(term, syntax.Fixed) else None:
            case (("count", int()) | ("from", list())) as pair:
                known[key] = pair[1]
            case "expires", str(text) if (length := times.duration(text)) is not None:
                known[key] = length.total_seconds()
    for key, message in gates.faults(known):
        kind.rules[key].member.error("document.structure", message)
    if kind.form is None:
        return record(approved=BOOL, approvals=Type("list", items=record(**_SIGNED)), **_SIGNED)
    return record(**_SIGNED | dict(kind.form.fields or {}))
