"""What `validate`, `inspect`, `plan`, `providers` and `matrix` do for graphs and matrices."""

from collections.abc import Iterator
from pathlib import Path

import click

from perdure.cli.output.console import console, counted, diagnostic_line, table, verdict
from perdure.connectors.catalog import Catalog
from perdure.errors import WorkflowCandidateError
from perdure.languages.graph import drawing, freshforge_descriptions, freshforge_records
from perdure.languages.graph.graphs import PlannedGraph, has_errors
from perdure.languages.graph.placeholders import text_of
from perdure.languages.graph.workflow import GraphFile
from perdure.runs.build import graph_files
from perdure.runs.validate import refuse_credentials


def validate(path: Path, as_json: bool, guessing: bool | None) -> int:
    file = _checked(path, guessing)
    if as_json:
        console.report(freshforge_descriptions.validation(file, str(path)))
    else:
        console.out(verdict(file.all_diagnostics + file.remarks))
    return has_errors(file.all_diagnostics)


def inspect(path: Path, as_json: bool, guessing: bool | None) -> int:
    file = _checked(path, guessing)
    report = freshforge_descriptions.inspection(file, str(path))
    if as_json:
        console.report(report)
    else:
        if file.matrix:
            console.out(f"matrix: {file.matrix.id}, {counted(len(file.cases), 'case')}")
        elif file.graph and file.graph.spec:
            console.out(f"workflow: {file.graph.spec.id}, {counted(len(report['providers']), 'node')}")
        rows = [
            (row["node_id"], row["reference"], "yes" if row["node_type_available"] else "no")
            for row in report["providers"]
        ]
        if rows:
            table(("NODE", "PROVIDER", "AVAILABLE"), rows)
        console.out(verdict(file.all_diagnostics + file.remarks))
    return not report["ok"]


def plan(path: Path, as_json: bool, form: str | None, guessing: bool | None, as_matrix: bool = False) -> int:
    if as_json and form:
        raise click.UsageError("Give either --json or --format.")
    file = _checked(path, guessing, as_matrix)
    is_broken = has_errors(file.all_diagnostics)
    if as_json:
        console.report(freshforge_descriptions.planning(file))
        return is_broken
    for diagnostic in file.all_diagnostics + file.remarks:
        console.say(diagnostic_line(diagnostic))
    if not is_broken:
        draw = {"mermaid": drawing.mermaid, "dot": drawing.dot, None: _listed}[form]
        console.out("\n".join(draw(file)))
    return is_broken


def expand(path: Path, as_json: bool, guessing: bool | None) -> int:
    file = _checked(path, guessing, as_matrix=True)
    found = freshforge_descriptions.structural(file)
    if as_json:
        console.report(freshforge_descriptions.expansion(file, str(path)))
        return has_errors(found)
    rows = [
        (
            case.case.id,
            case.namespace or "",
            ", ".join(f"{name}={text_of(value)}" for name, value in case.case.variables.items()),
        )
        for case in file.cases
        if case.case
    ]
    if rows:
        table(("CASE", "NAMESPACE", "VARIABLES"), rows)
    for diagnostic in found + file.remarks:
        console.say(diagnostic_line(diagnostic))
    return has_errors(found)


def providers(as_json: bool) -> int:
    catalog = Catalog()
    listed, faults = [provider.metadata for provider in catalog.providers()], list(catalog.faults())
    if as_json:
        diagnostics = list(map(freshforge_records.diagnostic_json, faults))
        console.report({"ok": not has_errors(faults), "providers": listed, "diagnostics": diagnostics})
    else:
        rows = [
            (f"{provider['id']}.{kind['id']}", provider["version"], kind.get("description") or "")
            for provider in listed
            for kind in provider["node_types"]
        ]
        table(("ACTION", "VERSION", "DESCRIPTION"), rows)
        for fault in faults:
            console.say(diagnostic_line(fault))
    return has_errors(faults)


def _checked(path: Path, guessing: bool | None, as_matrix: bool = False) -> GraphFile:
    loaded = graph_files.load(path, as_matrix=as_matrix)
    try:
        if loaded.candidate:
            refuse_credentials(loaded.candidate, str(path), guessing=guessing is not False)
    except WorkflowCandidateError as error:
        # A report repeats the file's values, so only this diagnostic may be shown.
        return graph_files.unread(path, error.diagnostic, as_matrix=as_matrix).file
    return loaded.file


def _listed(file: GraphFile) -> Iterator[str]:
    for case in file.cases:
        if case.case:
            yield f"{case.case.id}  (namespace {case.namespace})"
        yield from (f"  {line}" if case.case else line for line in _steps(case.graph))


def _steps(graph: PlannedGraph) -> Iterator[str]:
    for number, (node_id, task) in enumerate(graph.plan.items(), 1):
        needs = f"  (needs {', '.join(dict.fromkeys(task.needs))})" if task.needs else ""
        yield f"{number}. {node_id}  {task.node.provider}{needs}"
