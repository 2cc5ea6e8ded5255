"""An action as a Workfile sees it: typed, and bound to a connection."""

from typing import Literal, Protocol

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.catalog import Contract
from perdure.engine.requests import Effect
from perdure.languages.common.types import Type


class ServiceRefusal(Exception):
    """The service's answer is a definite failure."""

    def __init__(
        self, code: str, message: str, details: Value = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details
        self.retry_after = retry_after


class Statuses(Struct, frozen=True):
    """The HTTP statuses that an author has declared to mean success, failure or an unknown outcome."""

    accepted: tuple[int, ...] = ()
    refused: tuple[int, ...] = ()
    unknown: tuple[int, ...] = ()

    def leave_unknown(self, status: int) -> bool:
        """Whether a write that gets this status may or may not have happened.

        A server can fail after it has committed, and many answer a success with a redirect. So unless the
        author declares more, only 2xx and 4xx settle the outcome.
        """
        is_settled = status // 100 in (2, 4) or status in self.accepted or status in self.refused
        return status in self.unknown or not is_settled


class HttpEndpoint(Protocol):
    """Turns an action into an HTTP request, and the response into its result. The methods
    are pure, and may raise Fault.
    """

    def request(self, arguments: dict[str, Value], *, dry_run: bool) -> JsonObject:
        """Returns the request for the HTTP connector. It has only text and flags, and
        names variables for credentials.
        """

    def statuses(self, arguments: dict[str, Value]) -> Statuses: ...

    def result(self, arguments: dict[str, Value], response: JsonObject) -> Value:
        """Returns the action's result, or raises if the response is a failure. The caller
        checks the result's type.
        """


class Operation(Struct, frozen=True, kw_only=True):
    name: str
    writes: bool
    idempotency: Literal["inherent", "keyed", "none"]
    key_lifetime: float | None = None
    """For a keyed write, the number of seconds for which the service remembers a key."""
    arguments: Type
    """It is always a map."""
    result: Type
    errors: tuple[str, ...] | None = None
    """The codes with which it may fail, where they are all known. One may end in `.*`."""
    description: str = ""
    connection: str | None = None
    pin: str | None = None
    """The digest of its manifest."""
    delegates_dry_run: bool = False
    """Whether it is a write that the service can rehearse, so that a dry run sends it."""
    endpoint: HttpEndpoint | None = None
    contract: Contract | None = None
    """The catalog's action that carries it out. With neither this nor an endpoint, the operation is
    `time.now`, or it has no implementation and can only be tested.
    """
    function: str | None = None
    """MODULE:NAME, where a manifest has `python.call` carry it out."""

    @property
    def effect(self) -> Effect:
        return "read" if not self.writes else "write" if self.idempotency == "none" else "safe"
