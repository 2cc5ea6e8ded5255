"""The nodes `gate.approve` and `gate.ask`, at which a graph waits for people."""

import functools
import re

from perdure.definition import canonical_json, workfile_json
from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine import gate
from perdure.engine.requests import Program, StepId
from perdure.languages.common import actions, gates, types
from perdure.languages.graph.jobs import Job
from perdure.languages.graph.node_actions import linked_value

_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")


def run(job: Job) -> Program[JsonObject]:
    """Returns the node's outputs."""
    given = job.task.parameters
    message = _filled(given["message"], _variables(job))
    following = functools.partial(_commands_after, job)
    asked = gate.Gate(StepId(job.step), message, gates.rules_of(given), job.position, following)
    if "fields" not in given:
        return (yield from gate.approve(asked))
    answer = yield from gates.fill_in(asked, types.from_json(given["fields"]))
    outputs: JsonObject = canonical_json.parse(workfile_json.encode(answer))
    return outputs


def _variables(job: Job, *, only_known: bool = False) -> dict[str, str]:
    """The variables of a node whose values the file or an earlier node has given."""
    task, jobs = job.task, job.owner.jobs
    values = task.constants | {
        name: linked_value(job, name)
        for name, link in task.links.items()
        if not link.is_artifact and (not only_known or link.name in (jobs[link.node].product.outputs or ()))
    }
    texts = {
        actions.variable("IN", name): value.strip("\n") if isinstance(value, str) else plain(value)
        for name, value in values.items()
    }
    return task.environment | task.variables | texts


def _filled(text: str, variables: dict[str, str]) -> str:
    return _VARIABLE.sub(lambda found: variables.get(found[1] or found[2], found[0]), text)


def _commands_after(gate_job: Job) -> list[str]:
    """Lists the nodes that need the gate, however indirectly, without those behind a further gate."""
    behind, lines = {gate_job.task.node.id}, []
    barred: set[str] = set()
    for node_id, job in gate_job.owner.jobs.items():
        task = job.task
        if behind.isdisjoint(task.needs):
            continue
        behind.add(node_id)
        if task.is_gate or not barred.isdisjoint(task.needs):
            barred.add(node_id)
            continue
        variables = _variables(job, only_known=True)
        lines.append(f"# {node_id}: {task.contract.name}")
        for key, value in task.parameters.items():
            is_script = key == "script" and isinstance(value, str)
            lines.append(_filled(value, variables).strip("\n") if is_script else f"{key}: {plain(value)}")
    return lines
