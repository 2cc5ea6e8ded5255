"""An action as a Workfile sees it: typed, and bound to a connection."""

from typing import Literal, Protocol

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.catalog import Contract
from perdure.engine.requests import Effect
from perdure.languages.common.types import Type


class Refusal(Exception):
    """The other side's answer is a failure."""

    def __init__(
        self, code: str, message: str, details: Value = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details
        self.retry_after = retry_after


class Statuses(Struct, frozen=True):
    """What an author has said of the statuses of an answer."""

    accepted: tuple[int, ...] = ()
    refused: tuple[int, ...] = ()
    unknown: tuple[int, ...] = ()

    def leave_unknown(self, status: int) -> bool:
        """Whether a write that is answered so may or may not have happened.

        A server can fail after it has committed, and many answer a success with a redirect. So unless the
        author says more, only 2xx and 4xx tell.
        """
        is_told = status // 100 in (2, 4) or status in self.accepted or status in self.refused
        return status in self.unknown or not is_told


class Endpoint(Protocol):
    """How an action is an HTTP exchange. Its methods are pure, and may raise Fault."""

    def request(self, arguments: dict[str, Value], *, dry_run: bool) -> JsonObject:
        """For the HTTP connector. It holds only text and flags, and names variables for credentials."""

    def statuses(self, arguments: dict[str, Value]) -> Statuses: ...

    def result(self, arguments: dict[str, Value], response: JsonObject) -> Value:
        """Raises Refusal. Its caller checks the value against the action's type."""


class Operation(Struct, frozen=True, kw_only=True):
    name: str
    writes: bool
    idempotency: Literal["inherent", "keyed", "none"]
    key_lifetime: float | None = None
    """Of a keyed write: for how many seconds the service remembers a key."""
    arguments: Type
    """A map."""
    result: Type
    errors: tuple[str, ...] | None = None
    """The codes with which it may fail, where they are all known. One may end in `.*`."""
    description: str = ""
    connection: str | None = None
    pin: str | None = None
    """The digest of its manifest."""
    delegates_dry_run: bool = False
    """A write that the other side can rehearse, so a dry run sends it."""
    endpoint: Endpoint | None = None
    contract: Contract | None = None
    """Of the catalog's action that carries it out. With neither this nor an endpoint, it is `time.now`, or
    has no implementation and can only be tested."""
    function: str | None = None
    """MODULE:NAME, where a manifest has `python.call` carry it out."""

    @property
    def effect(self) -> Effect:
        return "read" if not self.writes else "write" if self.idempotency == "none" else "safe"
