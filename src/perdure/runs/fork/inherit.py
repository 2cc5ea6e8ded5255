"""Decides which of a run's records a fork or a retry inherits."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from perdure.engine import step_path
from perdure.engine.approval import is_approval
from perdure.engine.notes import StepEnded
from perdure.engine.requests import StepId
from perdure.engine.step_path import Role
from perdure.errors import WorkflowRequestError, shortened
from perdure.journal import gates, records, writes, xmd
from perdure.journal.file_changes import Change
from perdure.journal.history import blocker
from perdure.journal.records import (
    ActionEnded,
    Answered,
    Closing,
    Intent,
    OfStep,
    Opening,
    Record,
    RunClosed,
    TimerStarted,
    WithResult,
    XmdRecord,
    is_note,
    with_endings,
)
from perdure.journal.state import Progress
from perdure.runs.fork import failure_cut

_NEVER_INHERITED = (
    records.RunBound,
    records.RunSettings,
    records.CancelRequested,
    records.CleanupSkipped,
    records.DriftAccepted,
)
_LISTED = 20
_WHOLE_NAME = 39
"""A longer name may be only the beginning of a command."""


class Inheritance(Struct, frozen=True, kw_only=True, dict=True):
    """The plan of a new run: what it takes from its source, and what it leaves."""

    events: list[Record]
    checkpoint: Record
    root: str
    changes: list[Change]
    """With `root`, the files that the new run begins with."""
    repeats: list[Record]
    """The writes that the source made and the new run does not inherit, without the one that failed."""
    failed: list[Record] = []
    """The intents of the steps that failed."""
    clean_up: list[Record] = []
    """The writes that came of a failure or a cancellation in the source, and are not inherited."""
    in_doubt: list[Record] = []
    """Those of `repeats` that are unsafe and have no known outcome."""
    has_failed_step: bool = True
    undecided_changes: list[Change] = []
    """What steps that were cut off had done to the files."""
    shared_paths: set[str] = set()
    """The files that changed while an inherited step and a failed one were both running."""
    superseded: list[str] = []
    """The IDs of the events of steps that a recovery took back, where their requests need not be the same."""
    keys: dict[str, str] = {}
    """By path, the idempotency keys that steps keep, besides those that are unsettled."""
    notes: int | None = None
    """How many of the program's notes are among `events`, if that is fewer than it makes on the way."""

    @cached_property
    def progress(self) -> Progress:
        """Where the new run stands before it has done anything."""
        return Progress(self.events)

    @property
    def has_writes(self) -> bool:
        return any(map(_is_write, self.events))

    @cached_property
    def last_work(self) -> Record | None:
        """The last inherited write that does more than make or remove a temporary folder."""
        inherited = filter(_is_write, reversed(self.events))
        return next((write for write in inherited if not temporary_folder(write)), None)

    @property
    def undone_by(self) -> list[Record]:
        """Those of `clean_up` that may have undone inherited work."""
        if not self.clean_up or (work := self.last_work) is None:
            return []
        made = _temporary_folders(self.events)

        def undoes(write: Record) -> bool:
            if (path := temporary_folder(write)) is None:
                return True
            return path in made and work.sequence > made[path].sequence

        return list(filter(undoes, self.clean_up))

    @property
    def unsettled(self) -> list[Opening]:
        """The intents and holds of the steps that began and have no known outcome."""
        steps = {*self.progress.intents, *(doubt.step for doubt in self.progress.doubts.values())}
        return [record for record in self.events if isinstance(record, Opening) and record.step in steps]

    @property
    def open_keys(self) -> dict[str, str]:
        intents = (record for record in self.unsettled if isinstance(record, Intent))
        return {intent.step.path: intent.idempotency_key for intent in intents if intent.idempotency_key}


def up_to(journal: Sequence[Record], wanted: str | None) -> Inheritance:
    """`wanted` is an event's ID or its beginning, or a step's path. None is the last event."""
    if wanted is None:
        checkpoint = next((record for record in reversed(journal) if not isinstance(record, RunClosed)), None)
    else:
        checkpoint = _find(journal, wanted)
    if checkpoint is None or isinstance(checkpoint, RunClosed):
        raise WorkflowRequestError("a run cannot be forked at its end; choose an event before that")
    prefix = [record for record in journal if record.sequence <= checkpoint.sequence]
    return Inheritance(
        events=_inheritable(prefix),
        checkpoint=checkpoint,
        root=checkpoint.root,
        changes=_changes_on_root(prefix),
        repeats=list(filter(_is_write, journal[len(prefix) :])),
    )


