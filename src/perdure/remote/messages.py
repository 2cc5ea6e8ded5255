"""The two messages of an attempt: the runner's order and the worker's report.

A message that is too large for Temporal goes through the object store.
"""

import base64
import json
from collections.abc import Iterable
from typing import Literal, Protocol, TypeVar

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

VERSION = 2
"""Rises whenever a worker of the release before would get an order wrong."""
OUTCOMES: dict[str, type[Outcome]] = {kind.__name__: kind for kind in (Done, Failed, Unknown, Dropped)}

T = TypeVar("T")


class TransitError(Exception):
    """A message or a file cannot travel."""

    def __init__(self, message: str, *, is_lost: bool = False) -> None:
        super().__init__(message)
        self.is_lost = is_lost
        """Whether it is gone for good, so that trying again will not help."""


class KeyMissing(TransitError):
    """A message is encrypted, and no key at hand opens it."""


class Blob(Struct, frozen=True, omit_defaults=True):
    """Names some content in the object store."""

    digest: str
    size: int
    key: str = ""
    """The key under which it is encrypted. Only a message that is encrypted itself names such a blob."""


class BlobStore(Protocol):
    """The part of the object store that a large message needs."""

    url: str

    def write(self, data: bytes) -> Blob: ...

    def read(self, blob: Blob) -> bytes: ...


Store = TypeVar("Store", bound=BlobStore)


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
    """What a runner asks a worker to do."""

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
    """The names of the secrets that the workflow declares."""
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
    """The runner's variables that are in a node's key and do not travel. It is None outside a build."""
    version: str | None = None
    """The version of a Python action's provider."""
    place: StepPaths | None = None
    """Its paths are relative to the root of the step's files. An action that runs no process has none."""
    files: list[Item] = []
    bundle: Blob | None = None
    wanted: list[str] = []
    """The paths at and under which changes are sent back."""
    is_exact: bool = False
    """Whether links come back as links, and what was removed is too."""


class WorkerReport(Struct, kw_only=True, omit_defaults=True):
    """What a worker sends back. `kind` names the class of the `outcome`."""

    kind: str
    outcome: JsonObject
    held: list[str] = []
    """The secrets that the worker has found in this report or its files, for the runner to seal and mask."""
    seals: dict[str, Seal] = {}
    """Only in version 1, which took secrets out of a result."""
    variables: str = ""
    """The variables that a node of a build had there, as `variables.described` gives it."""
    root: str = ""
    """Where the files were on the worker."""
    files: list[Item] = []
    warnings: dict[str, str] = {}
    """The message of each warning, by its code."""


class Envelope(Struct, omit_defaults=True):
    """What Temporal carries: a message itself, or the blob that has it."""

    version: int
    objects: str | None = None
    body: Json = None
    stored: Blob | None = None
    is_encrypted: bool = False
    """If it is encrypted, a `body` is in Base64."""

    def opened(self, shape: type[T], objects: BlobStore | None, keys: Iterable[KeyPair] = ()) -> T:
        """A report of version 1 is still read, since its step may have been under way at an upgrade."""
        if self.version != VERSION and (self.version, shape) != (1, WorkerReport):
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


def envelope_of(data: bytes) -> Envelope:
    try:
        return _converted(json.loads(data), Envelope)
    except ValueError:
        raise TransitError("a message is not JSON", is_lost=True) from None


def wrapped(message: Order | WorkerReport, objects: BlobStore | None, public_key: str | None = None) -> bytes:
    """Puts the message in an envelope, and encrypts it if there is a `public_key`."""
    envelope, content = Envelope(VERSION, objects.url if objects else None, message), None
    if public_key:
        content = encrypt_to(public_key, _encoded(message))
        envelope.body, envelope.is_encrypted = base64.b64encode(content).decode(), True
    if len(data := _encoded(envelope)) <= limits.INLINE_BYTES:
        return data
    store = needed(objects, f"a value of more than {limits.size(limits.INLINE_BYTES)}")
    envelope.body, envelope.stored = None, store.write(content or _encoded(message))
    return _encoded(envelope)


def needed(objects: Store | None, what: str) -> Store:
    """Returns the object store, or says that `what` cannot travel without one."""
    if objects is None:
        raise TransitError(f"{what} can only travel through an object store; name one with --objects URL")
    return objects


def secrets_in(value: Json, secrets: Secrets) -> set[str]:
    """The secrets in a value. Its JSON text is searched too, since that has the numbers and the
    telling keys."""
    found: set[str] = set()
    if not secrets.are_surely_absent(value):
        for text in "\n".join(withheld.strings(value)), json.dumps(value):
            found |= secrets.found_in(text.encode(errors="replace"))
            found.update(text[guess.start : guess.end] for guess in secrets.guesses(text))
    return found


def _encoded(message: Struct) -> bytes:
    """The standard library's JSON keeps any text, and integers of any size."""
    return json.dumps(msgspec.to_builtins(message), separators=(",", ":")).encode()


def _converted(value: Json, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise TransitError(f"a message is malformed: {error}", is_lost=True) from None
