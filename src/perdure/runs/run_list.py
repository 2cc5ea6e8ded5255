"""`list`: the runs of a store or of one workflow, from the index or from the runs' own files."""

from typing import TYPE_CHECKING

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.errors import PerdureError
from perdure.runs import run_index
from perdure.runs.workflow_files import Selection, folder_of, labels
from perdure.store.sqlite.paths import Store

if TYPE_CHECKING:
    from perdure.runs.children import FoundRun
    from perdure.runs.status import RunStatus
    from perdure.runs.summaries import Summary


class RunRow(Struct, frozen=True):
    """All members but `details` are columns of the index."""

    run_id: str
    status: str
    state: str
    updated_at: str
    definition: str
    root: str
    workflow: str
    folder: str | None
    name: str | None
    step: str | None
    started_at: str
    details: JsonObject | None = None
    """What `status --json` prints, if it was asked for."""


class RunTable(Struct, frozen=True):
    rows: list[RunRow]
    labels: dict[tuple[str, str | None], str]
    """For a row's `workflow` and `folder`, the file's name, or its path if that name is ambiguous."""
    damaged: dict[str, str]
    """For each file of the store that cannot be read, the reason."""


class Listed(Struct, frozen=True):
    """A run or a child run that has been opened."""

    run: "RunStatus | FoundRun"
    status: str
    summary: "Summary"


def from_index(
    store: Store, status: str | None, workflow: str | None, name: str | None, *, with_details: bool
) -> RunTable:
    query, columns = run_index.Query(workflow=workflow, name=name), RunRow.__struct_fields__[:-1]
    found, damaged = run_index.ask(store, lambda index: (index.columns(columns, query), index.damaged()))
    rows = _with_status([RunRow(*row) for row in found], status)
    if not with_details:
        return _table(store, rows, damaged)
    opened = from_files(store, status, workflow, name, with_details=True, among=[row.run_id for row in rows])
    return RunTable(opened.rows, opened.labels, damaged | opened.damaged)


def from_files(
    store: Store,
    status: str | None,
    workflow: str | None,
    name: str | None,
    *,
    with_details: bool,
    with_children: bool = False,
    among: list[str] | None = None,
) -> RunTable:
    found, errors = listing(store, workflow, name, with_children=with_children, among=among)
    rows = _with_status([_row(listed, with_details) for listed in found], status)
    return _table(store, rows, {file: f"{error.code}: {error}" for file, error in errors.items()})


def listing(
    store: Store,
    workflow: str | None = None,
    name: str | None = None,
    *,
    with_children: bool = False,
    among: list[str] | None = None,
) -> tuple[list[Listed], dict[str, PerdureError]]:
    """Opens the runs, newest first and with children after their root. Also returns the damaged files."""
    from perdure.runs.children import FoundRun
    from perdure.runs.status import all_runs
    from perdure.runs.summaries import summary

    roots, damaged = all_runs(store, among)
    selection = None if workflow is None else Selection(store, workflow)
    found = []
    for root in roots:
        family = [Listed(root, root.record.status, summary(root))]
        for child in root.children if with_children else ():
            family.append(Listed(FoundRun(root, child), child.status, summary(root, child.step)))
        if selection:
            folder = folder_of(root, family[0].summary.workflow)
            family = [listed for listed in family if selection.includes(listed.summary.workflow, folder)]
        found += [listed for listed in family if name in (None, listed.summary.name)]
    return found, damaged


def _row(listed: Listed, with_details: bool) -> RunRow:
    from perdure.runs.children import FoundRun
    from perdure.runs.current_step import current_step

    run, summary = listed.run, listed.summary
    if isinstance(run, FoundRun):
        updated_at = summary.ended_at or run.root.record.updated_at
        definition, root, folder = summary.workflow, "", None
        step = current_step(run.root, run.child.step)
    else:
        updated_at = run.record.updated_at
        definition, root, folder = str(run.record.definition), run.root, folder_of(run, summary.workflow)
        step = current_step(run)
    details = run.to_json() if with_details else None
    return RunRow(
        summary.run_id,
        listed.status,
        run.state,
        updated_at,
        definition,
        root,
        summary.workflow,
        folder,
        summary.name,
        step,
        summary.started_at,
        details,
    )


def _with_status(rows: list[RunRow], status: str | None) -> list[RunRow]:
    return [row for row in rows if status in (None, row.status, row.state)]


def _table(store: Store, rows: list[RunRow], damaged: dict[str, str]) -> RunTable:
    return RunTable(rows, labels(store, {(row.workflow, row.folder) for row in rows}), damaged)
