"""What a node asks the world to do: its own action, and the commands that validate its artifacts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.engine.catalog import SHELL
from perdure.engine.requests import Action, Program, StepError, StepId
from perdure.engine.unknown_outcome import perform
from perdure.journal.graph_reports import Remark, Verdict
from perdure.languages.common import actions, order

if TYPE_CHECKING:
    from perdure.languages.graph.nodes import Job, Scope

_NOT_FOUND = 127


def action_of(job: "Job", wanted: Callable[[], bool]) -> Action:
    task, scope = job.task, job.scope
    values = task.constants | {
        name: _value(job, name) for name, each in task.links.items() if not each.is_artifact
    }
    more: JsonObject = {
        "files": _files(job),
        "environment": {k: v for k, v in task.env.items() if v is not None},
    }
    parameters = {
        k: v for k, v in task.parameters.items() if k in task.contract.parameters or task.contract.is_open
    }
    if task.contract.name == SHELL:
        more["variables"] = task.variables
        more["environment"] |= {actions.variable("IN", name): _text(value) for name, value in values.items()}
    elif task.contract.is_foreign:
        assert scope.graph.spec is not None
        more |= {"node": task.node.to_json(), "workflow": scope.graph.spec.id, "withheld": scope.withheld}
    else:
        more["values"] = values
    streams = {name: "capture" if name in task.captures else "show" for name in actions.STREAMS}
    action = actions.request(StepId(job.step), task.contract, parameters, job.position, streams, more)
    return replace(
        action,
        effect="safe" if task.idempotent and action.effect == "write" else action.effect,
        timeout=task.timeout or scope.options.exec_timeout,
        refresh=task.refresh,
        rank=job.rank,
        runs_on=task.runs_on,
        passes=tuple(name for name, value in task.env.items() if value is None),
        tools=task.tools,
        wanted=wanted,
        context=(scope.prefix, scope.earlier, partial(_around, job)) if task.contract.is_foreign else None,
    )


def judge(job: "Job", path: str, command: str, number: int) -> Program[Verdict]:
    """Runs one of the commands that validate the artifact at `path`."""
    arguments = {
        "command": ["bash", "-c", command],
        "streams": dict.fromkeys(actions.STREAMS, "hide"),
        "files": {
            "judged": path,
            "namespace": job.scope.namespace,
            "staged": job.scope.options.building,
        },
    }
    step, name = StepId(f"{job.step}.$validate{number}"), f"exec:{command[:40]}"
    timeout = job.task.timeout or job.scope.options.exec_timeout
    action = Action(step, "exec", name, arguments, "safe", job.position, timeout, rank=job.rank)
    result = yield from perform(action)
    if not (code := result["exitCode"]):
        return Verdict("command", "1", "shell", "valid")
    said = job.scope.guarded(result["stderr"].strip() or result["stdout"].strip())[-500:]
    remark = Remark("validation.command.failed", f"the command exited with {code}" + f": {said}" * bool(said))
    return Verdict("command", "1", "shell", "unavailable" if code == _NOT_FOUND else "invalid", (remark,))


def _value(job: "Job", name: str) -> Json:
    link = job.task.links[name]
    outputs = job.scope.jobs[link.node].product.outputs or {}
    if isinstance(outputs, str):
        return outputs  # They were withheld as a whole, and this stands in for them.
    if link.name not in outputs:
        message = f"{link.node} gave no output {link.name}; it gave {', '.join(outputs) or 'none'}"
        raise StepError("node.inputs.unknown", message, job.task.node.member["inputs"][name].position)
    return outputs[link.name]


def _files(job: "Job") -> JsonObject:
    """Where the driver finds the node's files. A build gives it copies, by digest, in private."""
    task = job.task
    files = {
        "sources": task.sources,
        "inputs": {
            name: _given(job.scope, each.node, each.name)
            for name, each in task.links.items()
            if each.is_artifact
        },
        "artifacts": {name: each.path for name, each in task.artifacts.items()},
        "namespace": job.scope.namespace,
        "staged": job.scope.options.building,
    }
    return {key: value for key, value in files.items() if value}


def _given(scope: "Scope", node_id: str, name: str) -> JsonObject:
    job = scope.jobs[node_id]
    file = job.product.files.get(name) if scope.options.building else None
    told = {"digest": file.digest, "executable": file.executable} if file else {}
    return {"path": job.task.artifacts[name].path} | told


def _around(job: "Job") -> Iterator[JsonObject]:
    """The artifacts of all that it needs, however indirectly. A journal has no need of this list."""
    for node_id in sorted(order.closure(job.scope.graph.needs, job.task.needs)):
        yield from (_given(job.scope, node_id, name) for name in job.scope.jobs[node_id].product.files)


def _text(value: Json) -> str:
    return value.strip("\n") if isinstance(value, str) else plain(value)
