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
from perdure.journal.gates import Change, Changed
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
"""It may be renamed, so it is not known by its path."""


def in_workflow(
    earlier: Callable[[], Candidate], before: JsonObject, new: Candidate, after: JsonObject
) -> list[Change]:
    """Finds the changes to the props and the source. Giving a prop its default is no change."""
    try:
        old = earlier()
        return [*_in_props(_values(old, before), _values(new, after)), *_in_source(old, new)]
    except PerdureError as error:
        # Nothing says that it was the same.
        digest = fingerprint(msgspec.to_builtins(new.definition))
        unknown = Change("the source", None, digest, f"the earlier one cannot be read ({error.code})")
        given = ({name: plain(value) for name, value in each.items()} for each in (before, after))
        return [*_in_props(*given), unknown]


def _in_props(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[Change]:
    for name in dict.fromkeys([*before, *after]):
        yield from _of_value(f"the prop {name}", before.get(name), after.get(name))


def _in_source(old: Candidate, new: Candidate) -> Iterator[Change]:
    if old.definition == new.definition:
        return

    def by_subject(candidate: Candidate) -> Iterator[tuple[str, tuple[str, str]]]:
        for path, code in candidate.workflow.bundle_code(candidate.root, candidate.sources).items():
            yield _ENTRYPOINT if path == candidate.root else f"the file {path}", (code.digest, code.text)

    then, now = dict(by_subject(old)), dict(by_subject(new))
    for subject in dict.fromkeys([*then, *now]):
        (before, old_text), (after, new_text) = (each.get(subject, (None, "")) for each in (then, now))
        if before != after:
            yield Change(subject, before, after, _diff(old_text, new_text))


def in_pinned(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> Iterator[Change]:
    for name in filter(after.__contains__, before):
        then, now = (None if each[name] is None else plain(each[name]) for each in (before, after))
        yield from _of_value(f"${name}", then, now)


def in_locations(before: RunLocations, after: RunLocations, *, isolated: bool) -> Iterator[Change]:
    """A directory that is gone has been moved, and an artifact does not say where its run was."""
    if before.directory is None:
        return
    if not isolated and after.directory and _is_another(before.directory, after.directory):
        # A journal may be exported, and so never has the path of a run's directory.
        old, new = (fingerprint(os.path.realpath(each)) for each in (before.directory, after.directory))
        way = os.path.relpath(after.directory, before.directory)
        yield Change("the directory", old, new, f"steps now run in {way}, as seen from where they did")
    then, now = (
        each.fleet.runs_on if each.fleet and each.fleet.takes_all else None for each in (before, after)
    )
    yield from _of_value("the workers' queue", then, now)


def masked(changes: Sequence[Change], secrets: Secrets) -> list[Change]:
    """An earlier source or prop may hold in clear what has since been declared a secret."""
    texts = ((each.subject, each.before, each.after, each.diff) for each in changes)
    return [Change(subject, *(text and secrets.mask(text) for text in rest)) for subject, *rest in texts]


def record(changes: Sequence[Change], by: Decider, answered: Sequence[str] = ()) -> str:
    return codec.encode(RunChanged(at=by.at, by=by), Payload(Changed(tuple(changes), tuple(answered))))


def note_on_resume(
    run: OpenRun, pinned: Mapping[str, str | None], before: RunLocations, after: RunLocations, by: Decider
) -> None:
    """For a run that goes on with other `pinned` values or elsewhere. The caller commits."""
    progress = run.progress
    if not progress.gates.has_any:
        return
    isolated = bool(progress.settings and progress.settings.isolated)
    if not (found := [*in_pinned(progress.pinned, pinned), *in_locations(before, after, isolated=isolated)]):
        return
    texts = []
    if isinstance(asking := progress.gates.asking, WaitOpened):
        # It does not show these changes, so it is asked anew.
        texts.append(codec.encode(records.dropped(asking, by.at)))
    answered = [
        name
        for name, request in progress.waits.items()
        if (answer := run.database.pending_answer(name)) is not UNSET
        and not (gates.is_confirmation(request) or gates.is_declined(request, answer))
    ]
    for text in (*texts, record(found, by, answered)):
        progress.add(codec.decode(0, run.writer.append(text), text, run.database.root))


def _values(candidate: Candidate, props: JsonObject) -> dict[str, str]:
    return {
        name: workfile_json.encode(value) for name, value in candidate.workflow.checked_props(props).items()
    }


def _is_another(old: Path, new: Path) -> bool:
    try:
        return not os.path.samefile(old, new)
    except OSError:
        return False


def _of_value(subject: str, before: str | None, after: str | None) -> Iterator[Change]:
    if before == after:
        return
    if max(len(before or ""), len(after or "")) <= _VALUE_CHARACTERS:
        yield Change(subject, before, after)
        return
    then, now = (
        each if len(each or "") <= _VALUE_CHARACTERS else fingerprint(each) for each in (before, after)
    )
    texts = (
        msgspec.json.format(each, indent=1).replace("\\n", "\n") if each else "" for each in (before, after)
    )
    yield Change(subject, then, now, _diff(*texts))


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
    """How many lines the two have in common at their start."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))
