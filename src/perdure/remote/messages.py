"""The two messages of an attempt. One that is too large for Temporal goes through the object store."""

import base64
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TypeVar

import msgspec
from msgspec import Struct

from perdure import limits
from perdure.connectors.context import StepPaths
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Done, Dropped, Effect, Failed, Outcome, StepId, Unknown
from perdure.remote.encryption import KeyPair, encrypt_to
from perdure.secrets.masking import Secrets
from perdure.secrets.sealing import Seal

if TYPE_CHECKING:
    from perdure.remote.objects import Objects

VERSION = 2
"""Rises whenever a worker of the release before would get an order wrong."""
OUTCOMES: dict[str, type[Outcome]] = {each.__name__: each for each in (Done, Failed, Unknown, Dropped)}

T = TypeVar("T")


class TransitError(Exception):
    """A message or a file cannot travel."""

    def __init__(self, message: str, *, is_lost: bool = False) -> None:
        super().__init__(message)
        self.is_lost = is_lost
        """Trying again will not bring it."""


class KeyMissing(TransitError):
    """A message is encrypted, and no key at hand opens it."""


class Blob(Struct, frozen=True, omit_defaults=True):
    digest: str
    size: int
    key: str = ""
    """Under which it is encrypted. Only a message that is encrypted itself names such a blob."""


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
    send_by: float | None = None
    """After this time a service may have forgotten the step's idempotency key."""
    captured: tuple[str, ...] = ()
    arguments: JsonObject
    environment: dict[str, str | None] = {}
    """The variables that are the run's rather than the worker's. None unsets one."""
    earlier: list[Json] = []
    secrets: tuple[str, ...] = ()
    """The names of those that the workflow declares."""
    held: list[str] = []
    """The secrets that are in this order or its files, for the worker to mask."""
    reply_key: str = ""
    """The public key to which a report is encrypted."""
    is_private: bool = False
    """Whether all that comes back is encrypted, since it may hold a secret that the worker cannot know."""
    is_secret: bool = False
    """Whether all that the step produces is a secret."""
    logs_captures: bool = False
    """Whether a captured stream that gives no value comes back as a masked log."""
    guessing: bool = True
    requires: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    keyed_variables: list[str] | None = None
    """Those of the runner's that are in a node's key and do not travel. None outside a build."""
    version: str | None = None
    """Of the provider of a Python action."""
    place: StepPaths | None = None
    """With paths from the root. A request over HTTP has none."""
    files: list[Item] = []
    bundle: Blob | None = None
    wanted: list[str] = []
    """The paths at and under which changes are sent back."""
    is_exact: bool = False
    """Whether links come back as links, and what was removed is too."""


class Report(Struct, kw_only=True, omit_defaults=True):
    kind: str
    outcome: JsonObject
    held: list[str] = []
    """The secrets that the worker has found in this report or its files, for the runner to seal and mask."""
    seals: dict[str, Seal] = {}
    """Only in version 1, which took secrets out of a result."""
    variables: str = ""
    """What a node of a build had of them, as `variables.described` gives it."""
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
    is_encrypted: bool = False
    """If so, a `body` is in Base64."""

    def opened(self, shape: type[T], objects: "Objects | None", keys: Iterable[KeyPair] = ()) -> T:
        """A report of version 1 is still read, since its step may have been under way at an upgrade."""
        if self.version != VERSION and (self.version, shape) != (1, Report):
            raise TransitError("the runner and the worker have releases of perdure that do not work together")
        if not (self.stored or self.is_encrypted):
            return _converted(self.body, shape)
        data = (
            needed(objects, "a large value").read(self.stored) if self.stored else base64.b64decode(self.body)
        )
        readings = (key.decrypt(data) for key in keys) if self.is_encrypted else [data]
        if (text := next(filter(None, readings), None)) is None:
            raise KeyMissing("it is encrypted, and no key at hand opens it")
        return _converted(json.loads(text), shape)


def parcel_of(data: bytes) -> Parcel:
    try:
        return _converted(json.loads(data), Parcel)
    except ValueError:
        raise TransitError("a message is not JSON", is_lost=True) from None


def wrapped(message: Order | Report, objects: "Objects | None", public_key: str | None = None) -> bytes:
    """With a `public_key` it is encrypted."""
    parcel, content = Parcel(VERSION, objects.url if objects else None, message), None
    if public_key:
        content = encrypt_to(public_key, _encoded(message))
        parcel.body, parcel.is_encrypted = base64.b64encode(content).decode(), True
    if len(data := _encoded(parcel)) <= limits.INLINE_BYTES:
        return data
    store = needed(objects, f"a value of more than {limits.size(limits.INLINE_BYTES)}")
    parcel.body, parcel.stored = None, store.write(content or _encoded(message))
    return _encoded(parcel)


def needed(objects: "Objects | None", what: str) -> "Objects":
    if objects is None:
        raise TransitError(f"{what} can only travel through an object store; name one with --objects URL")
    return objects


def secrets_in(value: Json, secrets: Secrets) -> set[str]:
    """Also looks at the JSON text, which has the numbers, and the keys that say what their values are."""
    found: set[str] = set()
    if not secrets.are_surely_absent(value):
        for text in "\n".join(withheld.strings(value)), json.dumps(value):
            found |= secrets.found_in(text.encode(errors="replace"))
            found.update(text[each.start : each.end] for each in secrets.guesses(text))
    return found


def _encoded(message: Struct) -> bytes:
    """The standard library's JSON keeps any text, and integers of any size."""
    return json.dumps(msgspec.to_builtins(message), separators=(",", ":")).encode()


def _converted(value: Json, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise TransitError(f"a message is malformed: {error}", is_lost=True) from None
