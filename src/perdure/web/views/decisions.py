"""Who decided what about a run, when and why."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec import UNSET
from msgspec.structs import replace

from perdure.definition.canonical_json import fingerprint
from perdure.journal import payload_slots
from perdure.journal.boundaries import delivered
from perdure.journal.models import Decider, Row
from perdure.journal.payload_classes import REDUCED
from perdure.journal.records import Event
from perdure.runs.decisions import listened_for
from perdure.store.models import ENDED
from perdure.store.sqlite.inbox import CANCEL, Inbox, about_hold, about_wait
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
    "fork",
    "reduce",
]

_OF_HOST: dict[str, Kind] = {
    "run_settings": "start",
    "cancel_request": "cancel",
    "cleanup_skipped": "no-cleanup",
    "child_cancel": "cancel",
    "drift_accepted": "drift",
    REDUCED: "reduce",
}


class Decision(Row, frozen=True, kw_only=True):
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
    """Of the answer to an approval."""
    inherited: bool = False
    pending: bool = False
    """It is kept, and the run has yet to take it."""


class Decisions(Row, frozen=True):
    entries: list[Decision]
    omitted: int = 0
    """From the middle of the list."""


def decisions(reading: Reading) -> Decisions:
    events = reading.inspection.events
    requests = {each.name: each for each in events if each.type == "suspension_request"}
    decided = [e for e in events if e.type == "suspension_answer" or (e.facts and e.facts.by and _kind(e))]
    if any(each.type == "forked" for each in decided):
        decided = [each for each in decided if each.type != "run_settings"]
    omitted = max(len(decided) - DECISIONS, 0)
    del decided[DECISIONS // 2 : DECISIONS // 2 + omitted]
    pending = list(_pending(reading))
    entries = [*(_recorded(reading, each, requests) for each in decided), *pending[:DECISIONS]]
    return Decisions(entries, omitted + len(pending[DECISIONS:]))


def subject_of_wait(wait: str) -> str:
    return fingerprint(["wait", wait])[:20]


def subject_of_hold(path: str, attempt: int) -> str:
    return fingerprint(["hold", path, attempt])[:20]


def _subject(kind: Kind, about: Event | None) -> str | None:
    if about is None:
        return "run"  # A cancellation that is still in the inbox.
    if kind == "answer":
        return subject_of_wait(about.name)
    if about.facts and about.facts.step:
        return subject_of_hold(about.facts.step, about.facts.attempt)
    return "run" if kind == "cancel" else None


def _kind(event: Event) -> Kind | None:
    if event.facts and event.facts.decision:
        is_recovery = event.facts.decision == "again" and event.facts.step_id.path.endswith(".$recover")
        return "recover" if is_recovery else event.facts.decision
    if event.type == "forked":
        return "retry" if event.name == "retry" else "fork"
    return _OF_HOST.get(event.type)


def _recorded(reading: Reading, event: Event, requests: dict[str, Event]) -> Decision:
    facts, wording = event.facts, reading.wording
    made = _made(reading, _kind(event) or "answer", facts.by if facts else None, event)
    made = replace(made, inherited=event.id in reading.inherited)
    slot = payload_slots.result(event, facts) if facts else payload_slots.present(event.value)
    if event.type == "suspension_answer":
        answered = _answered(reading, made, requests.get(event.name), event.value)
        is_gone = slot and slot.value is None
        return replace(answered, value=Shown(slot.state), approved=None) if slot and is_gone else answered
    if made.kind == "reduce":
        gone = [*event.value.get("classes", ()), *event.value.get("payloads", ())]
        return replace(made, value=wording.value(", ".join(gone)))
    if slot and made.kind in ("drift", "done"):
        return replace(made, value=wording.slot(payload_slots.received(slot, event)))
    return made


def _pending(reading: Reading) -> Iterator[Decision]:
    run, database = reading.run, reading.database
    inbox = Inbox(database.files) if database.is_stored else None

    def waiting(kind: Kind, subject: str, about: Event | None) -> Decision:
        message = inbox and inbox.read(subject)
        return replace(_made(reading, kind, message.by if message else None, about), pending=True)

    for wait in run.waits:
        if wait.answered and (answer := database.pending_answer(wait.id)) is not UNSET:
            request = run.progress.waits[wait.id]
            yield _answered(reading, waiting("answer", about_wait(wait.id), request), request, answer)
    for hold in run.holds:
        if hold.decision and (facts := (event := run.cut_off[hold.step]).facts):
            is_recovery = hold.decision == "again" and hold.step.endswith(".$recover")
            yield waiting("recover" if is_recovery else hold.decision, about_hold(facts.step_id), event)
    if inbox and inbox.has(CANCEL) and run.record.status not in ENDED and not run.progress.cancel_requested:
        yield waiting("cancel", CANCEL, None)


def _made(reading: Reading, kind: Kind, by: Decider | None, about: Event | None) -> Decision:
    step = about and about.facts and about.facts.step_id.owner
    made = Decision(kind=kind, step=name(step) if step else None, subject=_subject(kind, about))
    if by is None:
        return made
    return replace(
        made, actor=name(by.actor), at=by.at, reason=reading.wording.brief(by.reason or "") or None
    )


def _answered(reading: Reading, made: Decision, request: Event | None, answer: object) -> Decision:
    asked = request.description.get("request") if request else None
    made = replace(made, question=request and question(reading, request))
    if events := listened_for(asked):
        told = delivered(answer)
        taken = next((each for each in events if each.get("name") == told.get("name")), None)
        return replace(
            made,
            kind="event",
            question=reading.wording.value(taken["event"]) if taken else made.question,
            value=reading.wording.slot(payload_slots.present(told.get("payload"))),
        )
    approved = answer.get("approved") if isinstance(answer, dict) else None
    is_approval = isinstance(approved, bool) and isinstance(asked, dict) and asked.get("kind") == "approval"
    return replace(made, value=reading.wording.value(answer), approved=approved if is_approval else None)
