"""What `list` prints for people."""

import time
from collections import Counter

from perdure.cli.output.console import table
from perdure.cli.output.step_words import age, columns
from perdure.errors import shortened
from perdure.journal.timestamps import seconds_of
from perdure.lazy_regex import lazily
from perdure.runs.run_list import RunTable

_DIGEST = lazily(r"\b([0-9a-f]{12})[0-9a-f]{28,}")
_GENERATED = lazily(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NAME, _STEP = 2, 3
_LEAST_WIDTH = 12


def show_runs(found: RunTable) -> None:
    now = time.time()
    header = ["RUN", "STATE", "NAME", "STEP", "AGE", *_file_column(found)]
    rows = [
        [
            row.run_id,
            row.state,
            row.name or row.workflow,
            row.step or "",
            age(now - seconds_of(row.started_at)),
            found.labels[row.workflow, row.folder],
        ][: len(header)]
        for row in found.rows
    ]
    if width := columns():
        _fit(header, rows, width - 1)
    table(header, rows)


def show_runs_in_detail(found: RunTable) -> None:
    header = ["RUN", "STATUS", "STATE", "UPDATED", "DEFINITION", "WORKSPACE", *_file_column(found)]
    rows = (
        (
            row.run_id,
            row.status,
            row.state,
            row.updated_at,
            _DIGEST.sub(r"\1", row.definition),
            row.root[:12],
            found.labels[row.workflow, row.folder],
        )
        for row in found.rows
    )
    table(header, rows)


def _file_column(found: RunTable) -> list[str]:
    """A file's path is shown only where two folders have a workflow of one name."""
    return ["FILE"] if any(label != file for (file, _), label in found.labels.items()) else []


def _fit(header: list[str], rows: list[list[str]], room: int) -> None:
    """Narrows a table that is too wide: first its generated IDs, of which commands take the beginning, and
    then its names and steps. An ID that somebody chose stays whole."""

    def widths() -> list[int]:
        return [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    room -= 2 * (len(header) - 1)
    if sum(widths()) <= room:
        return
    beginnings = Counter(row[0][:8] for row in rows)
    for row in rows:
        if _GENERATED.fullmatch(row[0]) and beginnings[row[0][:8]] == 1:
            row[0] = row[0][:8]
    wanted = widths()
    while sum(wanted) > room and wanted[widest := max(_NAME, _STEP, key=wanted.__getitem__)] > _LEAST_WIDTH:
        wanted[widest] -= 1
    for row in rows:
        row[_NAME], row[_STEP] = shortened(row[_NAME], wanted[_NAME]), shortened(row[_STEP], wanted[_STEP])
