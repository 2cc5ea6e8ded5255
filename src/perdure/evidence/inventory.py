"""Every payload of a run, by key, with the records that hold it."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from perdure.definition import exact
from perdure.definition.canonical import JsonObject
from perdure.evidence import invocations, slots
from perdure.evidence.boundaries import INVOCATIONS, Boundaries, Boundary, delivered, facts_of
from perdure.evidence.classes import CLASS_OF, CLASSES
from perdure.evidence.progress import Progress
from perdure.evidence.run_record import RunRecord
from perdure.evidence.slots import Slot
from perdure.languages.workfile import SIGN_NOTE, STEP_NOTE
from perdure.store.records import FACTS, Event


class Payload(Struct, frozen=True):
    key: str
    slot: Slot
    boundary: str
    place: int
    """The sequence number at which its boundary begins."""
    records: Sequence[Event]
    superseded: bool = False

    @property
    def kind(self) -> str:
        return self.key.partition(":")[0]

    @property
    def of_class(self) -> str:
        return CLASS_OF[self.kind]

    def to_json(self) -> JsonObject:
        told = {"class": self.of_class, "state": self.slot.state}
        return told if self.slot.value is None else told | {"value": self.slot.value}


def inventory(
    events: Sequence[Event], props: JsonObject, progress: Progress, boundaries: Boundaries, record: RunRecord
) -> dict[str, Payload]:
    """In history order, and at one boundary in the order of the classes."""
    found = [*_inputs(events, props, progress), *_bindings(events, boundaries, record)]
    for each in boundaries.all:
        for kind, slot, records in _at(each):
            place = each.events[0].sequence
            found.append(Payload(f"{kind}:{each.name}", slot, each.name, place, records, each.superseded))
    found += _outputs(events, progress)
    found.sort(key=lambda each: (each.place, CLASSES.index(each.of_class)))
    return {each.key: each for each in found}


def _inputs(events: Sequence[Event], props: JsonObject, progress: Progress) -> Iterator[Payload]:
    settings, holder = progress.settings, [each for each in events if each.type == "run_settings"]
    if settings is None:
        return
    slot = slots.present(props)
    if not props and ("inputs" in progress.removed or "input:root" in progress.removed_keys):
        slot = slots.REMOVED
    elif settings.pins or progress.closing_value().get(FACTS, {}).get("exact"):
        slot = slots.present({name: exact.decode(text) for name, text in (settings.defaults | props).items()})
    yield Payload("input:root", slot, "root.inputs", 0, holder)
    if trigger := settings.options.get("trigger"):
        is_gone = trigger[1] == "null" and (
            "inputs" in progress.removed or "trigger:root" in progress.removed_keys
        )
        slot = slots.REMOVED if is_gone else Slot("present", trigger[1])
        yield Payload("trigger:root", slot, "root.inputs", 0, holder)


def _at(boundary: Boundary) -> Iterator[tuple[str, Slot, Sequence[Event]]]:
    if boundary.kind in INVOCATIONS:
        yield "arguments", invocations.arguments(boundary), boundary.events
        for kind, held in (
            ("result", invocations.result(boundary)),
            ("details", invocations.details(boundary)),
        ):
            if held:
                yield kind, held[0], [held[1]]
    if boundary.kind == "agent" and (calls := invocations.tool_calls(boundary)):
        yield "agent-tools", calls, boundary.events
    if boundary.kind == "subscription":
        yield "request", slots.arguments(boundary.begun, facts_of(boundary.begun)), [boundary.begun]
        if (answer := boundary.closed) and (slot := slots.result(answer, facts_of(answer))):
            is_event = boundary.begun.description["request"].get("kind") == "event"
            told = delivered(answer.value) if is_event else {}
            yield "event", slots.present(told["payload"]) if told else slot, [answer]


def _bindings(events: Sequence[Event], boundaries: Boundaries, record: RunRecord) -> Iterator[Payload]:
    """A step's binding is at its last invocation, if it has one. The records of all its endings hold it."""
    notes: dict[str, list[Event]] = {}
    for note in (each for each in events if each.type == STEP_NOTE):
        notes.setdefault(note.name, []).append(note)
    invoked = {each.ending.id: each for each in boundaries.all if each.ending}
    for path, own in notes.items():
        if (slot := record.steps[path].binding) and "stop" not in (last := own[-1]).description:
            at = invoked.get(last.id)
            name, place = (at.name, at.events[0].sequence) if at else (f"{path}.result", last.sequence)
            yield Payload(f"binding:{path}", slot, name, place, own)


def _outputs(events: Sequence[Event], progress: Progress) -> Iterator[Payload]:
    closing = progress.closing_value()
    facts = closing.get(FACTS, {})
    if progress.close is None or progress.ending() != "completed":
        return
    if "value" not in closing:
        slot = slots.REMOVED
    else:
        slot = Slot("present", closing["value"]) if facts.get("exact") else slots.present(closing["value"])
    copies = [each for each in events if each.type == "outputs" or (each.type == SIGN_NOTE and not each.name)]
    name = f"{facts['stop']['step']}.result" if facts.get("stop") else "root.outputs"
    yield Payload("output:root", slot, name, progress.close.sequence, [*copies, progress.close])
