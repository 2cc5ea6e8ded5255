"""Finds the records that a retry must drop: those of the failure, and those of what came of the failure."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from perdure.engine import step_path
from perdure.engine.fan_out import ITEM_CANCELLED, ITEM_FAILED
from perdure.engine.notes import ErrorRaised, GraphNoted
from perdure.engine.step_path import Role
from perdure.journal import xmd
from perdure.journal.records import (
    ActionEnded,
    ActionOpening,
    ChildStarted,
    Closing,
    Intent,
    Noted,
    OfStep,
    Record,
    Resolved,
    RunChanged,
    RunClosed,
    StepDropped,
    XmdRecord,
    is_note,
)
from perdure.journal.writes import is_unknown


def failure(journal: Sequence[Record]) -> Record:
    """The record that closed the step which failed, or else the note of the error, or else the run's end."""
    close = journal[-1]
    if not (isinstance(close, RunClosed) and close.at):
        # xmd stops at once, so a step that failed is its last.
        last = journal[-2] if len(journal) > 1 else close
        return last if isinstance(last, XmdRecord) and xmd.has_failed(last) else close
    for record in reversed(journal):
        if isinstance(record, Closing) and record.step.path == close.failed_step:
            return record
    errors = (record for record in reversed(journal) if is_note(record, ErrorRaised))
    return next((record for record in errors if record.name == close.error_note), close)


def left_behind(journal: Sequence[Record], failed_at: Record) -> tuple[set[str], list[Record]]:
    """Returns the IDs of the records of what failed, and the records of what came of that."""
    close = journal[-1]
    if isinstance(close, RunClosed) and close.redo is not None:
        return _of_named_steps(journal, set(close.redo)), [close]
    return _BranchCut(journal, failed_at).find()


def _of_named_steps(journal: Sequence[Record], redo: set[str]) -> set[str]:
    """This is for a form that says which steps failed. Of a write that is in doubt, the intent stays."""
    by_owner: dict[str, list[OfStep]] = {}
    for record in journal:
        if isinstance(record, OfStep) and record.step.owner in redo:
            by_owner.setdefault(record.step.owner, []).append(record)
    left = {
        record.id for record in journal if is_note(record, GraphNoted) and record.note.report.get("ended")
    }
    for own in by_owner.values():
        last = own[-1]
        is_held = is_unknown(last) and any(
            _is_unsafe(each) for each in own if each.step.path == last.step.path
        )
        left.update(record.id for record in ([last] if is_held else own))
    return left


