"""What became of each write in a journal, and which of that a new run would not know."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import UNSET, Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.requests import StepId
from perdure.engine.unknown_outcome import AMBIGUOUS, was_killed
from perdure.journal.boundaries import facts_of
from perdure.journal.codec import Facts
from perdure.journal.records import Event
from perdure.languages.workfile import STEP_NOTE
from perdure.languages.workfile.interpreter.attempts import is_undecided
from perdure.lazy_regex import lazily

_HANDLER = lazily(r"\.\((catch|on_exhausted)\)")
_UNDO = lazily(r"(.*)\.\(undo\)(?:@\d+)?")


class Write(Struct):
    """One step's, through all its attempts."""

    intent: Event
    """Its last attempt's."""
    fate: Literal["done", "in doubt", "nothing"] = "in doubt"
    was_in_doubt: bool = False
    """Before that attempt, which may fail without saying what became of the earlier one."""
    is_reconciling: bool = False
    is_refused: bool = False
    """Whether a service has answered that attempt by turning the request down for good."""

    @property
    def step(self) -> StepId:
        return facts_of(self.intent).step_id

    @property
    def is_safe(self) -> bool:
        return facts_of(self.intent).effect == "safe"

    @property
    def undoes(self) -> str | None:
        """The path of the step that it has, or may have, taken back."""
        found = _UNDO.fullmatch(self.step.path)
        return found[1] if found and self.fate != "nothing" else None


def writes(events: Iterable[Event]) -> list[Write]:
    """In the order in which they began."""
    found: dict[str, Write] = {}
    latest: dict[str, Write] = {}
    for event in events:
        # A step that is issued again for its withheld value is no further step of the program's.
        if not (facts := event.facts) or not event.coroutine.startswith("root"):
            continue
        name = event.name if event.type == STEP_NOTE else facts.step_id.untried
        if ".(reconcile)" in name and (write := latest.get(name.rpartition(".(reconcile)")[0])):
            write.is_reconciling = True
        if facts.opens == "action" and not facts.background:
            earlier = found.get(path := facts.step_id.path)
            was_in_doubt = bool(earlier and earlier.fate == "in doubt" and facts.effect == "safe")
            found[path] = latest[name] = Write(event, was_in_doubt=was_in_doubt)
        elif event.type == STEP_NOTE and (write := latest.pop(name, None)):
            _end(write, event)
        elif write := found.get(facts.step_id.path):
            _follow(write, event, facts)
    return list(found.values())


def in_doubt(events: Iterable[Event]) -> list[Write]:
    """Without those that the run itself has made again since, which took an operator's leave or was safe."""
    return [each for each in {w.step.untried: w for w in writes(events)}.values() if each.fate == "in doubt"]


def keys(chosen: Iterable[Write]) -> dict[str, str]:
    """Their idempotency keys, by path."""
    return {each.step.path: key for each in chosen if (key := facts_of(each.intent).key)}


def refused_keys(every: Iterable[Write]) -> set[str]:
    """The idempotency keys whose last write was refused, and under which no write may have taken effect."""
    by_key: dict[str, list[Write]] = {}
    for each in every:
        if key := facts_of(each.intent).key:
            by_key.setdefault(key, []).append(each)
    harmless = ((key, own) for key, own in by_key.items() if all(each.fate == "nothing" for each in own))
    return {key for key, own in harmless if own[-1].is_refused}


def of_handlers(every: Iterable[Write]) -> list[Event]:
    """The intents of those that a Workfile has, or may have, made in answer to a failure."""
    return [each.intent for each in every if each.fate != "nothing" and _HANDLER.search(each.step.path)]


def is_unknown(record: Event) -> bool:
    """Whether it closes an attempt or a hold, and does not say what came of the step."""
    facts, value = record.facts, record.value if isinstance(record.value, dict) else {}
    is_open = facts and (facts.cause or (facts.closes == "hold" and not facts.decision))
    return bool(is_open) or was_killed(value)


def forgotten_undos(every: Iterable[Write], kept: Sequence[Event]) -> list[tuple[Event, Event]]:
    """The intent of each step that is kept though its undo is not, and that of the undo."""
    ids = {each.id for each in kept}
    first = {each.facts.step: each for each in reversed(kept) if each.facts}
    left = (each for each in every if each.undoes and each.intent.id not in ids)
    return [(first[each.undoes], each.intent) for each in left if each.undoes in first]


def forgotten_effects(events: Sequence[Event], kept: Sequence[Event]) -> list[Write]:
    """The writes that took effect and are not kept, but for those that were undone and their undos."""
    ids = {each.id for each in kept}
    left = [each for each in writes(events) if each.fate == "done" and each.intent.id not in ids]
    undone = {each.undoes for each in left}
    return [each for each in left if not each.undoes and each.step.path not in undone]


def _follow(write: Write, event: Event, facts: Facts) -> None:
    if facts.opens == "hold":
        write.fate, write.is_reconciling = "in doubt", False
    elif facts.decision:
        write.fate = "done" if facts.decision == "done" else "nothing"
    elif facts.closes == "action" and facts.step_id == write.step:  # One that had no intent never began.
        value = event.value if isinstance(event.value, dict) else {}
        error = value["error"] if isinstance(value.get("error"), dict) else {}
        if is_unknown(event) or facts.code == AMBIGUOUS:
            write.fate = "in doubt"
        elif event.status == "ok" and (facts.code in (None, "action.result") or error.get("took_effect")):
            write.fate = "done"
        else:
            details = _details(error)
            status = details.get("status") if isinstance(details, dict) else None
            # An earlier release recorded a redirect as a failure, though it may follow a write.
            is_redirect = isinstance(status, int) and 300 <= status < 400
            says_nothing = event.status != "ok" or details is UNSET or is_redirect or is_undecided(details)
            write.fate = "in doubt" if write.was_in_doubt and says_nothing else "nothing"
            write.is_refused = not says_nothing and isinstance(status, int) and 400 <= status < 500


def _details(error: JsonObject) -> Json:
    """UNSET where they are withheld or removed."""
    try:
        return workfile_json.decode(error.get("details", "null"))
    except ValueError:
        return UNSET


def _end(write: Write, note: Event) -> None:
    """What a `reconcile` found is recorded only in how the step ends."""
    told = note.description
    if write.is_reconciling and write.fate == "in doubt" and told["outcome"] != "cancelled":
        write.fate = "done" if told["outcome"] == "succeeded" else "nothing"
