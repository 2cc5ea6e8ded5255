"""The two messages of an attempt. One that is too large for Temporal goes through the object store."""

import json
import re
from typing import TYPE_CHECKING, Literal, TypeVar

import msgspec
from msgspec import Struct

from perdure import limits
from perdure.connectors.circumstances import Circumstances
from perdure.definition.canonical import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Done, Dropped, Effect, Failed, Outcome, StepId, Unknown
from perdure.secrets.masking import Secrets
from perdure.secrets.sealing import Seal, seal

if TYPE_CHECKING:
    from perdure.remote.objects import Objects

VERSION = 1
"""Rises whenever a worker of the release before would get an order wrong."""
OUTCOMES: dict[str, type[Outcome]] = {each.__name__: each for each in (Done, Failed, Unknown, Dropped)}

T = TypeVar("T")


class TransitError(Exception):
    """A message or a file cannot travel."""

    def __init__(self, message: str, *, is_lost: bool = False) -> None:
        super().__init__(message)
        self.is_lost = is_lost
        """Trying again will not bring it."""


class Blob(Struct, frozen=True):
    digest: str
    size: int


class Item(Struct, frozen=True, omit_defaults=True):
    """An entry of a folder, by its path from the root of all of a step's files."""

    path: str
    kind: Literal["file", "folder", "link", "gone"]
    mode: int = 0
    modified: int = 0
    """In nanoseconds."""
    content: Blob | None = None
    target: str = ""


class Order(Struct, kw_only=True, omit_defaults=True):
    run_id: str
    step: StepId
    key: str
    type: str
    effect: Effect
    timeout: float | None = None
    captured: tuple[str, ...] = ()
    arguments: JsonObject
    environment: dict[str, str | None] = {}
    """The variables that are the run's rather than the worker's. None unsets one."""
    earlier: list[Json] = []
    seals: dict[str, Seal] = {}
    """Of those three, as one list."""
    secrets: tuple[str, ...] = ()
    """Their names."""
    guessing: bool = True
    requires: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    version: str | None = None
    """Of the provider of a Python action."""
    place: Circumstances | None = None
    """With paths from the root. A request over HTTP has none."""
    files: list[Item] = []
    left_out: list[str] = []
    """The files of an isolated workspace that hold a secret."""
    bundle: Blob | None = None
    wanted: list[str] = []
    """The paths at and under which changes are sent back."""
    is_exact: bool = False
    """Whether links come back as links, and what was removed is too."""


class Report(Struct, kw_only=True, omit_defaults=True):
    kind: str
    outcome: JsonObject
    seals: dict[str, Seal] = {}
    root: str = ""
    """Where the files were on the worker."""
    files: list[Item] = []
    warnings: dict[str, str] = {}
    """By code."""


class Parcel(Struct, omit_defaults=True):
    version: int
    objects: str | None = None
    body: Json = None
    stored: Blob | None = None

    def opened(self, shape: type[T], objects: "Objects | None") -> T:
        if self.version != VERSION:
            raise TransitError("the runner and the worker have releases of perdure that do not work together")
        body = json.loads(needed(objects, "a large value").read(self.stored)) if self.stored else self.body
        return _converted(body, shape)


def parcel_of(data: bytes) -> Parcel:
    try:
        return _converted(json.loads(data), Parcel)
    except ValueError:
        raise TransitError("a message is not JSON", is_lost=True) from None


def wrapped(message: Order | Report, objects: "Objects | None") -> bytes:
    url = objects.url if objects else None
    if len(data := _encoded(Parcel(VERSION, url, message))) <= limits.INLINE_BYTES:
        return data
    store = needed(objects, f"a value of more than {limits.size(limits.INLINE_BYTES)}")
    return _encoded(Parcel(VERSION, url, stored=store.write(_encoded(message))))


def needed(objects: "Objects | None", what: str) -> "Objects":
    if objects is None:
        raise TransitError(f"{what} can only travel through an object store; name one with --objects URL")
    return objects


def concealed(value: Json, pointer: str, secrets: Secrets) -> tuple[Json, dict[str, Seal]]:
    """With a reference in place of each declared secret. One that is too short to tell from other text is
    left, or the other side would put its own value into all of that."""
    distinctive = secrets.distinctive()
    declared = {name: text for name, text in secrets.declared.items() if text.strip() in distinctive}
    certain = Secrets(declared, guessing=secrets.guessing)
    # A short one that was captured counts where it is a word of its own.
    short = secrets.spellings.difference(distinctive, map(str.strip, secrets.declared.values()))
    text = " ".join(withheld.strings(value)) if short else ""
    words = (each for each in short if re.search(rf"(?<![^\W_]){re.escape(each)}(?![^\W_])", text))
    certain.spellings = certain.spellings.union(distinctive, words)
    return seal(value, pointer, certain, is_secret=False)


def _encoded(message: Struct) -> bytes:
    """The standard library's JSON keeps any text, and integers of any size."""
    return json.dumps(msgspec.to_builtins(message), separators=(",", ":")).encode()


def _converted(value: Json, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise TransitError(f"a message is malformed: {error}", is_lost=True) from None
