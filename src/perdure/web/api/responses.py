"""JSON responses, and the one shape of an error."""

import re
from collections.abc import Mapping

import msgspec
from starlette.responses import Response

from perdure.definition.canonical_json import plain
from perdure.errors import Position
from perdure.journal.models import Row
from perdure.runs.client_types import StartedRun
from perdure.web import urls
from perdure.web.errors import HttpError


class ErrorDetail(Row, frozen=True):
    code: str
    message: str
    location: Position | None = None


class Error(Row, frozen=True):
    error: ErrorDetail


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(plain(msgspec.to_builtins(value)) + "\n", status, headers, "application/json")


def started_response(started: StartedRun) -> Response:
    location = {"Location": urls.api_run(started.run_id)}
    return json_response(started, 201 if started.is_new else 200, location)


def attachment(run_id: str, suffix: str) -> dict[str, str]:
    """Returns the header that makes a browser save a response, under a name that any file system takes."""
    safe = re.sub(r"[^A-Za-z0-9._@-]+", "-", run_id)[:120].strip(".-")
    return {"Content-Disposition": f'attachment; filename="{safe or "run"}{suffix}"'}


def error_response(refusal: HttpError) -> Response:
    fault = ErrorDetail(refusal.code, refusal.message, refusal.location)
    return json_response(Error(fault), refusal.status_code, refusal.headers)