def before(journal: Sequence[Record], first_left: Record) -> Inheritance:
    """Inherits all before a record, and the results of the actions that were under way then."""
    plan = up_to(journal, preceding(journal, first_left).id)
    running = plan.progress.intents
    closings = (record for record in journal if isinstance(record, Closing) and record.kind == "action")
    late = [
        each for each in closings if each.step in running and not (each.abandoned or writes.is_unknown(each))
    ]
    changes = [change for record in late for change in changes_of(record)]
    return replace(plan, events=[*plan.events, *late], changes=[*plan.changes, *changes])


def preceding(journal: Sequence[Record], record: Record) -> Record:
    return next((each for each in reversed(journal) if each.sequence < record.sequence), journal[0])


def before_any_write(journal: Sequence[Record]) -> Record:
    return preceding(journal, next(filter(_is_write, journal), journal[0]))


def before_failure(journal: Sequence[Record]) -> Inheritance:
    """Inherits every settled step that does not depend on the failure."""
    failed_at = failure_cut.failure(journal)
    failed, after = failure_cut.left_behind(journal, failed_at)
    left = failed | {record.id for record in after}
    kept = _inheritable([record for record in journal if record.id not in left])
    first_left = min(record.sequence for record in journal if record.id in left)
    prefix = [record for record in journal if record.sequence < first_left]
    repeats = [record for record in after if record.id not in failed and _is_write(record)]
    unknown = {write.step.path for write in writes.in_doubt(journal if repeats else ()) if not write.is_safe}
    files = _FilesAfterFailure(journal, kept, failed, first_left)
    return Inheritance(
        events=kept,
        checkpoint=kept[-1] if kept else prefix[-1] if prefix else journal[0],
        root=prefix[-1].root if prefix else journal[0].root,
        changes=[*_changes_on_root(prefix), *files.inherited],
        repeats=repeats,
        failed=[record for record in journal if record.id in failed and _is_write(record)],
        clean_up=repeats,
        in_doubt=[record for record in repeats if isinstance(record, Intent) and record.step.path in unknown],
        has_failed_step=isinstance(failed_at, OfStep | XmdRecord),
        undecided_changes=files.undecided,
        shared_paths=files.shared,
    )


class _FilesAfterFailure:
    """Sorts the changes to files that were recorded from the first record that a retry leaves behind.

    A change is recorded with whichever step ends next. So one on a failed step's record may be a sibling's,
    and is kept if a sibling that is inherited was running then.
    """

    def __init__(
        self, journal: Sequence[Record], kept: list[Record], failed: set[str], first_left: int
    ) -> None:
        self.inherited: list[Change] = []
        self.undecided: list[Change] = []
        """They await a decision on their step."""
        self.shared: set[str] = set()
        """The paths that changed while both a failed step and an inherited one were running."""
        if not any(map(changes_of, journal)):
            return
        steps = [record for record in journal if isinstance(record, OfStep)]
        kept_ids, still_open = {record.id for record in kept}, Progress(kept).intents
        failed_steps = {record.step for record in steps if record.id in failed}
        running: set[StepId] = set()
        for record in steps:
            is_kept, has_failed = record.id in kept_ids, record.id in failed
            if isinstance(record, Intent) and not record.background and (is_kept or has_failed):
                running.add(record.step)
            if changes := changes_of(record):
                names_its_file = isinstance(record, ActionEnded) and record.action == "workspace_file"
                is_shared = bool(running & failed_steps and running - failed_steps) and not names_its_file
                if is_kept or (is_shared and has_failed):
                    self.inherited += changes if record.sequence >= first_left else ()
                    self.shared.update(change.path for change in changes if is_shared)
                elif record.step in still_open:
                    self.undecided += changes
            if isinstance(record, Closing) and record.kind == "action":
                running.discard(record.step)


def changes_of(record: Record) -> tuple[Change, ...]:
    return record.changes if isinstance(record, WithResult) else ()


def _changes_on_root(prefix: Sequence[Record]) -> list[Change]:
    """The changes since the Workspace last got a new root."""
    start = len(prefix)
    while start and prefix[start - 1].root == prefix[-1].root:
        start -= 1
    return [change for record in prefix[start:] for change in changes_of(record)]


