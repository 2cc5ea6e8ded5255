"""What a run reports when the handler of a failure fails too. It is the same in every form."""

from perdure.engine import semantics
from perdure.engine.requests import Program, StepError
from perdure.engine.semantics import Rule


def report_both(first: StepError, second: StepError, handler: str) -> Program[None]:
    """Puts the first error's message before that of the second, which is the one to be raised.

    `handler` names what failed second, as in "its <Catch>".
    """
    if (yield from semantics.applies(Rule.BOTH_ERRORS)):
        second.message = f"{first.message}\nThen {handler} failed at {second.position}: {second.message}"
        second.position = first.position
