"""What a run has produced: its result, the files of its Workspace, and a graph's artifacts."""

from collections.abc import Iterator
from itertools import islice

from perdure.evidence import step_entries
from perdure.journal.models import Row
from perdure.store.workspace.contents import Contents
from perdure.web.views.context import Reading
from perdure.web.views.text import Named, decoded, name

FILES = 300


class File(Row, frozen=True, kw_only=True):
    path: str
    size: int | None = None
    sha256: str | None = None
    absent: str | None = None
    """withheld or removed"""


class Artifact(Row, frozen=True, kw_only=True):
    path: str
    size: int
    sha256: str
    step: str
    validation: str
    role: str | None = None
    """That of a build's target."""
    published: bool = False
    fault: str | None = None
    """Why a target was not published."""


class Products(Row, frozen=True, kw_only=True):
    result: Named | None = None
    artifacts: list[Artifact]
    omitted_artifacts: int = 0
    files: list[File]
    omitted_files: int = 0


def products(reading: Reading) -> Products:
    artifacts = sorted(_artifacts(reading), key=lambda each: each.role is None)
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
    slot, text = reading.record.outputs, reading.run.progress.closing_value().get("output")
    if slot is None or (slot.value is not None and decoded(slot) == text):
        return None
    return reading.wording.named(slot)


def _artifacts(reading: Reading) -> Iterator[Artifact]:
    """A target is as it was published, which is after hygiene."""
    report, roles = reading.notes.report, dict[tuple[str, str], list[str]]()
    targets = report.targets if report else {}
    for each, told in targets.items():
        roles.setdefault((told.step, told.artifact), []).append(each)
    for node, _ in reading.notes.nodes.values():
        for key, made in node.files.items():
            for role in roles.get((node.step, key)) or [""]:
                target = targets.get(role)
                file = target.screened.file if target and target.screened else made
                yield Artifact(
                    path=reading.wording.line(made.path, 300),
                    size=file.size,
                    sha256=file.digest,
                    step=name(node.step),
                    validation=file.validation,
                    role=name(role) or None,
                    published=bool(target and target.published),
                    fault=reading.wording.brief(target.fault.message) if target and target.fault else None,
                )


def _files(reading: Reading) -> tuple[list[File], int]:
    """The first of them, and how many there are."""
    database, progress = reading.database, reading.run.progress
    tree = Contents(database.connection).tree(database.root, progress.changes)
    absent = dict.fromkeys(sorted(progress.withheld), "withheld")
    absent |= dict.fromkeys(sorted(progress.removed_files), "removed")
    files = [
        File(path=name(each["role"]), size=each["size_bytes"], sha256=each["digest"]["value"])
        for each in islice(step_entries.files(database, progress, (), {}), FILES)
    ]
    files += (File(path=name(path[1:]), absent=why) for path, why in islice(absent.items(), FILES))
    return files, sum(bool(each.manifest) for each in tree.values()) + len(absent)
