"""The JSON that `validate`, `inspect`, `plan` and `matrix` print for a graph, with FreshForge's members."""

import posixpath

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.catalog import Actions
from perdure.errors import Diagnostic
from perdure.languages.common.actions import split
from perdure.languages.common.yaml.nodes import as_json
from perdure.languages.graph.freshforge_records import diagnostic_json
from perdure.languages.graph.graphs import PlannedGraph, has_errors
from perdure.languages.graph.workflow import GraphFile


def validation(file: GraphFile, path: str) -> JsonObject:
    found = file.all_diagnostics
    report = {"ok": not has_errors(found), "diagnostics": _listed(found)}
    if file.is_matrix:
        return report | {"matrix": file.matrix and file.matrix.to_json(path)}
    return report | {"workflow": file.graph and file.graph.spec and file.graph.spec.to_json(path)}


def inspection(file: GraphFile, path: str) -> JsonObject:
    spec = next((case.graph.spec for case in file.cases), None)
    nodes = spec.nodes if spec else []
    return validation(file, path) | {
        "providers": [{"node_id": node.id} | resolution(node.provider, file.catalog) for node in nodes]
    }


def planning(file: GraphFile) -> JsonObject:
    found = file.all_diagnostics
    if file.matrix is None and not (file.graph and file.graph.spec):
        return {"ok": False, "diagnostics": _listed(found)} | ({} if file.is_matrix else {"plan": None})
    if file.matrix is None:
        return {"ok": not has_errors(found), "plan": _plan(file.cases[0].graph, file.catalog)}
    cases = [
        {
            "case_id": case.case and case.case.id,
            "namespace": case.namespace,
            "workflow_id": case.graph.spec and case.graph.spec.id,
            "plan": _plan(case.graph, file.catalog),
            "diagnostics": _listed(case.graph.structural),
        }
        for case in file.cases
    ]
    plan = {"matrix_id": file.matrix.id, "cases": cases, "diagnostics": _listed(file.diagnostics)}
    return {"ok": not has_errors(found), "plan": plan}


def expansion(file: GraphFile, path: str) -> JsonObject:
    """Returns the cases with their templates filled in. No provider is consulted."""
    report = {"ok": not has_errors(structural(file)), "diagnostics": _listed(file.diagnostics)}
    if file.matrix is None:
        return report
    parts = posixpath.join(posixpath.dirname(path), file.matrix.template).split("/")
    template = "/".join(part for at, part in enumerate(parts) if part != "." and (part or not at))
    cases = [
        {
            "case": case.case.to_json(),
            "namespace": case.namespace,
            "variables": as_json(case.variables),
            "workflow": case.graph.spec and case.graph.spec.to_json(f"{template}#{case.case.id}"),
            "diagnostics": _listed(case.graph.structural),
        }
        for case in file.cases
        if case.case
    ]
    return report | {"matrix": file.matrix.to_json(path), "cases": cases}


def structural(file: GraphFile) -> list[Diagnostic]:
    return list(
        dict.fromkeys([*file.diagnostics, *(d for case in file.cases for d in case.graph.structural)])
    )


def resolution(reference: str, catalog: Actions) -> JsonObject:
    provider_id, node_type = split(reference) or (None, None)
    provider = catalog.provider(provider_id) if provider_id else None
    return {
        "reference": reference,
        "provider_id": provider_id,
        "node_type": node_type,
        "provider_available": provider is not None,
        "node_type_available": provider is not None and node_type in provider.actions,
    }


def _plan(graph: PlannedGraph, catalog: Actions) -> Json:
    if graph.spec is None:
        return None
    nodes = []
    for node_id, task in graph.plan.items():
        found = resolution(task.node.provider, catalog)
        provider = {key: found[key] for key in ("provider_id", "node_type", "provider_available")}
        nodes.append({"id": node_id, "provider": task.node.provider, "needs": task.needs} | provider)
    return {"workflow_id": graph.spec.id, "nodes": nodes, "diagnostics": _listed(graph.diagnostics)}


def _listed(diagnostics: list[Diagnostic]) -> list[JsonObject]:
    return list(map(diagnostic_json, diagnostics))
