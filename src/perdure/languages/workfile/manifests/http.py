"""The actions http.get and http.request. It also exports what the other http_ modules offer."""

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.languages.common.types import INT, STRING, Type, or_null, record
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.manifests import http_messages as messages
from perdure.languages.workfile.manifests.http_blueprints import Blueprint
from perdure.languages.workfile.manifests.http_messages import Access, Auth
from perdure.languages.workfile.manifests.http_reading import read_endpoint
from perdure.languages.workfile.operations import Operation, Statuses

__all__ = ["ERRORS", "OPERATIONS", "Access", "Blueprint", "read_endpoint", "with_access"]

ERRORS = "http.status", "http.transport", "http.body", "file.failed"

_BEARER, _BASIC = Auth("bearer", ("token",)), Auth("basic", ("username", "password"))


class _Direct(Struct, frozen=True):
    """An endpoint whose arguments are the request."""

    writes: bool
    access: Access = Access()

    def request(self, arguments: dict[str, Value], *, dry_run: bool) -> JsonObject:
        given = [kind for kind in messages.BODIES if arguments.get(kind) is not None]
        if len(given) > 1:
            raise Fault("fault.argument", f"A request has one body, and this has {' and '.join(given)}")
        body, described = messages.content(*((given[0], arguments[given[0]]) if given else (None, None)))
        saved, gateways = arguments.get("save_to"), messages.gateway_statuses(arguments.get("accept") or ())
        return body | messages.present(
            method=arguments.get("method", "POST") if self.writes else "GET",
            base=self.access.base,
            url=arguments["url"],
            query=messages.pairs(arguments.get("query"), "query"),
            headers=messages.headers([described, arguments.get("headers")]),
            auth=_BEARER.for_request(self.access) or _BASIC.for_request(self.access),
            key_header=messages.KEY_HEADER if self.writes else None,
            unknown=[str(gateway) for gateway in gateways if self.writes],
            save_to=None if saved is None else messages.path(saved, "save_to"),
        )

    def statuses(self, arguments: dict[str, Value]) -> Statuses:
        return Statuses(tuple(arguments.get("accept") or ()), tuple(arguments.get("refused") or ()))

    def result(self, arguments: dict[str, Value], response: JsonObject) -> Value:
        return messages.answer(response, arguments.get("accept") or ())


def with_access(operation: Operation, access: Access) -> Operation:
    """Binds one of OPERATIONS to a connection."""
    return replace(operation, endpoint=_Direct(operation.writes, access))


_COMMON = {
    "url": Type("string", description="Absolute, or relative to the connection's base_url"),
    "query": Type("map", nullable=True, description="A list repeats its name, and null is left out"),
    "headers": Type("map", nullable=True, items=or_null(STRING)),
    "accept": Type("list", nullable=True, items=INT, description="Statuses beyond 2xx that are a success"),
    "save_to": Type(
        "string", nullable=True, description="A file to which the body of a 2xx answer is streamed"
    ),
}

OPERATIONS = {
    "get": Operation(
        name="http.get",
        description="Reads a URL",
        writes=False,
        idempotency="inherent",
        arguments=record(**_COMMON),
        result=messages.RESPONSE,
        errors=ERRORS,
        endpoint=_Direct(writes=False),
    ),
    "request": Operation(
        name="http.request",
        description="Sends a request that may change something",
        writes=True,
        idempotency="none",
        arguments=record(
            **_COMMON,
            method=Type("string", enum=messages.METHODS, default="POST"),
            json=Type("any", nullable=True, description="A body, sent as JSON"),
            form=Type("map", nullable=True, description="A body, sent as a form"),
            body=Type("string", nullable=True, description="A body, sent as it is"),
            body_file=Type("string", nullable=True, description="A file whose bytes are the body"),
            refused=Type(
                "list", nullable=True, items=INT, description="Statuses beyond 4xx that say nothing was done"
            ),
            key_lifetime=Type(
                "duration", nullable=True, description="How long the service remembers an idempotency key"
            ),
            idempotent=Type("bool", default=False, description="Sending it twice does no more than once"),
        ),
        result=messages.RESPONSE,
        errors=ERRORS,
        endpoint=_Direct(writes=True),
    ),
}
