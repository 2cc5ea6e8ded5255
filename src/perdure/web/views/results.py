"""What a run has produced: its result, the files of its Workspace, and a graph's artifacts."""

from collections.abc import Iterator
from itertools import islice

from perdure.evidence import step_entries
from perdure.journal.models import Row
from perdure.web.views import text
from perdure.web.views.context import Reading
from perdure.web.views.text import Named, decoded, name

FILES = 300


class ShownFile(Row, frozen=True, kw_only=True):
    path: str
    size: int | None = None
    sha256: str | None = None
    absent: str | None = None
    """withheld or removed"""


class ShownArtifact(Row, frozen=True, kw_only=True):
    path: str
    size: int
    sha256: str
    step: str
    validation: str
    role: str | None = None
    """Its role, if it is a build's target."""
    published: bool = False
    fault: str | None = None
    """Why a target was not published."""


class Products(Row, frozen=True, kw_only=True):
    result: Named | None = None
    artifacts: list[ShownArtifact]
    omitted_artifacts: int = 0
    files: list[ShownFile]
    omitted_files: int = 0


def products(reading: Reading) -> Products:
    artifacts = sorted(_artifacts(reading), key=lambda artifact: artifact.role is None)
    files, count = _files(reading)
    return Products(
        result=_result(reading),
        artifacts=artifacts[:FILES],
        omitted_artifacts=len(artifacts[FILES:]),
        files=files,
        omitted_files=count - len(files),
    )


def _result(reading: Reading) -> Named | None:
    """A runbook that returns nothing has its text for a value, which is its output."""
    slot, close = reading.overview.outputs, reading.run.progress.close
    if slot is None or close is None or (slot.value is not None and decoded(slot) == close.payload.output):
        return None
    return text.named(slot)


def _artifacts(reading: Reading) -> Iterator[ShownArtifact]:
    """A target is as it was published, which is after hygiene."""
    report, roles = reading.fold.graph.report, dict[tuple[str, str], list[str]]()
    targets = report.targets if report else {}
    for role, wanted in targets.items():
        roles.setdefault((wanted.step, wanted.artifact), []).append(role)
    for node, _ in reading.fold.graph.nodes.values():
        for key, made in node.files.items():
            for role in roles.get((node.step, key)) or [""]:
                target = targets.get(role)
                file = target.screened.file if target and target.screened else made
                yield ShownArtifact(
                    path=text.line(made.path, 300),
                    size=file.size,
                    sha256=file.digest,
                    step=name(node.step),
                    validation=file.validation,
                    role=name(role) or None,
                    published=bool(target and target.published),
                    fault=text.brief(target.fault.message) if target and target.fault else None,
                )


def _files(reading: Reading) -> tuple[list[ShownFile], int]:
    """Return the first of the Workspace's files, and how many there are."""
    database, progress = reading.database, reading.run.progress

    def retained() -> tuple[list[ShownFile], int]:
        entries = step_entries.workspace_files(database, reading.fold)
        hashed = (step_entries.hashed(database, entry) for entry in entries[:FILES])
        return [ShownFile(path=name(file.path), size=file.size, sha256=file.digest) for file in hashed], len(
            entries
        )

    files, count = reading.inspection.kept.remember(
        "files", (database.root, reading.fold.last_change), retained
    )
    absent = dict.fromkeys(sorted(progress.withheld), "withheld")
    absent |= dict.fromkeys(sorted(progress.removed_files), "removed")
    missing = (ShownFile(path=name(path[1:]), absent=why) for path, why in islice(absent.items(), FILES))
    return [*files, *missing], count + len(absent)
