"""JSON responses, and the one shape of an error."""

from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from perdure.definition.canonical import plain
from perdure.errors import Position
from perdure.store.rows import Row
from perdure.web.refusals import Refusal


class Fault(Row, frozen=True):
    code: str
    message: str
    location: Position | None = None


class Error(Row, frozen=True):
    error: Fault


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(plain(msgspec.to_builtins(value)) + "\n", status, headers, "application/json")


def error_response(refusal: Refusal) -> Response:
    fault = Fault(refusal.code, refusal.message, refusal.location)
    return json_response(Error(fault), refusal.status_code, refusal.headers)
