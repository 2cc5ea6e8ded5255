"""Who decided what about a run, when and why."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import UNSET
from msgspec.structs import replace

from perdure.definition.canonical_json import fingerprint
from perdure.engine.approval import Rules
from perdure.engine.requests import StepId
from perdure.engine.step_path import Role
from perdure.journal import payload_slots, records
from perdure.journal.boundaries import delivered
from perdure.journal.models import Decider, Decision, Row
from perdure.journal.records import OfStep, Record
from perdure.runs.decisions import listened_for
from perdure.store.models import ENDED
from perdure.store.sqlite.inbox import CANCEL, Inbox, about_hold, about_wait
from perdure.web.views import text
from perdure.web.views.captions import question
from perdure.web.views.context import Reading
from perdure.web.views.text import Shown, name

DECISIONS = 200

Kind: TypeAlias = Literal[
    "start",
    "answer",
    "event",
    "done",
    "fail",
    "again",
    "recover",
    "cancel",
    "no-cleanup",
    "drift",
    "retry",
    "from",
    "skip",
    "fork",
    "reduce",
]

_KINDS: dict[type[Record], Kind] = {
    records.RunSettings: "start",
    records.CancelRequested: "cancel",
    records.CleanupSkipped: "no-cleanup",
    records.ChildCancelled: "cancel",
    records.DriftAccepted: "drift",
    records.Reduced: "reduce",
    records.Answered: "answer",
    records.XmdAnswer: "answer",
}


class ShownDecision(Row, frozen=True, kw_only=True):
    kind: Kind
    actor: str | None = None
    at: str | None = None
    """Neither is known of xmd's answers, nor of those that were still pending when a run was exported."""
    reason: str | None = None
    step: str | None = None
    subject: str | None = None
    """Names the wait or the hold that it settles, so that a page which still shows that can say who did."""
    question: Shown | None = None
    value: Shown | None = None
    approved: bool | None = None
    """Set only for the answer to an approval."""
    inherited: bool = False
    pending: bool = False
    """It is kept, and the run has yet to take it."""


class Decisions(Row, frozen=True):
    entries: list[ShownDecision]
    omitted: int = 0
    """How many are left out, from the middle of the list."""


