"""The actions http.get and http.request, and the way in to the other http_ modules."""

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical import JsonObject
from perdure.definition.exact import Value
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.manifests import http_messages as messages
from perdure.languages.workfile.manifests.http_blueprints import Blueprint
from perdure.languages.workfile.manifests.http_messages import Access, Auth
from perdure.languages.workfile.manifests.http_reading import read_endpoint
from perdure.languages.workfile.operations import Operation
from perdure.languages.workfile.types import INT, STRING, Type, or_null, record

__all__ = ["ERRORS", "OPERATIONS", "Access", "Blueprint", "read_endpoint", "with_access"]

ERRORS = "http.status", "http.transport", "http.body"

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
        accepted = arguments.get("accept") or ()
        return body | messages.present(
            method=arguments.get("method", "POST") if self.writes else "GET",
            base=self.access.base,
            url=arguments["url"],
            query=messages.pairs(arguments.get("query"), "query"),
            headers=messages.headers([described, arguments.get("headers")]),
            auth=_BEARER.told(self.access) or _BASIC.told(self.access),
            key_header=messages.KEY_HEADER if self.writes else None,
            unknown=[str(each) for each in messages.GATEWAY_STATUSES if self.writes and each not in accepted],
        )

    def result(self, arguments: dict[str, Value], response: JsonObject) -> Value:
        return messages.answer(response, arguments.get("accept") or ())


def with_access(operation: Operation, access: Access) -> Operation:
    """One of OPERATIONS, through a connection."""
    return replace(operation, endpoint=_Direct(operation.writes, access))


_COMMON = {
    "url": Type("string", description="Absolute, or relative to the connection's base_url"),
    "query": Type("map", nullable=True, description="A list repeats its name, and null is left out"),
    "headers": Type("map", nullable=True, items=or_null(STRING)),
    "accept": Type("list", nullable=True, items=INT, description="Statuses beyond 2xx that are a success"),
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
            idempotent=Type("bool", default=False, description="Sending it twice does no more than once"),
        ),
        result=messages.RESPONSE,
        errors=ERRORS,
        endpoint=_Direct(writes=True),
    ),
}
