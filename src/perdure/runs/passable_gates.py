"""Refuses a new run in which one of the workflow's gates could never be passed."""

from collections.abc import Iterable, Sequence

from perdure.engine.approval import Rules, person
from perdure.errors import Position, WorkflowCandidateError


def check(
    gates: Iterable[tuple[Position | None, Rules]], starter: str, earlier_starters: Sequence[str] = ()
) -> None:
    """`gates` are those that the run will ask. `earlier_starters` began the runs that it descends from."""
    barred = {person(starter), *map(person, earlier_starters)}
    for position, rules in gates:
        others = set(map(person, rules.people)) - barred
        if rules.not_starter and rules.people and len(others) < rules.count:
            message = (
                f"This gate needs {rules.count} of {', '.join(rules.people)}, and does not count {starter},"
                " who is starting the run; have someone else start it, or name more people"
            )
            raise WorkflowCandidateError("approval.impossible", message, position)
