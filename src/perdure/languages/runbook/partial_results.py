"""A step's result of which some members have no value, such as a body that is not text."""

from collections.abc import Sequence

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.requests import StepError
from perdure.errors import Position
from perdure.languages.runbook import member_reads
from perdure.languages.runbook.nodes import Block
from perdure.languages.runbook.references import (
    OBJECT_TEXT,
    Binding,
    Bindings,
    Opaque,
    Unresolved,
    look_up,
    named_in,
)


class Partial(Opaque):
    """Reading one of the `unusable` members, or passing on the whole, is an error that says why."""

    def __init__(self, members: JsonObject, unusable: dict[str, str], position: Position | None) -> None:
        self.members = members
        self.unusable = unusable
        self._position = position

    def look_up(self, keys: Sequence[str]) -> str | Unresolved:
        if not keys:
            return OBJECT_TEXT
        if keys[0] in self.unusable:
            raise self._error(keys[0])
        return look_up(".".join(["whole", *keys]), {"whole": Binding(self.members)})

    def to_json(self) -> Json:
        raise self._error(next(iter(self.unusable)))

    def _error(self, member: str) -> StepError:
        return StepError("value.unusable", self.unusable[member], self._position)


def bindable(members: JsonObject, unusable: dict[str, str] | None, position: Position | None) -> Binding:
    """`unusable` says, for each member that has no value, why it has none and what to do."""
    return Binding(Partial(members, unusable, position) if unusable else members)


def narrowed(bindings: Bindings, block: Block) -> Bindings:
    """For a block that takes plain values, replaces each partial result with its usable
    members, if it reads no others.
    """
    named = named_in(block.code, bindings).items()
    partials = {name: binding.value for name, binding in named if isinstance(binding.value, Partial)}
    for name, keys in member_reads.in_block(block) if partials else ():
        if name in partials and (not keys or keys[0] in partials[name].unusable):
            del partials[name]
    usable = {
        name: Binding({key: member for key, member in partial.members.items() if key not in partial.unusable})
        for name, partial in partials.items()
    }
    return bindings | usable if usable else bindings
