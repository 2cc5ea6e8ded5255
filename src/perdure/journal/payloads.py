"""Every payload of a run, by key, with the records that hold it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.journal import attempts, payload_slots
from perdure.journal.boundaries import INVOCATIONS, Boundaries, Boundary, delivered, facts_of
from perdure.journal.codec import FACTS
from perdure.journal.payload_classes import CLASS_OF, CLASSES
from perdure.journal.payload_slots import Slot
from perdure.journal.records import Event
from perdure.journal.state import Progress
from perdure.languages.workfile import SIGN_NOTE, STEP_NOTE


class Payload(Struct, frozen=True):
    key: str
    slot: Slot
    """As it is recorded, for comparing."""
    shown: Slot
    """As a report has it."""
    step: str | None
    boundary: str
    place: int
    """The sequence number at which its boundary begins."""
    records: Sequence[Event]

    @property
    def kind(self) -> str:
        return self.key.partition(":")[0]

    @property
    def of_class(self) -> str:
        return CLASS_OF[self.kind]

    def to_json(self) -> JsonObject:
        told = {"class": self.of_class, "state": self.shown.state}
        return told if self.shown.value is None else told | {"value": self.shown.value}


def inventory(
    events: Sequence[Event], props: JsonObject, progress: Progress, boundaries: Boundaries, standing: set[str]
) -> dict[str, Payload]:
    """In history order, and at one boundary in that of the classes. `standing` has the IDs of the notes with
    which the steps that have ended did so."""
    found = [*_inputs(events, props, progress), *_bindings(events, boundaries, standing)]
    for each in boundaries.all:
        for kind, slot, shown, records in _at(each, progress.sealed_at):
            place = each.events[0].sequence
            found.append(Payload(f"{kind}:{each.name}", slot, shown, each.path, each.name, place, records))
    found += _outputs(events, progress)
    found.sort(key=lambda each: (each.place, CLASSES.index(each.of_class)))
    return {each.key: each for each in found}


def root_inputs(props: JsonObject, progress: Progress) -> Slot:
    settings = progress.settings
    if not props and progress.has_lost("input:root"):
        return payload_slots.REMOVED
    if settings and (settings.pins or progress.closing_value().get(FACTS, {}).get("exact")):
        return payload_slots.present(
            {name: workfile_json.decode(text) for name, text in (settings.defaults | props).items()}
        )
    return payload_slots.present(props)


def root_outputs(progress: Progress) -> tuple[Slot, Slot] | None:
    """As they are recorded, and as they are shown. None unless the run has succeeded."""
    closing = progress.closing_value()
    if progress.close is None or progress.ending() != "completed":
        return None
    if not closing.get("value") and progress.has_lost("output:root"):
        slot = payload_slots.REMOVED
    elif "value" not in closing:
        slot = payload_slots.NOT_RECORDED
    else:
        is_exact = closing.get(FACTS, {}).get("exact")
        slot = Slot("present", closing["value"]) if is_exact else payload_slots.present(closing["value"])
    return slot, payload_slots.computed(slot, progress.close, progress.sealed_at)


def _inputs(events: Sequence[Event], props: JsonObject, progress: Progress) -> Iterator[Payload]:
    settings, holder = progress.settings, [each for each in events if each.type == "run_settings"]
    if settings is None:
        return
    slot = root_inputs(props, progress)
    yield Payload("input:root", slot, slot, None, "root.inputs", 0, holder)
    if trigger := settings.options.get("trigger"):
        is_gone = trigger[1] == "null" and progress.has_lost("trigger:root")
        slot = payload_slots.REMOVED if is_gone else Slot("present", trigger[1])
        yield Payload("trigger:root", slot, slot, None, "root.inputs", 0, holder)


def _at(boundary: Boundary, sealed_at: int | None) -> Iterator[tuple[str, Slot, Slot, Sequence[Event]]]:
    if boundary.kind in INVOCATIONS:
        asked = attempts.arguments(boundary)
        yield "arguments", asked, payload_slots.computed(asked, boundary.begun, sealed_at), boundary.events
        for kind, held in (
            ("result", attempts.result(boundary)),
            ("details", attempts.details(boundary)),
        ):
            if held:
                yield kind, held[0], payload_slots.received(*held), [held[1]]
    if boundary.kind == "agent" and (calls := attempts.tool_calls(boundary)):
        yield (
            "agent-tools",
            calls,
            payload_slots.computed(calls, boundary.events[-1], sealed_at),
            boundary.events,
        )
    if boundary.kind == "subscription":
        asked = payload_slots.arguments(boundary.begun, facts_of(boundary.begun))
        yield "request", asked, payload_slots.computed(asked, boundary.begun, sealed_at), [boundary.begun]
        if (answer := boundary.closed) and (slot := payload_slots.result(answer, facts_of(answer))):
            is_event = boundary.begun.description["request"].get("kind") == "event"
            told = delivered(answer.value) if is_event else {}
            slot = payload_slots.present(told["payload"]) if told else slot
            yield "event", slot, slot, [answer]


def _bindings(events: Sequence[Event], boundaries: Boundaries, standing: set[str]) -> Iterator[Payload]:
    """A binding is at its step's last invocation, if it has one. One that no longer stands is an `ending`."""
    invoked, counts = {each.ending.id: each for each in boundaries.all if each.ending}, Counter[str]()
    for note in (each for each in events if each.type == STEP_NOTE):
        counts[path := note.name] += 1
        if note.description["outcome"] == "succeeded" and "stop" not in note.description:
            key = f"binding:{path}" if note.id in standing else f"ending:{path}#{counts[path]}"
            at = invoked.get(note.id)
            name, place = (at.name, at.events[0].sequence) if at else (f"{path}.result", note.sequence)
            slot = payload_slots.binding(note, facts_of(note))
            yield Payload(key, slot, slot, path, name, place, [note])


def _outputs(events: Sequence[Event], progress: Progress) -> Iterator[Payload]:
    if progress.close is None or (outputs := root_outputs(progress)) is None:
        return
    facts = progress.closing_value().get(FACTS, {})
    copies = [each for each in events if each.type == "outputs" or (each.type == SIGN_NOTE and not each.name)]
    name = f"{facts['stop']['step']}.result" if facts.get("stop") else "root.outputs"
    yield Payload("output:root", *outputs, None, name, progress.close.sequence, [*copies, progress.close])
