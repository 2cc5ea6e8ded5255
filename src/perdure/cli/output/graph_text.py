"""What became of a graph's nodes, for people."""

import collections
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from perdure.cli.output.console import console, counted
from perdure.definition.canonical_json import JsonObject
from perdure.errors import some_of
from perdure.journal.graph_nodes import GraphNotes
from perdure.languages.graph.build_section import MANIFEST
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store

_LISTED = 30
"""If a graph has more nodes than this, those that went well are only counted."""


def stored_notes(store: Store, run_id: str) -> GraphNotes:
    with open_run(store.files(run_id), run_id) as database:
        return GraphNotes(database.events(), with_outputs=True)


def say_run(notes: GraphNotes) -> None:
    if not (notes.report and notes.report.ended):
        return
    nodes = [report for report, _ in notes.nodes.values()]
    states = ("skipped" if node.step in notes.skipped else node.status or node.state for node in nodes)
    lines = list(_listing((node.step, state, node.reason) for node, state in zip(nodes, states, strict=True)))
    for report, payload in notes.nodes.values():
        warnings = (found for found in payload.get("diagnostics", ()) if found.get("severity") == "warning")
        lines += (f"warning: {report.step}: {warning['message']}" for warning in warnings)
    if notes.report.matrix is not None:
        failed = [str(case.id) for case in notes.report.cases if not case.complete]
        total = counted(len(notes.report.cases), "case")
        lines.append(
            f"{total}, " + (f"{len(failed):,} failed: {some_of(failed)}" if failed else "all complete")
        )
    console.say("\n".join(lines))
    warn_of_extras(notes)


def warn_of_extras(notes: GraphNotes) -> None:
    """A record is that of a serial run, so it leaves out what ran beside a node that failed."""
    serial = {step for case in notes.report.cases for step in case.steps} if notes.report else set()
    ran = (step for step, (report, _) in notes.nodes.items() if report.state in ("complete", "failed"))
    if extras := [step for step in ran if step not in serial]:
        console.say(
            f"warning: these ran in parallel with a failure, and are not in the record: {some_of(extras)}"
        )


def build(manifest: JsonObject, directory: Path | None) -> Iterator[str]:
    """`directory` is where the manifest was written, if it was."""
    steps, is_planned = manifest["steps"], manifest["state"] == "planned"
    yield from _listing(
        (step["step_id"], "planned" if is_planned else step["state"], step.get("skip_reason"))
        for step in steps
    )
    for diagnostic in manifest["diagnostics"]:
        severity, step, message = diagnostic["severity"], diagnostic.get("step_id"), diagnostic["message"]
        # The file's own warnings were printed when the run began, and a command's errors as they came.
        if severity in ("info", "cancelled") or (severity == "warning" and not step):
            continue
        if diagnostic["code"] == "shell.exit" and "may have taken effect" not in message:
            message = message.partition(": ")[0]
        where = f"{step}: " if step else ""
        yield f"{'warning' if severity == 'warning' else 'error'}: {where}{message} [{diagnostic['code']}]"
    if directory is not None:
        shown = _nearby(directory)
        outputs = manifest["artifact_manifest"]["outputs"]
        yield from (f"published: {shown / locator.partition(':')[2]}" for locator in outputs)
        yield f"manifest: {shown / MANIFEST} ({manifest['state']})"


def _listing(nodes: Iterable[tuple[str, str, str | None]]) -> Iterator[str]:
    rows = list(nodes)
    remarkable = [row for row in rows if len(rows) <= _LISTED or row[1] in ("failed", "cancelled")]
    for step, state, reason in remarkable:
        yield f"  {state:<9} {step}" + (f" ({reason})" if reason else "")
    states = collections.Counter(state for _, state, _ in rows)
    yield f"{counted(len(rows), 'step')}: " + ", ".join(f"{n:,} {state}" for state, n in states.items())


def _nearby(directory: Path) -> Path:
    near = os.path.relpath(directory)
    return directory if near.startswith("..") else Path(near)