def is_named(record: Record) -> bool:
    """Whether its step has an id, rather than a number that an edit may shift."""
    return isinstance(record, OfStep) and not step_path.last(record.step.path).text.isdigit()


def listing(listed: Sequence[Record]) -> str:
    """Lists steps for a message, one to a line."""

    def line(record: Record) -> str:
        step = f"step {record.step.path} " if isinstance(record, OfStep) else ""
        operation, _, rest = record.name.partition(":")
        if "path" in (arguments := record.payload.arguments):
            return f"  {step}at {record.position}: {operation} {arguments['path']}"
        return f"  {step}at {record.position}: {shortened(rest, _WHOLE_NAME).strip() or operation}"

    lines = [line(record) for record in listed[:_LISTED]]
    if len(listed) > _LISTED:
        lines.append(f"  and {len(listed) - _LISTED:,} more")
    return "\n".join(lines)


def temporary_folder(record: Record) -> str | None:
    """The path of the <TempDir> that this is the intent to make or remove."""
    if not (isinstance(record, Intent) and record.action == "workspace_file"):
        return None
    arguments = record.payload.arguments
    is_temporary = arguments.get("private") or arguments.get("operation") == "remove-directory"
    return str(arguments["path"]) if is_temporary else None


def open_folders(journal: Iterable[Record]) -> dict[str, Record]:
    """By path, the intents of the temporary folders that were made and not removed."""
    latest = _temporary_folders(journal)
    return {path: intent for path, intent in latest.items() if intent.payload.arguments.get("private")}


def _temporary_folders(journal: Iterable[Record]) -> dict[str, Record]:
    return {path: record for record in journal if (path := temporary_folder(record))}


def _inheritable(journal: list[Record]) -> list[Record]:
    """Leaves out what belongs to the source alone, and refuses what no new run can take over."""
    for record in journal:
        if code := blocker(record):
            raise WorkflowRequestError(f"the run cannot be forked at or after event {record.id} ({code})")
    ended_timers = {
        record.step for record in journal if isinstance(record, Closing) and record.kind == "timer"
    }
    answers = (record for record in journal if isinstance(record, Answered) and gates.is_confirmation(record))
    confirmed = {answer.name for answer in answers if is_approval(answer.value)}

    def is_inherited(record: Record) -> bool:
        if gates.is_confirmation(record):
            # The new run asks for itself about whatever changes it has.
            return record.name in confirmed
        if isinstance(record, TimerStarted) and record.background:
            # A deadline that is still running starts afresh.
            return record.step in ended_timers
        is_root_document = record is journal[min(1, len(journal) - 1)] and record.name == "__root__"
        return not (is_root_document or isinstance(record, _NEVER_INHERITED))

    return list(filter(is_inherited, journal))


def _find(journal: Sequence[Record], wanted: str) -> Record:
    steps = [record for record in journal if isinstance(record, OfStep) and _is_step(record, wanted)]
    found: Sequence[Record] = (
        [record for record in journal if record.id == wanted]
        or _endings(journal, wanted)[-1:]
        or steps[-1:]
        or [record for record in journal if len(wanted) >= 4 and record.id.startswith(wanted)]
    )
    if len(found) != 1:
        raise WorkflowRequestError(
            f"{wanted!r} names {len(found) or 'no'} events of the run; `history` lists them"
        )
    return found[0]


def _endings(journal: Sequence[Record], path: str) -> list[Record]:
    """The notes of a step's endings, without those that a fork has made again for an inherited ending."""
    endings: list[Record] = []
    is_inherited = False
    for record in with_endings(journal):
        if isinstance(record, records.Forked):
            is_inherited = bool(endings)
        elif isinstance(record, OfStep) and step_path.is_within(record.step.untried, path):
            is_inherited = False
        elif is_note(record, StepEnded) and record.name == path:
            if not is_inherited:
                endings.append(record)
            is_inherited = False
    return endings


def _is_step(record: OfStep, path: str) -> bool:
    """A node is not over until its artifacts have been collected."""
    is_collected = isinstance(record, ActionEnded) and record.step.role is Role.COLLECT
    return record.step.path == path or (is_collected and record.step.owner == path)


def prefix_to(journal: Sequence[Record], wanted: str) -> list[Record]:
    last = _find(journal, wanted).sequence
    return [record for record in journal if record.sequence <= last]


def _is_write(record: Record) -> bool:
    if isinstance(record, Intent):
        return record.step.attempt == 1 and not record.background
    return isinstance(record, XmdRecord) and xmd.is_write(record)
