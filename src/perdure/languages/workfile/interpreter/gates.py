"""Runs the steps `approve` and `ask`."""

import functools

from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.engine.dry_run import Suppressed, Treatment
from perdure.engine.requests import Program, StepError, StepId
from perdure.languages.common.types import ANY, BOOL, INT
from perdure.languages.workfile.expressions import to_text
from perdure.languages.workfile.interpreter.failures import Failure, fault
from perdure.languages.workfile.interpreter.frames import BodyFrame
from perdure.languages.workfile.syntax import Gate, Step

_TYPES = {"count": INT, "from": ANY, "not_starter": BOOL}


def run_gate(step: Step, kind: Gate, path: str, frame: BodyFrame) -> Program[Value]:
    from perdure.engine import gate
    from perdure.languages.common import gates
    from perdure.languages.workfile.interpreter.following import commands_after

    given = {
        key: frame.seconds(term) if key == "expires" else frame.value(term, _TYPES[key])
        for key, term in kind.rules.items()
    }
    withheld.require(given)
    for key, message in gates.faults(given):
        raise fault("fault.type", message, kind.rules[key].member.position)
    message = to_text(frame.value(kind.message))
    if frame.run.dry_run_policy.waits is Treatment.SUPPRESS:
        raise Suppressed(f"it asks: {message.strip()}")
    following = functools.partial(commands_after, step, frame)
    asked = gate.Gate(StepId(path), message, gates.rules_of(given), step.member.position, following)
    try:
        if kind.form:
            return (yield from gates.fill_in(asked, kind.form))
        return (yield from gate.approve(asked))
    except StepError as error:
        failure = Failure(error.code, error.message, error.position, error.cause)
        failure.step, failure.is_final = error.step, error.is_final
        raise failure from None
