"""A run's history as a story: a sentence for each thing that happened, under the time at which it did.

It goes through the journal once, and keeps only the steps that are open. An action is told when it ends, so
that it takes one line. A record that has no sentence of its own here is told in the words of `--verbose`.
"""

import textwrap
from collections import deque
from collections.abc import Iterable, Iterator
from operator import itemgetter

from msgspec import Struct

from perdure.cli.output import history
from perdure.cli.output.console import console
from perdure.cli.output.run_heading import definition_line, props_lines, workflow_title
from perdure.cli.output.step_words import columns, duration, fitted, fitted_title, took
from perdure.definition.canonical_json import plain
from perdure.engine import notes, step_path
from perdure.engine.scheduler import Key
from perdure.engine.step_path import Role
from perdure.errors import printable, some_of
from perdure.journal import records
from perdure.journal.item_labels import ItemLabels
from perdure.journal.models import Decider
from perdure.journal.payload_classes import removed_from
from perdure.journal.records import ActionEnded, Closing, Noted, Opening, Record
from perdure.journal.step_titles import title
from perdure.journal.timestamps import seconds_of, timestamp
from perdure.runs.shown_props import shown_props
from perdure.runs.status import RunStatus, look_at
from perdure.runs.summaries import summary
from perdure.store.sqlite.database import RunDatabase

_MARGIN = " " * 10
_UNTOLD = records.RunBound, records.Imported, records.RunSettings, records.Printed, records.ItemsNamed
_UNTOLD_NOTES = (
    *(notes.ComponentImported, notes.LoopPass, notes.LoopEnded, notes.ErrorRaised, notes.GraphNoted),
    *(notes.OutputsPrinted, notes.TestStarted),
)
_CUT_OFF = {"crash": "the death of its executor", "signal": "a signal", "cancel": "a cancellation"}
_DECISIONS = {"done": "was done", "again": "is to run again", "fail": "has failed"}
_STOPS = {"suspended": "Suspended", "interrupted": "Interrupted"}


class Sentence(Struct, frozen=True):
    text: str
    subject: str = ""
    """What the step asked for. It follows the text, as far as the line has room."""


def show_story(database: RunDatabase) -> None:
    run = look_at(database)
    heading = [f"{workflow_title(summary(run))}: {run.state}", f"run: {run.record.run_id}"]
    heading += [*props_lines(shown_props(database, run.progress)), definition_line(run.record.definition)]
    console.out("\n".join(heading))
    console.write_all(f"{line}\n".encode() for line in _laid_out(_Story(run).told(database.events())))


def _laid_out(sentences: Iterable[tuple[str, Sentence]]) -> Iterator[str]:
    terminal, day = columns(), None
    room = max((terminal or 120) - len(_MARGIN) - 1, 20)
    for at, sentence in sentences:
        if at and at[:10] != day:
            day = at[:10]
            yield f"\n{day} (UTC)"
        text = printable(" ".join(sentence.text.split()))
        if sentence.subject and (left := room - len(text) - 2) > 8:
            text += f": {fitted_title(sentence.subject, left)}"
        if terminal and len(text) > room:
            text = f"\n{_MARGIN}  ".join(textwrap.wrap(text, room - 2, break_on_hyphens=False))
        yield f"{at[11:19]:<{len(_MARGIN)}}{text}"


