"""Finds and calls FreshForge's providers through FreshForge itself, so that they run unchanged."""

import contextlib
import functools
import importlib.util
import sys
from pathlib import Path
from typing import Any, NamedTuple

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.catalog import WORKDIR, Contract, Provider
from perdure.errors import Diagnostic
from perdure.plugins import ActionError

# Without FreshForge, its example can still be checked and planned. By node type: the keys that a node needs.
_EXAMPLE: dict[str, dict[str, list[str]]] = {
    "load_inventory": {"outputs": ["inventory"]},
    "classify_fuel": {},
    "choose_treatment": {"inputs": ["fuel_class"], "outputs": ["prescription"]},
}


class _EndedNode(NamedTuple):
    id: str
    needs: list[str]
    outputs: Json
    artifacts: Json


def providers() -> tuple[list[Provider], list[Diagnostic]]:
    if importlib.util.find_spec("freshforge") is None:
        return [_example()], []
    from freshforge.providers import default_provider_registry

    registry, faults = default_provider_registry()
    adapted = [_adapted(registry.get(metadata.id), metadata) for metadata in registry.list()]
    return adapted, list(map(_diagnostic, faults))


def _adapted(provider: Any, metadata: Any) -> Provider:
    def check(node_type: Any, node: JsonObject, place: str) -> list[Diagnostic]:
        try:
            with contextlib.redirect_stdout(sys.stderr):
                return list(map(_diagnostic, provider.validate_node(_node(node), node_type, location=place)))
        except Exception as error:
            message = f"the provider {metadata.id} could not check this node: {type(error).__name__}: {error}"
            return [Diagnostic("error", "provider.validation.failed", message, None, place)]

    checks = {kind.id: functools.partial(check, kind) for kind in reversed(metadata.node_types)}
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


def modules() -> list[str]:
    """Returns the modules that running a node imports."""
    from importlib.metadata import entry_points

    own = "importlib.metadata", "freshforge.providers", "freshforge.execution"
    return [*own, *(entry.module for entry in entry_points(group="freshforge.providers"))]


def run_node(task: JsonObject, earlier: list[Any]) -> JsonObject:
    """Runs a node in a worker. `earlier` has the fields of an `_EndedNode` for each node that has ended."""
    provider, node_type = _provider_and_node_type(task["call"])
    from freshforge.execution import RunContext
    from freshforge.records import ProviderRunResult

    node, workdir = task["node"], task["workdir"]
    ended = {fields[0]: _EndedNode(*fields) for fields in earlier}
    # With several jobs, what else has ended by now is a matter of timing.
    seen = _ancestors(node.get("needs", ()), ended) if task["concurrent"] else list(ended)
    outputs = replaced({key: ended[key].outputs for key in seen}, WORKDIR, workdir)
    artifacts = replaced({key: ended[key].artifacts for key in seen}, WORKDIR, workdir)
    context = RunContext(task.get("workflow", ""), Path(workdir), task.get("namespace"), outputs, artifacts)
    try:
        result = provider.run_node(_node(node), node_type, context=context)
    except Exception as error:
        raise ActionError("node.execution.failed", f"{type(error).__name__}: {error}") from None
    if not isinstance(result, ProviderRunResult):
        raise ActionError("node.execution.invalid_result", "run_node() did not return a ProviderRunResult")
    report = result.to_dict()
    return {"value": report.pop("outputs"), "report": report}


def _provider_and_node_type(name: str) -> tuple[Any, Any]:
    provider_id, _, node_type = name.rpartition(".")
    provider: Any = None
    if importlib.util.find_spec("freshforge"):
        from freshforge.providers import default_provider_registry

        provider = default_provider_registry()[0].get(provider_id)
    if not callable(getattr(provider, "run_node", None)):
        raise ActionError(
            "node.execution.unsupported", f"The provider {provider_id} can plan its nodes, but not run them"
        )
    return provider, next(kind for kind in provider.metadata().node_types if kind.id == node_type)


def _ancestors(needs: list[str], ended: dict[str, _EndedNode]) -> list[str]:
    found = dict.fromkeys(needs)
    for node_id in (queue := list(found)):
        more = [need for need in ended[node_id].needs if need not in found]
        found |= dict.fromkeys(more)
        queue += more
    return sorted(found)


def portable(result: Json, workdir: str) -> Json:
    """Puts a placeholder for the working directory in a result, so that it can be used from another."""
    return replaced(result, workdir, WORKDIR)


def replaced(value: Json, old: str, new: str) -> Json:
    """Replaces `old` in every string of a value."""
    if isinstance(value, dict):
        return {key: replaced(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [replaced(item, old, new) for item in value]
    return value.replace(old, new) if isinstance(value, str) else value
