"""A step's result of which some members have no value, such as a body that is not text."""

from collections.abc import Sequence

from perdure.definition.canonical import Json, JsonObject
from perdure.engine.requests import StepError
from perdure.errors import Position
from perdure.languages.markdown.references import OBJECT_TEXT, Binding, Opaque, Unresolved, look_up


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
