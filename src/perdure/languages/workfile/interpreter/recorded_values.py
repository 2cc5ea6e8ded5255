"""Turns a Workfile's values into the canonical text that records hold, within limits on size and depth."""

from perdure import limits
from perdure.definition import workfile_json
from perdure.definition.unusable import Unusable, UnusableError
from perdure.definition.workfile_json import Value
from perdure.engine import dry_run
from perdure.errors import Position
from perdure.languages.workfile.expressions.signatures import UNUSABLE
from perdure.languages.workfile.interpreter.failures import fault


def encoded(value: Value, what: str, position: Position | None) -> str:
    """The text of a value that must be recorded. `what` names it in the fault if it cannot be."""
    if excess := _excess(value, limits.VALUE_BYTES):
        raise fault("fault.limit", f"{what} {excess}", position)
    try:
        return workfile_json.encode(value)
    except UnusableError as error:
        raise fault(UNUSABLE, f"{error}, in {what}", position) from None


def encoded_if_small(value: Value, most: int, *, is_dry_run: bool) -> str | None:
    """The text of a value that may go unrecorded, or None if it is unusable or longer than `most`."""
    if type(value) is int:
        return text if len(text := str(value)) <= most else None
    if _excess(value, most):
        return None
    try:
        text = workfile_json.encode(dry_run.nulled(value) if is_dry_run else value)
    except UnusableError:
        return None
    return text if len(text) <= most else None


def require_usable(value: Value, what: str, position: Position | None) -> None:
    for part in dry_run.parts(value):
        if type(part) is Unusable:
            raise fault(UNUSABLE, f"{part.why}, in {what}", position)


def shown(outputs: dict[str, Value]) -> dict[str, Value]:
    """The outputs as a run prints them: one of which any part is suppressed is null."""
    return {name: None if dry_run.is_suppressed(value) else value for name, value in outputs.items()}


def _excess(value: Value, most: int) -> str | None:
    """Says which limit a value exceeds. One with shared parts may be far larger as text than in memory."""
    size, level = 0, [value]
    for _ in range(limits.DATA_DEPTH + 1):
        below: list[Value] = []
        for item in level:
            match item:
                case dict():
                    size += len(item)
                    below += item.values()
                case list():
                    size += len(item)
                    below += item
                case str():
                    size += len(item)
                case _:
                    size += 1
            if size > most:
                return f"is larger than {limits.size(most)}"
        if not (level := below):
            return None
    return f"nests more than {limits.DATA_DEPTH} deep"