class _Story:
    def __init__(self, run: RunStatus) -> None:
        self._run = run
        self._labels = ItemLabels(run.progress.item_names.values())
        self._open: dict[Key, Opening] = {}
        self._last_ended: tuple[str, str] | None = None
        """The step whose end has just been told, and its outcome, which a note may repeat."""

    def told(self, journal: Iterable[Record]) -> Iterator[tuple[str, Sentence]]:
        """Yields each sentence with its time, which is empty for xmd's records."""
        run = self._run
        executions = deque(sorted([*self._executions(), *_beside_journal(run)], key=itemgetter(0)))
        for record in journal:
            # A decision is recorded by the resume that acts on it, and told when it was made.
            own = by.at if (by := _decider(record)) else record.at, self._sentence(record)
            for at, sentence in (*_earlier_approvals(record), own):
                if record.sequence > run.progress.inherited_until:
                    while executions and _precedes(*executions[0], at):
                        yield executions.popleft()
                if sentence:
                    yield at, sentence if isinstance(record, records.RunClosed) else self._labelled(sentence)
        for opening in self._open.values():
            if isinstance(opening, records.Intent) and not opening.background:
                began = Sentence(f"{_name(opening)} began, and has not ended", title(opening))
                yield opening.at, self._labelled(began)
        yield from executions

    def _labelled(self, sentence: Sentence) -> Sentence:
        """Puts its item's label after each step of a loop. A run's failure has them already."""
        return Sentence(self._labels.in_text(sentence.text), sentence.subject)

    def _executions(self) -> Iterator[tuple[str, Sentence]]:
        close, executions = self._run.progress.close, self._run.executions
        starts = {execution.started_at for execution in executions}
        for number, execution in enumerate(executions):
            if number and close and close.at and execution.started_at > close.at:
                return  # It has only printed the log again.
            if number or not self._run.lineage:
                yield execution.started_at, Sentence("Resumed" if number else "Started")
            if execution.stop_status == "interrupted" and execution.stopped_at in starts:
                yield execution.stopped_at, Sentence("Its executor was found to have died")
            elif execution.stopped_at and (stop := _STOPS.get(execution.stop_status or "")):
                yield execution.stopped_at, Sentence(stop)

    def _sentence(self, record: Record) -> Sentence | None:
        if isinstance(record, Opening):
            self._open[record.key] = record
            return _of_opening(record)
        if isinstance(record, Closing):
            return self._of_closing(self._open.pop(record.key, None), record)
        if isinstance(record, Noted):
            return self._of_note(record)
        return None if isinstance(record, _UNTOLD) else self._of_run(record)

    def _of_closing(self, opening: Opening | None, record: Closing) -> Sentence | None:
        name, subject = _name(record), title(opening or record)
        who, why = _who(record), _why(record)
        match record:
            case ActionEnded(skipped=True):
                self._last_ended = record.step.untried, "succeeded"
                return Sentence(f"{who} skipped {name}{why}")
            case ActionEnded():
                outcome = "failed" if record.code or record.did_no_work else "succeeded"
                if step_path.is_helper(record.step.path) and outcome == "succeeded" and not record.cause:
                    return None
                self._last_ended = record.step.untried, outcome
                return Sentence(f"{name} {_ending(opening, record)}", subject)
            case records.Answered():
                self._last_ended = record.step.untried, "succeeded"
                return Sentence(f"{who} {_answered(opening, record, name)}{why}")
            case records.Resolved() if record.step.role is Role.RECOVER and record.decision == "again":
                return Sentence(f"{who} allowed {step_path.owner(record.step.path)} one more recovery{why}")
            case records.Resolved():
                return Sentence(f"{who} decided that {name} {_DECISIONS[record.decision]}{why}")
            case records.TimerFired() if record.step.role is Role.EXPIRES:
                return Sentence(f"{name} expired")
            case records.TimerFired() if record.background:
                return Sentence(
                    f"{step_path.owner(step_path.parent(record.step.path)) or 'The run'} timed out"
                )
            case records.TimerFired():
                self._last_ended = record.step.untried, "succeeded"
                return None
        is_routine = record.background or step_path.is_helper(record.step.path)
        return None if is_routine else Sentence(f"{name} was given up")

    def _of_note(self, record: Noted[notes.Note]) -> Sentence | None:
        match note := record.note:
            case notes.StepEnded() | notes.ChildEnded():
                outcome = "succeeded" if note.outcome == "completed" else note.outcome
                is_repeated, self._last_ended = (
                    self._last_ended == (record.name, outcome),
                    (record.name, outcome),
                )
                code = f" ({note.code})" if note.code else ""
                return None if is_repeated else Sentence(f"{record.name} {_verb(outcome)}{code}")
            case notes.NodesEnded():
                # A successor keeps the notes on nodes that failed or were skipped, but runs those itself.
                is_inherited = record.sequence < self._run.progress.inherited_until
                return None if is_inherited else _of_nodes(note, self._last_ended)
            case notes.StateEntered():
                return Sentence(f"Entered the state {record.name}")
            case notes.Recovering():
                redo = f"To recover {record.name}, these are taken back: {some_of(list(note.redo))}"
                return Sentence(redo) if note.phase == "decision" else None
            case notes.Aside():
                # One that is about a step repeats what the step's own records say.
                is_told = record.value and not note.step
                return Sentence(f"Message: {_in_one_line(str(record.value))}") if is_told else None
            case notes.TryFailed():
                return None
        return None if isinstance(note, _UNTOLD_NOTES) else Sentence(history.summary(record))

    def _of_run(self, record: Record) -> Sentence | None:
        who, why, run = _who(record), _why(record), self._run
        match record:
            case records.RunClosed():
                text = record.outcome.capitalize()
                if record.at:
                    text += f" after {duration(seconds_of(record.at) - seconds_of(run.record.created_at))}"
                return Sentence(f"{text}: {_in_one_line(str(run.failure))}" if run.failure else text)
            case records.Forked():
                verb = "retried" if record.name == "retry" else "forked"
                source = run.lineage.source_run_id if run.lineage else ""
                how = f" from {record.carried.from_step}" if record.carried.from_step else ""
                if record.sequence < run.progress.inherited_until:
                    return Sentence(f"{who} {verb} it{how} as a new run{why}")
                return Sentence(f"{who} {verb} {source}{how} as this run, which inherits the above{why}")
            case records.CancelRequested():
                return Sentence(f"{who} cancelled the run{why}")
            case records.CleanupSkipped():
                return Sentence(f"{who} left out its clean-up{why}")
            case records.DriftAccepted():
                return Sentence(f"{who} accepted that pinned variables have changed{why}")
            case records.RunChanged():
                return Sentence("The run was changed after its questions had been asked")
            case records.Reduced():
                removed = ", ".join(record.removal.classes + record.removal.payloads)
                return Sentence(f"{who} removed its {removed}{why}")
            case records.XmdRecord(effect="close"):
                return None
        return Sentence(history.summary(record))


