"""Refuses a start after which one of the workflow's gates could never be passed."""

from perdure.engine.approval import person
from perdure.errors import WorkflowCandidateError
from perdure.languages.workflow import Workflow


def check(workflow: Workflow, starter: str) -> None:
    for position, rules in workflow.known_gates():
        others = set(map(person, rules.people)) - {person(starter)}
        if rules.not_starter and rules.people and len(others) < rules.count:
            message = (
                f"This gate needs {rules.count} of {', '.join(rules.people)}, and does not count {starter},"
                " who is starting the run; have someone else start it, or name more people"
            )
            raise WorkflowCandidateError("approval.impossible", message, position)
