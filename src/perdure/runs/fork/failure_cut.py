"""Which of a failed run's events are its failure, and which came of that. A retry inherits neither."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from perdure.journal.codec import FACTS
from perdure.journal.gates import CHANGED
from perdure.journal.records import Event
from perdure.journal.state import is_unsafe
from perdure.journal.writes import is_unknown
from perdure.languages.graph import GRAPH_NOTE


def failure(events: Sequence[Event]) -> Event:
    """The record that closed the step which failed, or else the note of the error."""
    close = events[-1]
    facts = close.value.get(FACTS) if isinstance(close.value, dict) else None
    if not isinstance(facts, dict):
        # xmd stops at once, so a step that failed is its last.
        last = events[-2] if len(events) > 1 else close
        value = last.value if isinstance(last.value, dict) else {}
        return (
            last if last.status == "err" or value.get("exitCode") or value.get("kind") == "refused" else close
        )
    for event in reversed(events):
        if event.facts and event.facts.closes and event.facts.step == facts.get("step"):
            return event
    notes = (
        event for event in reversed(events) if event.type == "error" and event.name == facts.get("error")
    )
    return next(notes, close)


def left_behind(events: Sequence[Event], failed_at: Event) -> tuple[set[str], list[Event]]:
    """The IDs of what failed, and the events that came of that."""
    close = events[-1]
    redo = close.value.get(FACTS, {}).get("redo") if isinstance(close.value, dict) else None
    if redo is None:
        return _cut_branches(events, failed_at)
    return _named_steps(events, set(redo)), [close]


def _cut_branches(events: Sequence[Event], failed_at: Event) -> tuple[set[str], list[Event]]:
    """A branch is cut where it failed or was cancelled.

    Its ancestors are cut with it, since they could only go on because it ended, and so is whatever they began
    after its last record. Others are inherited whole.
    """
    last = {name: event.sequence for event in events for name in _lineage(event.coroutine)}
    went_on: dict[str, int] = {}
    """By branch, from where in the journal it may have begun something because of the failure."""
    left: set[str] = set()
    after: list[Event] = []
    cut: set[str] = set()
    seen: set[str] = set()
    dead: set[str] = set()
    bounds: list[Event] = []
    notes: list[Event] = []
    was_abandoned = _abandonment(events)
    for event in events:
        line, facts = _lineage(event.coroutine), event.facts
        begun = ((parent, name) for parent, name in pairwise(line) if parent in cut and name not in seen)
        dead.update(name for parent, name in begun if event.sequence > went_on[parent])
        seen.update(line)
        if event.sequence < failed_at.sequence:
            continue
        if event.coroutine in cut or dead.intersection(line) or event.type == "close":
            after.append(event)
        elif event is not failed_at and facts and facts.background and facts.closes in ("timer", "wait"):
            bounds.append(event)
        elif event is failed_at or event.type == "error" or was_abandoned(event):
            cut.update(line)
            for name, since in zip(line, [*(last[each] for each in line[1:]), event.sequence], strict=True):
                went_on[name] = min(since, went_on.get(name, since))
            left.update(each.id for each in _without_result(event, events))
        elif facts and facts.note:
            notes.append(event)
        elif not (facts and facts.step) and event.type != CHANGED:
            left.add(event.id)
    # A deadline or a child run is given up whenever what it bounds has ended, which may have been well.
    left.update(each.id for each in bounds if each.coroutine.rpartition(".")[0] in cut)
    # The new run makes for itself only the notes that follow the last step that it inherits.
    gone = left | {each.id for each in after}
    end = max((e.sequence for e in events if e.facts and e.facts.step and e.id not in gone), default=0)
    left.update(each.id for each in notes if each.sequence > end)
    return left, after


def _abandonment(events: Sequence[Event]) -> Callable[[Event], bool]:
    """A signal's outcomes are recorded before any branch is cancelled for them. Outside a Workfile, a step
    that it cut off is held or issued again, unless its branch was then cancelled."""
    last = {each.facts.step: each for each in events if each.facts}
    writes = {
        e.facts.step for e in events if e.facts and e.facts.opens == "action" and not e.facts.background
    }
    writes -= {each.facts.step for each in events if each.facts and "terms" in each.description}

    def was_abandoned(event: Event) -> bool:
        if not (facts := event.facts):
            return False
        return facts.abandoned or (
            facts.cause == "signal" and facts.step in writes and last[facts.step] is event
        )

    return was_abandoned


def _named_steps(events: Sequence[Event], redo: set[str]) -> set[str]:
    """For a language that says which steps failed. Of a write that is in doubt, the intent stays."""
    by_owner: dict[str, list[Event]] = {}
    for event in events:
        if event.facts and event.facts.step and event.facts.step_id.owner in redo:
            by_owner.setdefault(event.facts.step_id.owner, []).append(event)
    left = {
        event.id for event in events if event.type == GRAPH_NOTE and event.description["report"].get("ended")
    }
    for own in by_owner.values():
        last_step = own[-1].facts and own[-1].facts.step
        is_held = is_unknown(own[-1]) and any(
            is_unsafe(e) and e.facts and e.facts.step == last_step for e in own
        )
        left.update(event.id for event in (own[-1:] if is_held else own))
    return left


def _without_result(last: Event, events: Sequence[Event]) -> list[Event]:
    """What to leave behind of the step at which a branch is cut."""
    if last.type == "error" and (path := last.value.get("step")):
        closes = [each for each in events if each.facts and each.facts.closes and each.facts.step == path]
        if not closes:
            return [last]
        return [last, *_without_result(closes[-1], events), *_recovery_holds(closes[-1], events)]
    if not (facts := last.facts) or not facts.step:
        return [last]
    value = last.value if isinstance(last.value, dict) else {}
    own = [
        each
        for each in events
        if f"{each.coroutine}.".startswith(f"{last.coroutine}.")
        and each.facts
        and f"{each.facts.step}.".startswith(f"{facts.step}.")
    ]
    is_in_doubt = is_unknown(last)
    if any(each.facts and each.facts.background and each.facts.opens == "action" for each in own) or (
        is_in_doubt and any(map(is_unsafe, own))
    ):
        return [last]
    if not facts.abandoned:
        return own
    if last.type == "step_dropped":
        # A question or a sleep stays open. An action never began.
        return (
            [last]
            if facts.closes != "action"
            else [each for each in own if each.facts and each.facts.attempt == facts.attempt]
        )
    has_failed = is_in_doubt or last.status == "err" or value.get("exitCode") or "error" in value
    return own if has_failed or facts.decision == "fail" else []


def _recovery_holds(failed: Event, events: Sequence[Event]) -> list[Event]:
    """The records of asking whether to recover from a failure, which mean nothing without it."""
    line = _lineage(failed.coroutine)
    later = (each for each in events if each.sequence > failed.sequence and each.coroutine in line)
    return [each for each in later if each.facts and (each.facts.step or "").endswith(".$recover")]


def _lineage(coroutine: str) -> list[str]:
    parts = coroutine.split(".") if coroutine.startswith("root") else [coroutine]
    return [".".join(parts[: count + 1]) for count in range(len(parts))]
