"""The small values that records and the store's rows share."""

import contextlib
import json
from typing import Annotated, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from perdure.definition.canonical_json import Json
from perdure.engine.requests import Signature
from perdure.errors import WorkflowRecordMalformedError
from perdure.journal.timestamps import Timestamp

T = TypeVar("T")

Status: TypeAlias = Literal["running", "suspended", "interrupted", "completed", "failed", "cancelled"]
Decision: TypeAlias = Literal["done", "fail", "again"]
Name = Annotated[str, Meta(min_length=1)]


class Row(Struct, frozen=True, rename="camel", omit_defaults=True):
    """A value that is stored or printed as JSON, with its members in camel case."""


class Decider(Row, frozen=True):
    """Who made a decision, when, and why."""

    actor: str
    at: Timestamp
    reason: str | None = None

    @property
    def signature(self) -> Signature:
        """The same, as a program is told it."""
        return Signature(self.actor, self.at, self.reason)


def checked(value: Json, shape: type[T], what: str) -> T:
    """Converts `value` to `shape`. The error quotes none of it, since it may be private."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError):
        raise WorkflowRecordMalformedError(f"{what} is malformed") from None


def load_json(text: str, what: str) -> Json:
    """Only the slower parser takes the escape of a lone surrogate."""
    with contextlib.suppress(ValueError, RecursionError):
        return msgspec.json.decode(text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise WorkflowRecordMalformedError(f"{what} is not JSON") from None
