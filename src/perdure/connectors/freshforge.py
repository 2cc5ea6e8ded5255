"""FreshForge's providers, found and called through FreshForge itself, so that they run unchanged."""

import contextlib
import copy
import functools
import importlib.util
import sys
from pathlib import Path
from typing import Any

from perdure.definition.canonical import Json, JsonObject
from perdure.engine.catalog import WORKDIR, Contract, Provider
from perdure.errors import Diagnostic
from perdure.plugins import ActionError

# Without FreshForge, its example can still be checked and planned. By node type: the keys that a node needs.
_EXAMPLE: dict[str, dict[str, list[str]]] = {
    "load_inventory": {"outputs": ["inventory"]},
    "classify_fuel": {},
    "choose_treatment": {"inputs": ["fuel_class"], "outputs": ["prescription"]},
}


def providers() -> tuple[list[Provider], list[Diagnostic]]:
    if importlib.util.find_spec("freshforge") is None:
        return [_example()], []
    from freshforge.providers import default_provider_registry

    registry, faults = default_provider_registry()
    return [_adapted(registry.get(each.id), each) for each in registry.list()], list(map(_diagnostic, faults))


def _adapted(provider: Any, metadata: Any) -> Provider:
    def check(node_type: Any, node: JsonObject, place: str) -> list[Diagnostic]:
        try:
            with contextlib.redirect_stdout(sys.stderr):
                return list(map(_diagnostic, provider.validate_node(_node(node), node_type, location=place)))
        except Exception as error:
            message = f"the provider {metadata.id} could not check this node: {type(error).__name__}: {error}"
            return [Diagnostic("error", "provider.validation.failed", message, None, place)]

    checks = {each.id: functools.partial(check, each) for each in reversed(metadata.node_types)}
    return _provider(metadata.to_dict(), checks)


def _example() -> Provider:
    def check(needed: dict[str, list[str]], node: JsonObject, place: str) -> list[Diagnostic]:
        return [
            Diagnostic(
                "error",
                f"node.{field}.missing",
                f"its {field} need the key {key}",
                None,
                f"{place}.{field}.{key}",
            )
            for field, keys in needed.items()
            for key in keys
            if key not in node.get(field, ())
        ]

    empty: JsonObject = {field: [] for field in ("inputs", "outputs", "parameters", "artifacts")}
    metadata = {
        "id": "freshforge.example",
        "version": "0",
        "description": "Stands in for FreshForge's example, which is planned and never run.",
        "node_types": [{"id": name} | empty | needed for name, needed in _EXAMPLE.items()],
    }
    return _provider(metadata, {name: functools.partial(check, needed) for name, needed in _EXAMPLE.items()})


def _provider(metadata: JsonObject, checks: dict[str, Any]) -> Provider:
    contracts = {
        name: Contract(
            name=f"{metadata['id']}.{name}",
            version=str(metadata["version"]) or "unknown",
            effect="write",
            is_open=True,
            check_node=check,
        )
        for name, check in checks.items()
    }
    return Provider(metadata["id"], contracts, metadata)


def _node(node: JsonObject) -> Any:
    from freshforge.records import WorkflowNode

    return WorkflowNode(**node | {"needs": tuple(node.get("needs", ()))})


def _diagnostic(theirs: Any) -> Diagnostic:
    return Diagnostic(theirs.severity.value, theirs.code, theirs.message, None, theirs.location)


class Session:
    """One graph's providers in one worker, and what its nodes have given. As under FreshForge, a provider
    keeps its state from node to node, and sees the very objects that earlier nodes returned in it."""

    def __init__(self) -> None:
        self._registry: Any = None
        self._needs: dict[str, list[str]] = {}
        self._outputs: dict[str, Any] = {}
        self._artifacts: dict[str, Any] = {}

    def run(self, task: JsonObject) -> JsonObject:
        if is_staged := task["staged"]:
            self._registry = None  # A build's key does not cover what a provider remembers.
        provider, node_type = self._resolved(task["call"])
        from freshforge.execution import RunContext
        from freshforge.records import ProviderRunResult

        node, workdir = task["node"], task["workdir"]
        # In a build each node has a folder of its own, so results are kept without one.
        kept_in = WORKDIR if is_staged else workdir
        for node_id, needs, outputs, artifacts in task["earlier"]:
            self._needs[node_id] = needs
            self._outputs.setdefault(node_id, replaced(outputs, WORKDIR, kept_in))
            self._artifacts.setdefault(node_id, replaced(artifacts, WORKDIR, kept_in))
        seen = [self._outputs, self._artifacts]
        if task["concurrent"]:
            # What else has ended by now is a matter of timing.
            ancestors = self._ancestors(node.get("needs", ()))
            seen = [{key: each[key] for key in ancestors} for each in seen]
        if is_staged:
            seen = replaced(seen, WORKDIR, workdir)
        context = RunContext(task.get("workflow", ""), Path(workdir), task.get("namespace"), *seen)
        try:
            result = provider.run_node(_node(copy.deepcopy(node)), node_type, context=context)
        except Exception as error:
            raise ActionError("node.execution.failed", f"{type(error).__name__}: {error}") from None
        if not isinstance(result, ProviderRunResult):
            raise ActionError(
                "node.execution.invalid_result", "run_node() did not return a ProviderRunResult"
            )
        if not is_staged:
            self._outputs[node["id"]] = dict(result.outputs)
            self._artifacts[node["id"]] = dict(result.artifacts)
        report = result.to_dict()
        return {"value": report.pop("outputs"), "report": report}

    def _resolved(self, name: str) -> tuple[Any, Any]:
        provider_id, _, node_type = name.rpartition(".")
        if self._registry is None and importlib.util.find_spec("freshforge"):
            from freshforge.providers import default_provider_registry

            self._registry = default_provider_registry()[0]
        provider = self._registry and self._registry.get(provider_id)
        if not callable(getattr(provider, "run_node", None)):
            raise ActionError(
                "node.execution.unsupported",
                f"The provider {provider_id} can plan its nodes, but not run them",
            )
        return provider, next(each for each in provider.metadata().node_types if each.id == node_type)

    def _ancestors(self, needs: list[str]) -> list[str]:
        found = dict.fromkeys(needs)
        for node_id in (queue := list(found)):
            more = [each for each in self._needs[node_id] if each not in found]
            found |= dict.fromkeys(more)
            queue += more
        return sorted(found)


def portable(result: Json, workdir: str) -> Json:
    return replaced(result, workdir, WORKDIR)


def replaced(value: Json, old: str, new: str) -> Json:
    if isinstance(value, dict):
        return {key: replaced(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [replaced(item, old, new) for item in value]
    return value.replace(old, new) if isinstance(value, str) else value
