"""How a run stores its trigger's payload, of which some parts may be unusable."""

from perdure.definition import unusable, workfile_json
from perdure.definition.workfile_json import Value

_REASONS = "$unusable"


def storable(payload: dict[str, Value]) -> Value:
    value, reasons = unusable.separated(payload)
    return value | {_REASONS: reasons} if reasons else value


def decode(text: str) -> Value:
    value = workfile_json.decode(text)
    if isinstance(value, dict) and _REASONS in value:
        return unusable.joined(value, value.pop(_REASONS))
    return value
