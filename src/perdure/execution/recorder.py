"""Writes an execution's journal: it turns steps, their outcomes and the program's notes into records."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine import notes, semantics, withheld
from perdure.engine.driver import Placement
from perdure.engine.requests import (
    Action,
    NameItems,
    StepError,
    Tally,
)
from perdure.engine.run_dirs import RunFolders
from perdure.engine.scheduler import NoteMade, Started
from perdure.execution.host import Host
from perdure.execution.prose import Prose
from perdure.execution.sealed_values import Outputs, Sealer
from perdure.execution.step_records import StepEnd, StepRecordMaker
from perdure.execution.workspace_sync import WorkspaceSync
from perdure.journal import codec, records
from perdure.journal.models import Decider, checked
from perdure.journal.records import EMPTY, NO_PAYLOAD, Payload, Record
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.secrets.masking import Secrets
from perdure.store.models import HostReason, JournalReason, StopReason
from perdure.store.sqlite.writer import RunWriter

if TYPE_CHECKING:
    from perdure.journal.item_labels import ItemLabels

_COMPUTED = notes.StepEnded, notes.ChildEnded
"""The notes whose values a program has worked out. No mask would find a secret in one."""
_EXACT = notes.ComponentImported, notes.LoopPass, notes.LoopEnded, *_COMPUTED
"""The notes that are never masked. A source has been checked for secrets, and must stay as it is."""


class Recorder:
    def __init__(
        self,
        run_id: str,
        writer: RunWriter,
        progress: Progress,
        secrets: Secrets,
        folders: RunFolders,
        workspace_sync: WorkspaceSync,
        sealer: Sealer,
        host: Host,
        now: Callable[[], float],
    ) -> None:
        assert progress.settings is not None
        self.settings = progress.settings
        self.workspace_sync = workspace_sync
        self._sealer = sealer
        self._yields = progress.yields.copy()
        self._notes = progress.notes
        self._item_names, self._has_ended = progress.item_names, progress.close is not None
        self._labels: ItemLabels | None = None
        self._relabelled: dict[str, list[str]] = {}
        """For each loop that has been named since the last record, the labels that the journal has."""
        self._writer = writer
        self._secrets = secrets
        self.folders = folders
        self._host = host
        self._now = now
        self._uncommitted: list[tuple[str, str]] = []
        self._last_error: str | None = None
        self._unwritten: tuple[records.ActionEnded, Payload] | None = None
        """The success of a Workfile's action. It waits for what comes next, which may be its step's end."""
        self._steps = StepRecordMaker(run_id, progress, secrets, folders, workspace_sync, sealer, now)
        self.idempotency_key = self._steps.idempotency_key
        self.prose = Prose(host, secrets, progress.emitted)

    def emit(self, text: str) -> None:
        self._flush()
        self.prose.emit(text)

    def tally(self, tally: Tally) -> None:
        self._host.tally(tally.done, tally.total)

    def name_items(self, request: NameItems) -> None:
        """Has the labels of a loop's items recorded before the next record, unless the journal has these.

        Once a step has given a secret, only labels that were given to the run are kept, since no mask would
        find a secret that an expression has changed.
        """
        if self._labels is None:
            from perdure.journal.item_labels import ItemLabels

            self._labels = ItemLabels(self._item_names.values())
        labels, known = request.labels, self._labels.items(request.loop)
        earlier = self._item_names.get(request.loop)
        if labels == known or self._has_ended or (earlier and "removed" in earlier.missing.values()):
            return
        if self._steps.has_seals and not request.are_given:
            labels = []
        elif self._secrets.mask(joined := "\n".join(labels)) != joined:
            # A secret of several lines may have been split into items.
            masked = self._secrets.mask(joined).split("\n")
            labels = list(map(self._secrets.mask, masked)) if len(masked) == len(labels) else []
        self._relabelled.setdefault(request.loop, known)
        self._labels.name(request.loop, labels)

    def _record_labels(self) -> None:
        """A loop that has held no step has taken its labels back by now, so a replay records nothing."""
        assert self._labels
        relabelled, self._relabelled = self._relabelled, {}
        for loop, recorded in relabelled.items():
            if (labels := self._labels.items(loop)) != recorded:
                self._append(records.ItemsNamed(at=timestamp(self._now()), name=loop), Payload(labels))

    def _message_of(self, error: StepError) -> str:
        message = self._secrets.mask(error.message)
        return self._labels.in_failure(message, error.step) if self._labels else message

    # Steps

    def open(self, started: Started, remote: Placement | None = None) -> records.Opening:
        if self._unwritten:
            self._flush()
        if self._relabelled:
            self._record_labels()  # First, since the step's record counts those before it.
        record, payload = self._steps.opening(started, remote, self._yields[started.branch])
        return replace(record, id=self._append(record, payload))

    def close(self, started: Started, opening: records.OpeningRecord | None, end: StepEnd) -> records.Closing:
        if self._unwritten:
            self._flush()  # First, since the step's changes may give the Workspace a new root.
        record, payload = self._steps.closing(started, opening, end)
        self._last_error = None
        match record, started.request:
            case records.ActionEnded(code=None, cause=None), Action(terms=dict()):
                self._unwritten = record, payload
            case records.ActionEnded(did_no_work=True), _:
                self._last_error = self._append(record, payload)
            case records.Answered(), _:
                self._writer.consume_answer(record.name, record.at)
                self._append(record, payload)
            case _:
                self._append(record, payload)
        return record

    def withdraw_hold(self, hold: records.HoldOpened) -> None:
        """Closes a hold for a value that is at hand again. No program waits for it any more."""
        self._append(replace(records.dropped(hold, timestamp(self._now())), abandoned=True))

    # Notes, and the run as a whole

    def note(self, noted: NoteMade, number: int) -> None:
        """Every replay makes the same notes again, so `number`, which counts from 0, tells a new one."""
        if number != self._notes:
            return
        self._notes += 1
        note, missing = noted.note, EMPTY
        if self._labels and type(note) is notes.Aside and (note.step or note.position):
            note = replace(note, value=self._labels.in_text(note.value))
        name, value = note.name, note.value
        if self._unwritten and self._end_with_result(noted):
            return
        if not isinstance(note, _EXACT):
            name, value = self._secrets.mask_json([name, value])
        elif isinstance(note, _COMPUTED) and self._must_withhold(value):
            value, missing = None, {"value": "withheld"}
        record = records.Noted(
            at=timestamp(self._now()),
            coroutine=noted.branch,
            name=name,
            position=note.position,
            missing=missing,
            note=note,
        )
        self._append(record, Payload(value))
        if isinstance(note, notes.Aside | notes.OutputsPrinted):
            self.prose.aside("stderr" if isinstance(note, notes.Aside) else "stdout", value, note.value)

    def _end_with_result(self, noted: NoteMade) -> bool:
        """If a step has simply succeeded with its action, has that action's record say so too."""
        assert self._unwritten
        (record, payload), binding = self._unwritten, noted.note.value
        step = record.step
        success = notes.StepEnded(step.untried, binding, outcome="succeeded", generation=step.generation)
        if noted.note != success or noted.branch != record.coroutine:
            return False
        self._unwritten = None
        is_result = binding is not None and "value" in payload.value and payload.value["value"] == binding
        if is_result and not self._steps.has_seals:
            record = replace(record, ends="result")
        elif self._must_withhold(binding):
            record = replace(record, ends="own", missing={**record.missing, "binding": "withheld"})
        else:
            record, payload = replace(record, ends="own"), replace(payload, binding=binding)
        self._append(record, payload)
        return True

    def _must_withhold(self, computed: str | None) -> bool:
        if not computed:
            return False
        return self._steps.has_seals or self._secrets.mask(computed) != computed

    def cancel_requested(self, by: Decider, pause: int | None) -> None:
        at = timestamp(self._now())
        self._append(records.CancelRequested(at=at, semantics=semantics.CURRENT, by=by, pause=pause or None))

    def cleanup_skipped(self, by: Decider) -> None:
        self._append(records.CleanupSkipped(at=timestamp(self._now()), semantics=semantics.CURRENT, by=by))

    def close_root(self, error: StepError | None, ending: Json = None) -> StopReason | None:
        """`ending` is what the program returned. Returns the run's stop reason."""
        self._flush()
        output = self.prose.text()
        record = records.RunClosed(
            at=timestamp(self._now()), semantics=semantics.CURRENT, outcome="completed"
        )
        payload = Payload(output, output=output, printed=self.prose.take_unrecorded())
        if isinstance(ending, dict) and "value" in ending:
            value = self._secrets.mask_json(ending["value"])
            facts = self._secrets.mask_json(ending.get("facts", {}))
            conclusion = checked(facts, records.Conclusion, "the end of the run")
            sealed = None if value == ending["value"] else self._hand_over(ending["value"])
            record, payload = (
                replace(record, conclusion=conclusion, sealed=sealed),
                replace(payload, value=value),
            )
        if error:
            record = replace(
                record,
                outcome="failed",
                code=error.code,
                failed_at=error.position,
                failed_step=error.step,
                error_note=error.note,
                redo=None if error.redo is None else tuple(error.redo),
            )
            payload = replace(payload, error=self._message_of(error))
        self._append(record, payload)
        if error is None:
            return None
        return (
            JournalReason(self._last_error) if self._last_error else HostReason("document-execution-failed")
        )

    def _hand_over(self, value: Json) -> str | None:
        """Gives the caller the outputs that the journal masks. Those that the workflow has declared, and so
        printed, are sealed too, since they are what the run was for. Returns the name of that item."""
        if withheld.origin(value):
            return None
        self._host.returned(outputs := Outputs(value, self.prose.last))
        return self._sealer.seal_outputs(outputs) if outputs.printed else None

    def close_root_as_cancelled(self) -> None:
        self._flush()
        if self.prose.has_unrecorded:
            self._record_prose()
        self._append(records.RunClosed(outcome="cancelled"))

    # Writing

    def commit(self) -> None:
        if self._unwritten:
            self._flush()
        if self._relabelled:
            self._record_labels()
        if self.prose.has_unrecorded:
            self._record_prose()
        self._writer.commit()

    def report(self) -> None:
        """Tells the host what has been committed."""
        for event_id, text in self._uncommitted:
            self._host.recorded(event_id, text)
        self._uncommitted = []
        if self.prose.has_unshown:
            self.prose.show()

    def _flush(self) -> None:
        if self._unwritten:
            (record, payload), self._unwritten = self._unwritten, None
            self._append(record, payload)

    def _record_prose(self) -> None:
        self._append(records.Printed(at=timestamp(self._now()), semantics=semantics.CURRENT))

    def _append(self, record: Record, payload: Payload = NO_PAYLOAD) -> str:
        """The record takes along the document's text that no record has yet."""
        if self._unwritten:
            self._flush()
        if self._relabelled:
            self._record_labels()
        if self.prose.has_unrecorded:
            payload = replace(payload, printed=self.prose.take_unrecorded())
            record = replace(record, emitted=self.prose.recorded)
        self._yields[record.coroutine] += 1
        text = codec.encode(record, payload)
        event_id = self._writer.append(text)
        self._uncommitted.append((event_id, text))
        return event_id