def decisions(reading: Reading) -> Decisions:
    sequences = reading.fold.decisions
    omitted = max(len(sequences) - DECISIONS, 0)
    chosen = sequences[: DECISIONS // 2] + sequences[DECISIONS // 2 + omitted :]
    recorded = (
        decision
        for record in map(reading.inspection.read, chosen)
        for decision in (*_earlier_approvals(reading, record), _recorded(reading, record))
    )
    # A fork's own record says who started it.
    is_fork = bool(reading.run.progress.inherited_until)
    entries = [decision for decision in recorded if decision and not (is_fork and decision.kind == "start")]
    pending = list(_pending(reading))
    return Decisions(entries + pending[:DECISIONS], omitted + len(pending[DECISIONS:]))


def subject_of_wait(wait: str) -> str:
    return fingerprint(["wait", wait])[:20]


def subject_of_hold(path: str, attempt: int) -> str:
    return fingerprint(["hold", path, attempt])[:20]


def _subject(kind: Kind, about: Record | None) -> str | None:
    if about and kind == "answer":
        return subject_of_wait(about.name)
    if isinstance(about, OfStep):
        return subject_of_hold(about.step.path, about.step.attempt)
    return "run" if kind == "cancel" else None


def _kind(record: Record) -> Kind | None:
    if isinstance(record, records.Resolved):
        return _kind_of_resolution(record.decision, record.step)
    if isinstance(record, records.ActionEnded) and record.skipped:
        return "skip"
    if isinstance(record, records.Forked) and record.carried.from_step:
        return "from"
    if isinstance(record, records.Forked):
        return "retry" if record.name == "retry" else "fork"
    return _KINDS.get(type(record))


def _kind_of_resolution(decision: Decision, step: StepId) -> Kind:
    return "recover" if decision == "again" and step.role is Role.RECOVER else decision


def _recorded(reading: Reading, record: Record) -> ShownDecision | None:
    if (kind := _kind(record)) is None:
        return None
    decision = _decision(kind, getattr(record, "by", None), record)
    decision = replace(decision, inherited=record.sequence <= reading.inherited_until)
    if isinstance(record, records.Forked) and record.carried.from_step:
        return replace(decision, step=name(record.carried.from_step))
    if isinstance(record, records.Resolved) and _only_led_to_skip(reading, record):
        return None
    if isinstance(record, records.Reduced):
        return replace(
            decision, value=text.value(", ".join(record.removal.classes + record.removal.payloads))
        )
    slot = payload_slots.result(record) if kind in ("answer", "drift", "done") else None
    if kind == "answer":
        request = reading.record(reading.fold.questions.get(record.name, 0))
        answered = _answered(reading, decision, request, record.value)
        is_gone = slot and slot.value is None
        return replace(answered, value=Shown(slot.state), approved=None) if slot and is_gone else answered
    return replace(decision, value=text.payload(payload_slots.received(slot, record))) if slot else decision


def _earlier_approvals(reading: Reading, record: Record) -> Iterator[ShownDecision]:
    """Yields the approvals that a gate had collected before the decision that settled it."""
    if not (isinstance(record, records.Answered) and isinstance(answer := record.value, dict)):
        return
    request = reading.record(reading.fold.questions.get(record.name, 0))
    if request and Rules.of(request.payload.arguments.get("request")).count > 1:
        for each in answer.get("approvals", ()):
            if (by := Decider(each["by"], each["at"], each["reason"])) != record.by:
                yield replace(_approval(by, record), inherited=record.sequence <= reading.inherited_until)


def _approval(by: Decider, about: Record) -> ShownDecision:
    """One that is short of its gate's count, and so settles nothing."""
    return replace(_decision("answer", by, about), approved=True, subject=None)


def _only_led_to_skip(reading: Reading, resolved: records.Resolved) -> bool:
    """A retry that skips a step in doubt lifts its hold first, and the two are one decision."""
    skip = reading.run.progress.skipped.get(resolved.step.path)
    return bool(skip and resolved.decision == "again" and skip.by == resolved.by)


def _pending(reading: Reading) -> Iterator[ShownDecision]:
    """Yield the decisions that are stored, and that the run has yet to take."""
    run, database = reading.run, reading.database
    inbox = Inbox(database.files) if database.is_stored else None

    def waiting(kind: Kind, subject: str, about: Record | None) -> ShownDecision:
        message = inbox.read(subject) if inbox else None
        return replace(_decision(kind, message.by if message else None, about), pending=True)

    for wait in run.waits:
        yield from (
            replace(_approval(by, run.progress.waits[wait.id]), pending=True) for by in wait.approvals
        )
        if wait.answered and (answer := database.pending_answer(wait.id)) is not UNSET:
            request = run.progress.waits[wait.id]
            yield _answered(reading, waiting("answer", about_wait(wait.id), request), request, answer)
    for hold in run.holds:
        if hold.decision:
            opening = run.cut_off[hold.step]
            yield waiting(_kind_of_resolution(hold.decision, opening.step), about_hold(opening.step), opening)
    if inbox and inbox.has(CANCEL) and run.record.status not in ENDED and not run.progress.cancel_requested:
        yield waiting("cancel", CANCEL, None)


def _decision(kind: Kind, by: Decider | None, about: Record | None) -> ShownDecision:
    step = name(about.step.owner) if isinstance(about, OfStep) else None
    decision = ShownDecision(kind=kind, step=step, subject=_subject(kind, about))
    if by is None:
        return decision
    return replace(decision, actor=name(by.actor), at=by.at, reason=text.brief(by.reason or "") or None)


def _answered(
    reading: Reading, decision: ShownDecision, request: Record | None, answer: object
) -> ShownDecision:
    asked = request.payload.arguments.get("request") if request else None
    decision = replace(decision, question=question(reading, request) if request else None)
    if events := listened_for(asked):
        delivery = delivered(answer)
        taken = next((event for event in events if event.get("name") == delivery.get("name")), None)
        return replace(
            decision,
            kind="event",
            question=text.value(taken["event"]) if taken else decision.question,
            value=text.payload(payload_slots.present(delivery.get("payload"))),
        )
    approved = answer.get("approved") if isinstance(answer, dict) else None
    is_approval = isinstance(approved, bool) and isinstance(asked, dict) and asked.get("kind") == "approval"
    return replace(decision, value=text.value(answer), approved=approved if is_approval else None)
