"""Which of a run's events a fork or a retry inherits."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from perdure.engine.approval import is_approval
from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError, shortened
from perdure.journal import gates, writes
from perdure.journal.file_changes import Change
from perdure.journal.history import blocker
from perdure.journal.records import Event
from perdure.journal.state import Progress
from perdure.journal.writes import is_unknown
from perdure.languages.workfile import STEP_NOTE
from perdure.runs.fork import failure_cut

_OWN = ("workflow_run", "run_settings", "cancel_request", "cleanup_skipped", "drift_accepted")
_LISTED = 20
_WHOLE_NAME = 39
"""A longer name may be only the beginning of a command."""


class Inheritance(Struct, frozen=True, kw_only=True):
    events: list[Event]
    checkpoint: Event
    root: str
    changes: list[Change]
    """With `root`, the files that the new run begins with."""
    repeats: list[Event]
    """The writes that the source made and the new run does not inherit, without the one that failed."""
    failed: list[Event] = []
    """The intents of the steps that failed."""
    clean_up: list[Event] = []
    """The writes that came of a failure or a cancellation in the source, and are not inherited."""
    in_doubt: list[Event] = []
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

    @property
    def has_writes(self) -> bool:
        return any(map(_is_write, self.events))

    @property
    def work(self) -> list[Event]:
        """The writes that are inherited, without those that only make or remove a temporary folder."""
        return [event for event in self.events if _is_write(event) and not is_temporary_folder(event)]

    @property
    def undone_by(self) -> list[Event]:
        """Those of `clean_up` that may have undone inherited work."""
        work = self.work
        made = {event.description["path"]: event for event in self.events if is_temporary_folder(event)}

        def undoes(event: Event) -> bool:
            if not is_temporary_folder(event):
                return bool(work)
            folder = made.get(event.description["path"])
            return bool(folder and work and work[-1].sequence > folder.sequence)

        return list(filter(undoes, self.clean_up))

    @property
    def unsettled(self) -> list[Event]:
        """The intents and holds of the steps that began and have no known outcome."""
        progress = Progress(self.events)
        steps = {
            each.facts.step_id
            for each in (*progress.intents.values(), *progress.doubts.values())
            if each.facts
        }
        return [
            each for each in self.events if each.facts and each.facts.opens and each.facts.step_id in steps
        ]

    @property
    def open_keys(self) -> dict[str, str]:
        return {
            each.facts.step_id.path: each.facts.key
            for each in self.unsettled
            if each.facts and each.facts.key
        }


def up_to(events: Sequence[Event], wanted: str | None) -> Inheritance:
    """`wanted` is an event's ID or its beginning, or a step's path. None is the last event."""
    open_events = [event for event in events if not event.is_root_close]
    checkpoint = _find(events, wanted) if wanted is not None else open_events[-1] if open_events else None
    if checkpoint is None or checkpoint.is_root_close:
        raise WorkflowRequestError("a run cannot be forked at its end; choose an event before that")
    prefix = [event for event in events if event.sequence <= checkpoint.sequence]
    later = [event for event in events if event.sequence > checkpoint.sequence and _is_write(event)]
    changes = Progress(prefix).changes
    return Inheritance(
        events=_usable(prefix), checkpoint=checkpoint, root=checkpoint.root, changes=changes, repeats=later
    )


def before(events: Sequence[Event], first_left: Event) -> Inheritance:
    """All up to an event, and the results of the actions that were under way then."""
    plan = up_to(events, preceding(events, first_left).id)
    running = Progress(plan.events).intents
    closing = (
        each
        for each in events
        if each.facts and each.facts.closes == "action" and each.facts.step_id in running
    )
    late = [each for each in closing if each.facts and not each.facts.abandoned and not is_unknown(each)]
    changes = [change for each in late for change in changes_of(each)]
    return replace(plan, events=[*plan.events, *late], changes=[*plan.changes, *changes])


def preceding(events: Sequence[Event], event: Event) -> Event:
    return next((each for each in reversed(events) if each.sequence < event.sequence), events[0])


def before_any_write(events: Sequence[Event]) -> Event:
    return preceding(events, next(filter(_is_write, events), events[0]))


def before_failure(events: Sequence[Event]) -> Inheritance:
    """Every settled step that does not depend on the failure."""
    failed_at = failure_cut.failure(events)
    failed, after = failure_cut.left_behind(events, failed_at)
    left = failed | {event.id for event in after}
    kept = _usable([event for event in events if event.id not in left])
    first_left = min(event.sequence for event in events if event.id in left)
    prefix = [event for event in events if event.sequence < first_left]
    repeats = [event for event in events if event.id in left - failed and _is_write(event)]
    unknown = {each.step.path for each in writes.in_doubt(events) if not each.is_safe}
    checkpoint = kept[-1] if kept else prefix[-1] if prefix else events[0]
    changes, undecided, shared = _files(events, kept, failed, first_left)
    return Inheritance(
        events=kept,
        checkpoint=checkpoint,
        root=prefix[-1].root if prefix else events[0].root,
        changes=[*Progress(prefix).changes, *changes],
        repeats=repeats,
        failed=[event for event in events if event.id in failed and _is_write(event)],
        clean_up=repeats,
        in_doubt=[each for each in repeats if each.facts and each.facts.step in unknown],
        has_failed_step=bool(failed_at.facts.step) if failed_at.facts else not failed_at.is_root_close,
        undecided_changes=undecided,
        shared_paths=shared,
    )


def _files(
    events: Sequence[Event], kept: list[Event], failed: set[str], first_left: int
) -> tuple[list[Change], list[Change], set[str]]:
    """The changes from `first_left` on that are inherited, those that await a decision, and mixed paths.

    A change is recorded with whichever step ends next. So one on a failed step's record may be a sibling's,
    and is kept if a sibling that is inherited was running then.
    """
    kept_ids, still_open = {event.id for event in kept}, Progress(kept).intents
    doomed = {event.facts.step_id for event in events if event.id in failed and event.facts}
    running: set[StepId] = set()
    changes: list[Change] = []
    undecided: list[Change] = []
    shared: set[str] = set()
    for event, facts in ((event, event.facts) for event in events if event.facts):
        if facts.opens == "action" and not facts.background and (event.id in kept_ids or event.id in failed):
            running.add(facts.step_id)
        is_shared = bool(running & doomed) and bool(running - doomed) and event.type != "workspace_file"
        if event.id in kept_ids or (is_shared and event.id in failed):
            changes += facts.changes if event.sequence >= first_left else ()
            shared.update(change.path for change in facts.changes if is_shared)
        elif facts.step_id in still_open:
            undecided += facts.changes
        if facts.closes == "action":
            running.discard(facts.step_id)
    return changes, undecided, shared


def changes_of(event: Event) -> tuple[Change, ...]:
    return event.facts.changes if event.facts else ()


def is_named(event: Event) -> bool:
    """Whether its step has an id, rather than a number that an edit may shift."""
    return bool(event.facts and event.facts.step and not event.facts.step.rpartition(".")[2].isdigit())


def listing(events: list[Event]) -> str:
    def line(event: Event) -> str:
        step = f"step {event.facts.step} " if event.facts else ""
        operation, _, rest = event.name.partition(":")
        what = (
            f"{operation} {event.description['path']}"
            if "path" in event.description
            else shortened(rest, _WHOLE_NAME).strip() or operation
        )
        return f"  {step}at {event.position}: {what}"

    more = [f"  and {len(events) - _LISTED:,} more"] * (len(events) > _LISTED)
    return "\n".join([*map(line, events[:_LISTED]), *more])


def open_folders(events: Sequence[Event]) -> list[Event]:
    """The temporary folders that were made and not removed."""
    latest = {event.description["path"]: event for event in events if is_temporary_folder(event)}
    return [event for event in latest.values() if event.description.get("private")]


def _usable(events: list[Event]) -> list[Event]:
    for event in events:
        if code := blocker(event):
            raise WorkflowRequestError(f"the run cannot be forked at or after event {event.id} ({code})")
    closed = {event.facts.step_id for event in events if event.facts and event.facts.closes == "timer"}

    def is_running_deadline(event: Event) -> bool:
        facts = event.facts
        return bool(facts and facts.opens == "timer" and facts.background and facts.step_id not in closed)

    answers = (each for each in events if each.type == "suspension_answer" and gates.is_confirmation(each))
    confirmed = {each.name for each in answers if is_approval(each.value)}

    def is_own(event: Event) -> bool:
        if gates.is_confirmation(event):
            # The new run asks for itself about whatever changes it has.
            return event.name not in confirmed
        return event.type in _OWN or (
            event.sequence == events[min(1, len(events) - 1)].sequence and event.name == "__root__"
        )

    return [event for event in events if not is_own(event) and not is_running_deadline(event)]


def _find(events: Sequence[Event], wanted: str) -> Event:
    steps = [
        event
        for event in events
        if event.facts and event.facts.step and wanted in (event.facts.step, _helped(event))
    ]
    steps = [event for event in events if event.type == STEP_NOTE and event.name == wanted] or steps
    begun = [event for event in events if len(wanted) >= 4 and event.id.startswith(wanted)]
    found = [event for event in events if event.id == wanted] or steps[-1:] or begun
    if len(found) != 1:
        raise WorkflowRequestError(
            f"{wanted!r} names {len(found) or 'no'} events of the run; `history` lists them"
        )
    return found[0]


def _helped(event: Event) -> str | None:
    return event.facts.step_id.owner if event.facts and event.type == "collect" else None


def prefix_to(events: Sequence[Event], wanted: str) -> list[Event]:
    last = _find(events, wanted).sequence
    return [event for event in events if event.sequence <= last]


def _is_write(event: Event) -> bool:
    if event.facts:
        return event.facts.opens == "action" and event.facts.attempt == 1 and not event.facts.background
    return event.type == "exec" or event.name.startswith(("write:", "delete:"))


def is_temporary_folder(event: Event) -> bool:
    description = event.description
    return event.type == "step_intent" and bool(
        description.get("private") or description.get("operation") == "remove-directory"
    )