def _beside_journal(run: RunStatus) -> Iterator[tuple[str, Sentence]]:
    """Yields the hooks that have fired, and the approvals of the gates that still need more."""
    for wait in run.waits:
        yield from ((by.at, _approval(wait.step or "", by.actor, by.reason)) for by in wait.approvals)
    for hook in run.fired_hooks():
        yield hook.at, Sentence(f"The hook on {hook.event} ({hook.name}) {hook.failure or 'fired'}")


def _in_one_line(text: str) -> str:
    """Returns the start of a message, with a semicolon after each line that ends without a mark."""
    *lines, last = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    return fitted(" ".join([*(line if line[-1] in ".,:;!?" else f"{line};" for line in lines), last]), 300)


def _earlier_approvals(record: Record) -> Iterator[tuple[str, Sentence]]:
    """The answer to a gate that counts people is the last one's, and lists them all."""
    if isinstance(record, records.Answered) and record.by and isinstance(record.value, dict):
        listed = record.value.get("approvals")
        for each in listed if isinstance(listed, list) else ():
            if isinstance(each, dict) and each.get("by") not in (None, record.by.actor):
                yield str(each.get("at", "")), _approval(record.step.untried, each["by"], each.get("reason"))


def _approval(gate: str, actor: str, reason: str | None) -> Sentence:
    return Sentence(f"{actor} approved {_called(gate)}" + (f": {reason}" if reason else ""))


