"""Builds the requests for a node's own action, and for the commands that validate its artifacts."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.engine import step_path
from perdure.engine.catalog import SHELL
from perdure.engine.requests import Action, Program, StepError, StepId
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import perform
from perdure.journal.graph_reports import Remark, Verdict
from perdure.languages.common import actions, order
from perdure.languages.graph.jobs import Job

_COMMAND_NOT_FOUND = 127


def action_of(job: Job, wanted: Callable[[], bool]) -> Action:
    task, owner = job.task, job.owner
    values = task.constants | {
        name: linked_value(job, name) for name, link in task.links.items() if not link.is_artifact
    }
    extra: JsonObject = {
        "files": _files(job),
        "environment": {name: value for name, value in task.env.items() if value is not None},
    }
    parameters = {
        name: value
        for name, value in task.parameters.items()
        if name in task.contract.parameters or task.contract.is_open
    }
    if task.contract.name == SHELL:
        extra["variables"] = task.variables
        extra["environment"] |= {actions.variable("IN", name): _text(value) for name, value in values.items()}
    elif task.contract.is_foreign:
        assert owner.graph.spec is not None
        extra |= {"node": task.node.to_json(), "workflow": owner.graph.spec.id, "withheld": owner.withheld}
    else:
        extra["values"] = values
    streams = {name: "capture" if name in task.captures else "show" for name in actions.STREAMS}
    action = actions.request(StepId(job.step), task.contract, parameters, job.position, streams, extra)
    return replace(
        action,
        effect="safe" if task.idempotent and action.effect == "write" else action.effect,
        timeout=task.timeout or owner.options.exec_timeout,
        refresh=task.refresh,
        rank=job.rank,
        runs_on=task.runs_on,
        passes=tuple(name for name, value in task.env.items() if value is None),
        tools=task.tools,
        wanted=wanted,
        context=(owner.prefix, owner.earlier, partial(_upstream_files, job))
        if task.contract.is_foreign
        else None,
    )


def validate(job: Job, path: str, command: str, number: int) -> Program[Verdict]:
    """Runs one of the commands that validate the artifact at `path`."""
    arguments = {
        "command": ["bash", "-c", command],
        "streams": dict.fromkeys(actions.STREAMS, "hide"),
        "files": {
            "judged": path,
            "namespace": job.owner.namespace,
            "staged": job.owner.options.building,
        },
    }
    step, name = StepId(step_path.numbered(job.step, Role.VALIDATE, number)), f"exec:{command[:40]}"
    timeout = job.task.timeout or job.owner.options.exec_timeout
    action = Action(step, "exec", name, arguments, "safe", job.position, timeout, rank=job.rank)
    result = yield from perform(action)
    if not (code := result["exitCode"]):
        return Verdict("command", "1", "shell", "valid")
    message = f"the command exited with {code}"
    printed = result["stderr"].strip() or result["stdout"].strip()
    if tail := job.owner.without_protected_terms(printed)[-500:]:
        message += f": {tail}"
    remark = Remark("validation.command.failed", message)
    return Verdict(
        "command", "1", "shell", "unavailable" if code == _COMMAND_NOT_FOUND else "invalid", (remark,)
    )


def linked_value(job: Job, name: str) -> Json:
    link = job.task.links[name]
    outputs = job.owner.jobs[link.node].product.outputs or {}
    if isinstance(outputs, str):
        return outputs  # They were withheld as a whole, and this stands in for them.
    if link.name not in outputs:
        message = f"{link.node} gave no output {link.name}; it gave {', '.join(outputs) or 'none'}"
        raise StepError("node.inputs.unknown", message, job.task.node.member["inputs"][name].position)
    return outputs[link.name]


def _files(job: Job) -> JsonObject:
    """Where the driver finds the node's files. A build gives it copies, by digest, in private."""
    task = job.task
    files = {
        "sources": task.sources,
        "inputs": {
            name: _input_file(job.owner.jobs[link.node], link.name)
            for name, link in task.links.items()
            if link.is_artifact
        },
        "artifacts": {name: artifact.path for name, artifact in task.artifacts.items()},
        "namespace": job.owner.namespace,
        "staged": job.owner.options.building,
    }
    return {key: value for key, value in files.items() if value}


def _input_file(producer: Job, name: str) -> JsonObject:
    described: JsonObject = {"path": producer.task.artifacts[name].path}
    if producer.owner.options.building and (file := producer.product.files.get(name)):
        described |= {"digest": file.digest, "executable": file.executable}
    return described


def _upstream_files(job: Job) -> Iterator[JsonObject]:
    """The artifacts of all the nodes that it needs, however indirectly. This list is not recorded."""
    for node_id in sorted(order.closure(job.owner.graph.needs, job.task.needs)):
        producer = job.owner.jobs[node_id]
        yield from (_input_file(producer, name) for name in producer.product.files)


def _text(value: Json) -> str:
    return value.strip("\n") if isinstance(value, str) else plain(value)
