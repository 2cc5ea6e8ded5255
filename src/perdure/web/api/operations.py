"""Defines a row of the API's table of operations, and makes routes from such rows."""

import re
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from perdure.server.service import Service
from perdure.web import auth, urls
from perdure.web.api.responses import json_response
from perdure.web.errors import invalid

PARAMETER = re.compile(r"\{(\w+)\}")


class ApiCall(Struct, frozen=True):
    """One request to the API, as its handler gets it."""

    service: Service
    request: Request

    @property
    def run_id(self) -> str:
        return self.part("runId")

    def part(self, name: str) -> str:
        return str(self.request.path_params[name])


class Endpoint(Struct, frozen=True):
    method: Literal["GET", "POST"]
    path: str
    """Below /api, as OpenAPI writes it."""
    name: str
    summary: str
    handle: Callable[..., object]
    """Takes a `ApiCall`, and the parsed `request_type` if there is one. Returns a response, or its JSON."""
    returns: tuple[object, ...] | str
    """The types that its JSON may have, or another media type."""
    request_type: type[Struct] | None = None
    """The query of a GET, or the body of a POST."""
    creates: bool = False


def route(service: Service, operations: list[Endpoint]) -> Route:
    """Makes one route for the operations of one path."""
    by_method: dict[str, Endpoint] = {operation.method: operation for operation in operations}

    def endpoint(request: Request) -> Response:
        operation = by_method["GET" if request.method == "HEAD" else request.method]
        result = operation.handle(ApiCall(service, request), *_parsed_request(operation, request))
        return result if isinstance(result, Response) else json_response(result)

    return Route(urls.API + PARAMETER.sub(r"{\1:text}", operations[0].path), endpoint, methods=by_method)


def _parsed_request(operation: Endpoint, request: Request) -> list[Struct]:
    if operation.request_type is None:
        return []
    try:
        if operation.method == "GET":
            return [
                msgspec.convert(_query(request, operation.request_type), operation.request_type, strict=False)
            ]
        return [
            msgspec.json.decode(auth.body(request).decode("utf-8-sig") or "{}", type=operation.request_type)
        ]
    except (ValueError, RecursionError) as error:
        what = "query" if operation.method == "GET" else "body"
        raise invalid(f"the {what} is not usable: {error}") from None


def _query(request: Request, shape: type[Struct]) -> dict[str, Any]:
    lists = {field.encode_name for field in msgspec.structs.fields(shape) if field.default == ()}
    query: dict[str, Any] = {}
    for name, value in request.query_params.multi_items():
        if name in lists:
            query.setdefault(name, []).append(value)
        elif query.setdefault(name, value) != value:
            raise ValueError(f"it gives `{name}` twice")
    return query