def _precedes(at: str, execution: Sentence, record_at: str) -> bool:
    """An execution may stop in the very millisecond of its last record."""
    if not record_at:
        return execution.text == "Started"
    return at < record_at if execution.text in _STOPS.values() else at <= record_at


def _of_opening(record: Opening) -> Sentence | None:
    name = _name(record)
    match record:
        case records.HoldOpened():
            return Sentence(f"{name} is held for a decision ({record.code})")
        case records.ChildStarted():
            return Sentence(f"{record.name} called {record.workflow}")
        case records.WaitOpened() if not record.background:
            request = record.payload.arguments.get("request")
            kind = request.get("kind") if isinstance(request, dict) else None
            if kind == "event":
                return Sentence(f"{name} began to {title(record)}")
            return Sentence(f"{name} asked" + (" for approval" if kind == "approval" else ""), title(record))
        case records.TimerStarted() if not (record.background or record.step.role is Role.EXPIRES):
            until = f"until {timestamp(min(record.due, 253_402_300_799))}"
            length = until if record.delay_ms is None else f"for {duration(record.delay_ms / 1000)}"
            return Sentence(f"{step_path.owner(record.step.path)} paused {length}")
    return None


def _ending(opening: Opening | None, record: ActionEnded) -> str:
    time = took(opening, record)
    where = f" on {record.remote.worker}" if record.remote and record.remote.worker else ""
    if record.cause in _CUT_OFF:
        return f"was cut off by {_CUT_OFF[record.cause]}"
    if record.cause:
        return f"ended{where} with an unknown outcome ({record.cause})"
    if not (record.code or record.did_no_work):
        return f"succeeded{where}" + (f" in {time}" if time else "")
    cause = f"exit {record.exit_code}" if record.exit_code else record.code
    return f"failed{where}" + (f" after {time}" if time else "") + (f" ({cause})" if cause else "")


def _answered(opening: Opening | None, record: records.Answered, name: str) -> str:
    answer = None if "events" in removed_from(record) else record.value
    request = opening.payload.arguments.get("request") if opening else None
    if isinstance(request, dict) and request.get("kind") == "event":
        return f"sent the event that {name} waited for"
    if isinstance(answer, dict) and isinstance(answer.get("approved"), bool):
        return f"{'approved' if answer['approved'] else 'declined'} {name}"
    return f"answered {name}" + ("" if answer is None else f" with {fitted(plain(answer), 60)}")


def _of_nodes(note: notes.NodesEnded, last_ended: tuple[str, str] | None) -> Sentence | None:
    """A node that has completed is told by its action, and so is one whose action has just failed."""
    by_state: dict[str, list[str]] = {}
    for report in note.reports:
        if report["state"] != "complete" and (report["step"], report["state"]) != last_ended:
            by_state.setdefault(report["state"], []).append(report["step"])
    parts = [f"{some_of(steps)} {_verb(state, len(steps))}" for state, steps in by_state.items()]
    return Sentence("; ".join(parts)) if parts else None


def _verb(outcome: str, subjects: int = 1) -> str:
    if outcome in ("succeeded", "failed"):
        return outcome
    return f"{'was' if subjects == 1 else 'were'} {outcome}"


def _name(record: records.OfStep) -> str:
    name = _called(step_path.owner(record.step.path))
    return f"{name} (try {record.step.attempt})" if record.step.attempt > 1 else name


def _called(path: str) -> str:
    return f"step {path}" if path[:1].isdigit() else path.removeprefix("$")


def _decider(record: Record) -> Decider | None:
    return record.by if isinstance(record, Closing | records.HostRecord) else None


def _who(record: Record) -> str:
    return by.actor if (by := _decider(record)) else "Someone"


def _why(record: Record) -> str:
    return f": {by.reason}" if (by := _decider(record)) and by.reason else ""
