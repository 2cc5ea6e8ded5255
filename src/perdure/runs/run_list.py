"""The runs of a store, or of one workflow, each opened and checked."""

from msgspec import Struct

from perdure.errors import PerdureError
from perdure.runs.children import Found
from perdure.runs.status import RunStatus, all_runs
from perdure.runs.summaries import Summary, summary
from perdure.runs.workflow_files import Selection, folder_of
from perdure.store.sqlite.paths import Store


class Listed(Struct, frozen=True):
    run: RunStatus | Found
    status: str
    summary: Summary


def listing(
    store: Store,
    workflow: str | None = None,
    name: str | None = None,
    *,
    with_children: bool = False,
    among: list[str] | None = None,
) -> tuple[list[Listed], dict[str, PerdureError]]:
    """Newest first, with children after their root. Also gives what is wrong with any damaged file."""
    roots, damaged = all_runs(store, among)
    found = []
    for root in roots:
        found.append(Listed(root, root.record.status, summary(root)))
        for child in root.children if with_children else ():
            found.append(Listed(Found(root, child), child.status, summary(root, child.step)))
    selection = None if workflow is None else Selection(store, workflow)
    return [e for e in found if _is_of(e, selection) and name in (None, e.summary.name)], damaged


def _is_of(listed: Listed, selection: Selection | None) -> bool:
    run, workflow = listed.run, listed.summary.workflow
    root = run.root if isinstance(run, Found) else run
    return selection is None or selection.includes(workflow, folder_of(root, summary(root).workflow))