class _BranchCut:
    """Cuts each branch where it failed or was cancelled.

    Its ancestors are cut with it, since they could only go on because it ended. So is whatever they began
    after its last record. Other branches are inherited whole.

    The items of a fan-out do not depend on each other. Each that failed is cut at its own failure, and one
    that went on to its end is inherited whole, whenever it began and whatever errors it dealt with.
    """

    def __init__(self, journal: Sequence[Record], failed_at: Record) -> None:
        self._journal = journal
        self._failed_at = failed_at
        self._steps = [record for record in journal if isinstance(record, OfStep)]
        self._by_path: dict[str, list[OfStep]] = {}
        for record in self._steps:
            self._by_path.setdefault(record.step.path, []).append(record)
        self._paths = sorted(self._by_path)
        self._last_of_branch = {
            name: record.sequence for record in journal for name in _lineage(record.coroutine)
        }
        self._failures = {failed_at.id: failed_at}
        self._fan_outs: set[str] = set()
        """The branches of the fan-outs that the failure has come out of."""
        self._item_failed_at: dict[str, int] = {}
        """By the branch of each of their items that failed or was cancelled, from where that may show."""
        self._find_failed_items()

    def _find_failed_items(self) -> None:
        by_fan_out: dict[str, list[Record]] = {}
        for record in self._journal:
            if is_note(record, ErrorRaised) and record.name in (ITEM_FAILED, ITEM_CANCELLED):
                by_fan_out.setdefault(record.coroutine.rpartition(".")[0], []).append(record)
        failing = set(_lineage(self._failed_at.coroutine))
        for name in sorted(by_fan_out, key=len):
            if name in failing:
                self._fan_outs.add(name)
                for note in by_fan_out[name]:
                    origin = self._origin_of(note) if note.name == ITEM_FAILED else self._failed_at
                    self._failures[origin.id] = origin
                    self._item_failed_at[note.coroutine] = origin.sequence
                    failing.update(_lineage(origin.coroutine))

    def _origin_of(self, note: Record) -> Record:
        """The record at which the failure of an item began, as `failure` finds it for the run."""
        closings = (
            each for each in reversed(self._by_path.get(note.value["step"], ())) if isinstance(each, Closing)
        )
        errors = (
            each
            for each in reversed(self._journal)
            if is_note(each, ErrorRaised)
            and each.name == note.value["note"]
            and note.coroutine in _lineage(each.coroutine)
        )
        return next(closings, None) or next(errors, note)

    def _follows_failure(self, record: Record, lineage: list[str]) -> bool:
        """Whether the record comes after a failure that may bear on its branch."""
        item = next((name for parent, name in reversed([*pairwise(lineage)]) if parent in self._fan_outs), "")
        if not item:
            return record.sequence >= self._failed_at.sequence
        return item in self._item_failed_at and record.sequence >= self._item_failed_at[item]

    def find(self) -> tuple[set[str], list[Record]]:
        went_on: dict[str, int] = {}
        """By each branch that is cut, from where in the journal it may have reacted to the failure."""
        seen: set[str] = set()
        reactions: set[str] = set()
        """The branches that a cut one began from there on."""
        left: set[str] = set()
        after: list[Record] = []
        bounds: list[Record] = []
        notes: list[Record] = []
        first = min(record.sequence for record in self._failures.values())
        for record in self._journal:
            lineage = _lineage(record.coroutine)
            begun = ((parent, name) for parent, name in pairwise(lineage) if name not in seen)
            reactions.update(
                name
                for parent, name in begun
                if record.sequence > went_on.get(parent, record.sequence) and parent not in self._fan_outs
            )
            seen.update(lineage)
            if record.sequence < first:
                continue
            is_failure = record.id in self._failures
            if record.coroutine in went_on or not reactions.isdisjoint(lineage) or _is_close(record):
                after.append(record)
            elif not is_failure and _ends_a_bound(record):
                bounds.append(record)
            elif is_failure or self._ends_its_branch(record, lineage):
                ends = [*(self._last_of_branch[name] for name in lineage[1:]), record.sequence]
                for name, since in zip(lineage, ends, strict=True):
                    went_on[name] = min(since, went_on.get(name, since))
                left.update(each.id for each in self._without_result(record))
            elif isinstance(record, Noted):
                notes.append(record)
            elif not isinstance(record, OfStep | RunChanged):
                left.add(record.id)
        # A deadline or a child run is given up whenever what it bounds has ended, which may have been well.
        left.update(record.id for record in bounds if record.coroutine.rpartition(".")[0] in went_on)
        # The new run makes for itself only the notes that follow the last step that it inherits.
        gone = left | {record.id for record in after}
        last_kept = max((record.sequence for record in self._steps if record.id not in gone), default=0)
        left.update(record.id for record in notes if record.sequence > last_kept)
        return left, after

    def _ends_its_branch(self, record: Record, lineage: list[str]) -> bool:
        """Whether it is an error or a cancellation that came of the failure."""
        is_ending = is_note(record, ErrorRaised) or self._was_abandoned(record)
        return is_ending and self._follows_failure(record, lineage)

    def _was_abandoned(self, record: Record) -> bool:
        """The outcomes of a signal are recorded before any branch is cancelled for them. Outside a Workfile,
        a write that a signal cut off is held or issued again, unless its branch was then cancelled."""
        if isinstance(record, Closing) and record.abandoned:
            return True
        if not (isinstance(record, ActionEnded) and record.cause == "signal"):
            return False
        own = self._by_path[record.step.path]
        is_write = any(isinstance(each, Intent) and not each.background for each in own)
        has_terms = any(
            isinstance(each, ActionOpening | ActionEnded | ChildStarted) and each.has_terms for each in own
        )
        return is_write and not has_terms and own[-1] is record

    def _without_result(self, last: Record) -> Sequence[Record]:
        """What to leave behind of the step at which a branch is cut."""
        if is_note(last, ErrorRaised) and (path := last.value.get("step")):
            closings = [each for each in self._by_path.get(path, ()) if isinstance(each, Closing)]
            if not closings:
                return [last]
            failed = closings[-1]
            sequels = *self._recovery_holds(failed), *self._ends_of_children(failed)
            return [last, *self._without_result(failed), *sequels]
        if not isinstance(last, Closing):
            return [last]
        if last.step.role is Role.EXPIRES:
            # A gate that has expired is asked anew, and so may be corrected.
            return self._within(step_path.parent(last.step.path))
        branch = f"{last.coroutine}."
        own = [each for each in self._within(last.step.path) if f"{each.coroutine}.".startswith(branch)]
        is_daemon = any(isinstance(each, Intent) and each.background for each in own)
        if is_daemon or (is_unknown(last) and any(map(_is_unsafe, own))):
            return [last]
        if not last.abandoned:
            return own
        if isinstance(last, StepDropped):
            # A question or a sleep stays open. An action never began.
            return (
                [each for each in own if each.step.attempt == last.step.attempt]
                if last.kind == "action"
                else [last]
            )
        return own if _has_failed(last) else []

    def _within(self, path: str) -> list[OfStep]:
        """The records of a step and of all whose paths go on from its own with a dot. A slash sorts next."""
        inside = self._paths[bisect_left(self._paths, f"{path}.") : bisect_left(self._paths, f"{path}/")]
        return [record for each in (path, *inside) for record in self._by_path[each]]

    def _ends_of_children(self, failed: OfStep) -> list[OfStep]:
        """The records with which the child runs around a failed step have ended. A graph notes no error of
        its own, so these come before the first note of the failure."""
        calls = step_path.above(failed.step.path)
        paths = (step_path.join(call, role) for call in calls for role in (Role.CHILD, Role.NOTICE))
        return [
            each for path in paths for each in self._by_path.get(path, ()) if each.sequence > failed.sequence
        ]

    def _recovery_holds(self, failed: Record) -> list[OfStep]:
        """The records of asking whether to recover from a failure, which mean nothing without it."""
        lineage = _lineage(failed.coroutine)
        later = (
            each for each in self._steps if each.sequence > failed.sequence and each.coroutine in lineage
        )
        return [each for each in later if each.step.role is Role.RECOVER]


def _has_failed(closing: Closing) -> bool:
    if isinstance(closing, ActionEnded):
        has_error = isinstance(closing.value, dict) and "error" in closing.value
        return is_unknown(closing) or closing.did_no_work or bool(closing.exit_code) or has_error
    return isinstance(closing, Resolved) and closing.decision == "fail"


def _is_close(record: Record) -> bool:
    return isinstance(record, RunClosed) or (isinstance(record, XmdRecord) and record.effect == "close")


def _ends_a_bound(record: Record) -> bool:
    """Whether it closes a deadline, or the wait that stands for a child run."""
    return isinstance(record, Closing) and record.background and record.kind in ("timer", "wait")


def _is_unsafe(record: Record) -> bool:
    return isinstance(record, ActionOpening) and record.effect == "write"


def _lineage(coroutine: str) -> list[str]:
    """The names of a branch's ancestors, and then its own."""
    parts = coroutine.split(".") if coroutine.startswith("root") else [coroutine]
    return [".".join(parts[: count + 1]) for count in range(len(parts))]
