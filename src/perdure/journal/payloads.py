"""Lists every payload of a run under the key by which `replay` and `reduce` name it."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine import notes
from perdure.journal import attempts, payload_slots
from perdure.journal.boundaries import INVOCATIONS, Boundaries, Boundary, delivered
from perdure.journal.payload_classes import CLASS_OF, CLASSES
from perdure.journal.payload_slots import Slot
from perdure.journal.records import Noted, Record, RunSettings, is_note, with_endings
from perdure.journal.state import Progress
from perdure.journal.steps import StepTree


class KeyedPayload(Struct, frozen=True):
    key: str
    slot: Slot
    """As it is recorded, for comparing."""
    shown: Slot
    """As a reader may see it."""
    step: str | None
    boundary: str
    place: int
    """The sequence number at which its boundary begins."""
    records: Sequence[Record]
    """The records that hold it."""

    @property
    def kind(self) -> str:
        return self.key.partition(":")[0]

    @property
    def of_class(self) -> str:
        return CLASS_OF[self.kind]

    def to_json(self) -> JsonObject:
        members = {"class": self.of_class, "state": self.shown.state}
        return members if self.shown.value is None else members | {"value": self.shown.value}


def inventory(
    journal: Sequence[Record], props: JsonObject, progress: Progress, boundaries: Boundaries, tree: StepTree
) -> dict[str, KeyedPayload]:
    """Return the payloads in history order, and those of one boundary in the order of their classes."""
    found = [*_inputs(journal, props, progress), *_bindings(journal, boundaries, tree)]
    for boundary in boundaries.all:
        name, place = boundary.name, boundary.events[0].sequence
        for kind, slot, shown, holders in _at(boundary, progress.sealed_at):
            found.append(KeyedPayload(f"{kind}:{name}", slot, shown, boundary.path, name, place, holders))
    found += _outputs(journal, progress)
    found.sort(key=lambda payload: (payload.place, CLASSES.index(payload.of_class)))
    return {payload.key: payload for payload in found}


def root_inputs(props: JsonObject, progress: Progress) -> Slot:
    settings, close = progress.settings, progress.close
    if not props and progress.has_lost("input:root"):
        return payload_slots.REMOVED
    if settings and (settings.pins or (close and close.conclusion.exact)):
        texts = settings.defaults | props
        return payload_slots.present({name: workfile_json.decode(text) for name, text in texts.items()})
    return payload_slots.present(props)


def root_outputs(progress: Progress) -> tuple[Slot, Slot] | None:
    """Return a run's outputs as they are recorded and as they are shown, or None unless it has completed."""
    if (close := progress.close) is None or close.outcome != "completed":
        return None
    value = close.payload.value
    if not value and progress.has_lost("output:root"):
        slot = payload_slots.REMOVED
    elif value is None and close.payload.output is None:
        slot = payload_slots.NOT_RECORDED
    else:
        slot = Slot("present", value) if close.conclusion.exact else payload_slots.present(value)
    return slot, payload_slots.computed(slot, close, progress.sealed_at)


def _inputs(journal: Sequence[Record], props: JsonObject, progress: Progress) -> Iterator[KeyedPayload]:
    if (settings := progress.settings) is None:
        return
    holders = [record for record in journal if isinstance(record, RunSettings)]
    slot = root_inputs(props, progress)
    yield KeyedPayload("input:root", slot, slot, None, "root.inputs", 0, holders)
    if trigger := settings.options.get("trigger"):
        is_gone = trigger[1] == "null" and progress.has_lost("trigger:root")
        slot = payload_slots.REMOVED if is_gone else Slot("present", trigger[1])
        yield KeyedPayload("trigger:root", slot, slot, None, "root.inputs", 0, holders)


def _at(boundary: Boundary, sealed_at: int | None) -> Iterator[tuple[str, Slot, Slot, Sequence[Record]]]:
    """Yield the kind of each payload at a boundary, its recorded and shown slots, and its records."""
    begun = boundary.begun
    if boundary.kind in INVOCATIONS:
        asked = attempts.arguments(boundary)
        yield "arguments", asked, payload_slots.computed(asked, begun, sealed_at), boundary.events
        for kind, held in ("result", attempts.result(boundary)), ("details", attempts.details(boundary)):
            if held:
                yield kind, held[0], payload_slots.received(*held), [held[1]]
    if boundary.kind == "agent" and (calls := attempts.tool_calls(boundary)):
        shown = payload_slots.computed(calls, boundary.events[-1], sealed_at)
        yield "agent-tools", calls, shown, boundary.events
    if boundary.kind == "subscription":
        asked = payload_slots.arguments(begun)
        yield "request", asked, payload_slots.computed(asked, begun, sealed_at), [begun]
        if (answer := boundary.closed) and (slot := payload_slots.result(answer)):
            is_event = begun.payload.arguments["request"].get("kind") == "event"
            if is_event and (delivery := delivered(answer.value)):
                slot = payload_slots.present(delivery["payload"])
            yield "event", slot, slot, [answer]


def _bindings(journal: Sequence[Record], boundaries: Boundaries, tree: StepTree) -> Iterator[KeyedPayload]:
    """A binding is at its step's last invocation, if it has one. One that no longer stands is an `ending`."""
    invoked = {boundary.ending.sequence: boundary for boundary in boundaries.all if boundary.ending}
    endings: dict[str, list[list[Noted[notes.StepEnded]]]] = {}
    """By path, the notes of each ending. A fork's own repeats an inherited one, and overrules its binding."""
    for record in with_endings(journal):
        if not is_note(record, notes.StepEnded):
            continue
        if record.sequence in tree.by_path[record.name].endings:
            endings.setdefault(record.name, []).append([record])
        else:
            endings[record.name][-1].append(record)
    for path, own in endings.items():
        for count, holders in enumerate(own, start=1):
            first = holders[0]
            if first.note.outcome == "succeeded" and first.note.stop is None:
                stands = tree.by_path[path].standing == first.sequence
                key = f"binding:{path}" if stands else f"ending:{path}#{count}"
                at = invoked.get(first.sequence)
                name, place = (at.name, at.events[0].sequence) if at else (f"{path}.result", first.sequence)
                slot = payload_slots.binding(holders[-1])
                yield KeyedPayload(key, slot, slot, path, name, place, holders)


def _outputs(journal: Sequence[Record], progress: Progress) -> Iterator[KeyedPayload]:
    if (close := progress.close) is None or (outputs := root_outputs(progress)) is None:
        return
    copies = [record for record in journal if is_note(record, notes.OutputsPrinted)]
    name = f"{stop.step}.result" if (stop := close.conclusion.stop) else "root.outputs"
    yield KeyedPayload("output:root", *outputs, None, name, close.sequence, [*copies, close])
