"""Finds and records how a fork or a resume changes what the run's earlier answers covered."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import UNSET

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject, fingerprint, plain
from perdure.errors import PerdureError
from perdure.execution.locations import RunLocations
from perdure.journal import codec, gates, records
from perdure.journal.gates import GateChange, GateChanges
from perdure.journal.models import Decider
from perdure.journal.records import Payload, RunChanged, WaitOpened
from perdure.runs.load import Candidate
from perdure.runs.open_run import OpenRun
from perdure.secrets.masking import Secrets

_VALUE_CHARACTERS = 200
"""A longer value is shown as a diff."""
_SHOWN_LINES = 400
_COMPARED_LINES = 2_000
"""difflib may take quadratic time, so a longer changed stretch is shown as replaced whole."""
_ENTRYPOINT = "the workflow's file"
"""The subject of a change to the main file. That may be renamed, so its path cannot be the subject."""


def in_workflow(
    earlier: Callable[[], Candidate], before: JsonObject, new: Candidate, after: JsonObject
) -> list[GateChange]:
    """Finds the changes to the props and the source. Giving a prop its default is no change."""
    try:
        old = earlier()
        return [*_in_props(_values(old, before), _values(new, after)), *_in_source(old, new)]
    except PerdureError as error:
        # The earlier source cannot be read, so it has to count as changed.
        digest = fingerprint(msgspec.to_builtins(new.definition))
        unknown = GateChange("the source", None, digest, f"the earlier one cannot be read ({error.code})")
        texts = ({name: plain(value) for name, value in props.items()} for props in (before, after))
        return [*_in_props(*texts), unknown]


def _in_props(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[GateChange]:
    for name in dict.fromkeys([*before, *after]):
        yield from _in_value(f"the prop {name}", before.get(name), after.get(name))


def _in_source(old: Candidate, new: Candidate) -> Iterator[GateChange]:
    if old.definition == new.definition:
        return

    def by_subject(candidate: Candidate) -> Iterator[tuple[str, tuple[str, str]]]:
        for path, code in candidate.workflow.bundle_code(candidate.root, candidate.sources).items():
            yield _ENTRYPOINT if path == candidate.root else f"the file {path}", (code.digest, code.text)

    old_files, new_files = dict(by_subject(old)), dict(by_subject(new))
    for subject in dict.fromkeys([*old_files, *new_files]):
        (before, old_text), (after, new_text) = (
            files.get(subject, (None, "")) for files in (old_files, new_files)
        )
        if before != after:
            yield GateChange(subject, before, after, _diff(old_text, new_text))


def in_pinned(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> Iterator[GateChange]:
    """Finds the changes to the pinned environment variables."""
    for name in filter(after.__contains__, before):
        old, new = (None if values[name] is None else plain(values[name]) for values in (before, after))
        yield from _in_value(f"${name}", old, new)


def in_locations(before: RunLocations, after: RunLocations, *, isolated: bool) -> Iterator[GateChange]:
    """Finds whether steps now run in another directory, or on other workers.

    A directory that is gone counts as moved, which is no change. An artifact does not say where its run was.
    """
    if before.directory is None:
        return
    if not isolated and after.directory and _is_other_directory(before.directory, after.directory):
        # A journal may be exported, and so never has the path of a run's directory.
        old, new = (fingerprint(os.path.realpath(path)) for path in (before.directory, after.directory))
        relative = os.path.relpath(after.directory, before.directory)
        yield GateChange(
            "the directory", old, new, f"steps now run in {relative}, as seen from where they did"
        )
    old_queue, new_queue = (
        where.fleet.runs_on if where.fleet and where.fleet.takes_all else None for where in (before, after)
    )
    yield from _in_value("the workers' queue", old_queue, new_queue)


def masked(changes: Sequence[GateChange], secrets: Secrets) -> list[GateChange]:
    """Masks the changes, since an earlier source or prop may hold what has since been declared a secret."""
    texts = ((change.subject, change.before, change.after, change.diff) for change in changes)
    return [GateChange(subject, *(text and secrets.mask(text) for text in rest)) for subject, *rest in texts]


def record(changes: Sequence[GateChange], by: Decider, answered: Sequence[str] = ()) -> str:
    """Returns the encoded record of these changes."""
    return codec.encode(RunChanged(at=by.at, by=by), Payload(GateChanges(tuple(changes), tuple(answered))))


def note_on_resume(
    run: OpenRun, pinned: Mapping[str, str | None], before: RunLocations, after: RunLocations, by: Decider
) -> None:
    """Records the changes of a run that resumes with other pinned values, or elsewhere.

    The caller commits.
    """
    progress = run.progress
    if not progress.gates.has_any:
        return
    isolated = bool(progress.settings and progress.settings.isolated)
    changes = [*in_pinned(progress.pinned, pinned), *in_locations(before, after, isolated=isolated)]
    if not changes:
        return
    texts = []
    if isinstance(asking := progress.gates.asking, WaitOpened):
        # The open request for a confirmation does not show these changes, so it is dropped and asked anew.
        texts.append(codec.encode(records.dropped(asking, by.at)))
    answered = [
        name
        for name, request in progress.waits.items()
        if (answer := run.database.pending_answer(name)) is not UNSET
        and not (gates.is_confirmation(request) or gates.is_declined(request, answer))
    ]
    for text in (*texts, record(changes, by, answered)):
        progress.add(codec.decode(0, run.writer.append(text), text, run.database.root))


def _values(candidate: Candidate, props: JsonObject) -> dict[str, str]:
    return {
        name: workfile_json.encode(value) for name, value in candidate.workflow.checked_props(props).items()
    }


def _is_other_directory(old: Path, new: Path) -> bool:
    try:
        return not os.path.samefile(old, new)
    except OSError:
        return False


def _in_value(subject: str, before: str | None, after: str | None) -> Iterator[GateChange]:
    if before == after:
        return
    if max(len(before or ""), len(after or "")) <= _VALUE_CHARACTERS:
        yield GateChange(subject, before, after)
        return
    old, new = (
        text if len(text or "") <= _VALUE_CHARACTERS else fingerprint(text) for text in (before, after)
    )
    texts = (
        msgspec.json.format(text, indent=1).replace("\\n", "\n") if text else "" for text in (before, after)
    )
    yield GateChange(subject, old, new, _diff(*texts))


def _diff(before: str, after: str) -> str:
    import difflib

    old, new = (text.split("\n") if text else [] for text in (before, after))
    start = max(_same_lines(old, new) - 2, 0)
    old, new = old[start:], new[start:]
    if end := max(_same_lines(old[::-1], new[::-1]) - 2, 0):
        old, new = old[:-end], new[:-end]
    if len(old) + len(new) > _COMPARED_LINES:
        lines = [*(f"+{line}" for line in new), *(f"-{line}" for line in old)]
    else:
        unified = list(difflib.unified_diff(old, new, n=2, lineterm=""))[3:]
        lines = ["…" if line.startswith("@@") else line for line in unified]
    if len(lines) > _SHOWN_LINES:
        lines[_SHOWN_LINES:] = [f"(and {len(lines) - _SHOWN_LINES:,} more lines)"]
    return "\n".join(lines) or "(it is empty)"


def _same_lines(old: list[str], new: list[str]) -> int:
    """Counts the lines that the two have in common at their start."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))
