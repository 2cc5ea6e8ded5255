"""FreshForge's records of a run, as JSON. They hold no time, so any number of jobs gives the same ones."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import msgspec

from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic
from perdure.journal.graph_reports import CaseReport, GraphReport, NodeReport
from perdure.languages.common.actions import split
from perdure.languages.graph.matrix import NAMESPACE_FORM, is_namespace
from perdure.languages.options import Options

if TYPE_CHECKING:
    from perdure.languages.graph.workflow import ExpandedCase, GraphFile

Nodes = Mapping[str, tuple[NodeReport, JsonObject]]
"""Each node's report and payload, by step."""


def diagnostic_json(diagnostic: Diagnostic) -> JsonObject:
    """In FreshForge, `location` is the dotted name of a member, so the place in the file
    is called `position`.
    """
    optional = {"location": diagnostic.member, "position": msgspec.to_builtins(diagnostic.location)}
    members = {"severity": diagnostic.severity, "code": diagnostic.code, "message": diagnostic.message}
    return members | {key: value for key, value in optional.items() if value is not None}


def case_report(case: "ExpandedCase", namespace: str | None, steps: list[str], is_sound: bool) -> CaseReport:
    graph = case.graph
    # FreshForge looks no further than a bad namespace.
    found = [
        diagnostic for diagnostic in graph.diagnostics if diagnostic.code == "run.namespace.invalid"
    ] or graph.diagnostics
    return CaseReport(
        id=case.case.id if case.case else None,
        namespace=namespace,
        workflow_id=graph.spec.id if graph.spec else None,
        steps=steps,
        complete=is_sound and all(fault.severity != "error" for fault in found),
        structural=[diagnostic_json(fault) for fault in graph.structural if case.case],
        diagnostics=list(map(diagnostic_json, found)),
    )


def refusal(file: "GraphFile", options: Options) -> GraphReport:
    """Returns the report of a file that was read, but of which nothing can run."""
    report = GraphReport(plan="", ended=True, matrix=file.matrix.id if file.matrix else None)
    if file.is_matrix:
        report.diagnostics = list(map(diagnostic_json, file.diagnostics))
    for case in file.cases[: 1 if options.fail_fast else None]:
        report.cases.append(case_report(case, case.namespace or options.namespace, [], False))
    if not file.is_matrix and options.namespace is not None and not is_namespace(options.namespace):
        fault = Diagnostic("error", "run.namespace.invalid", NAMESPACE_FORM, None, "run.namespace")
        report.cases[0].diagnostics = [diagnostic_json(fault)]
    return report


def record(report: GraphReport, nodes: Nodes) -> JsonObject:
    """Returns what `run --json` prints."""
    if report.matrix is None:
        summary = run_summary(run := run_json(report.cases[0], nodes))
    else:
        summary = matrix_summary(run := matrix_json(report, nodes))
    return {"ok": run["status"] == "success", "run": run, "summary": summary}


def run_json(case: CaseReport, nodes: Nodes) -> JsonObject:
    listed = [_node_json(*nodes[step]) for step in case.steps]
    return {
        "workflow_id": case.workflow_id,
        "run_namespace": case.namespace,
        "status": _status(case.complete),
        "nodes": listed,
        "diagnostics": [
            *case.diagnostics,
            *(diagnostic for node in listed for diagnostic in node["diagnostics"]),
        ],
    }


def run_summary(run: JsonObject) -> JsonObject:
    nodes: list[JsonObject] = [
        {key: node[key] for key in ("id", "provider_id", "node_type", "status", "artifacts")}
        | _counts(node["diagnostics"])
        | {"artifact_count": len(node["artifacts"])}
        for node in run["nodes"]
    ]
    return (
        {key: run[key] for key in ("workflow_id", "run_namespace", "status")}
        | {"node_count": len(nodes), "artifact_count": sum(node["artifact_count"] for node in nodes)}
        | _outcomes(node["status"] for node in nodes)
        | _counts(run["diagnostics"])
        | {"nodes": nodes}
    )


def matrix_json(report: GraphReport, nodes: Nodes) -> JsonObject:
    cases = []
    for case in report.cases:
        run = None if case.workflow_id is None else run_json(case, nodes)
        outcome = {"run": run, "summary": run and run_summary(run), "diagnostics": case.structural}
        cases.append({"case_id": case.id, "namespace": case.namespace} | outcome)
    status = _status(bool(cases) and all(case.complete for case in report.cases))
    return {"matrix_id": report.matrix, "status": status, "cases": cases, "diagnostics": report.diagnostics}


def matrix_summary(matrix: JsonObject) -> JsonObject:
    cases = matrix["cases"]
    lists = (part["diagnostics"] for case in cases for part in (case, case["run"]) if part)
    return (
        {"matrix_id": matrix["matrix_id"], "status": matrix["status"], "case_count": len(cases)}
        | _outcomes(case["run"]["status"] if case["run"] else "failed" for case in cases)
        | _counts([*matrix["diagnostics"], *(diagnostic for listed in lists for diagnostic in listed)])
        | {"cases": [case["summary"] for case in cases if case["run"]]}
    )


def _node_json(report: NodeReport, payload: JsonObject) -> JsonObject:
    provider_id, node_type = split(report.provider) or (None, None)
    files = {name: posixpath.join(report.namespace or "", file.path) for name, file in report.files.items()}
    return {
        "id": report.id,
        "provider": report.provider,
        "provider_id": provider_id,
        "node_type": node_type,
        "status": report.status or _status(report.state in ("complete", "reused")),
        "outputs": payload.get("outputs", {}),
        "artifacts": payload.get("artifacts", {}) if report.is_foreign else files,
        "diagnostics": payload.get("diagnostics", []),
        "data": payload.get("data", {}),
    }


def _status(is_success: bool) -> str:
    return "success" if is_success else "failed"


def _outcomes(statuses: Iterable[str]) -> JsonObject:
    listed, words = list(statuses), {"succeeded": "success", "failed": "failed", "skipped": "skipped"}
    return {f"{name}_count": listed.count(word) for name, word in words.items()}


def _counts(diagnostics: list[JsonObject]) -> JsonObject:
    severities = [diagnostic.get("severity") for diagnostic in diagnostics]
    return {"diagnostic_count": len(severities)} | {
        f"{s}_count": severities.count(s) for s in ("error", "warning")
    }
