"""Downloads of a run's artifact and report. They are the API's, except that a refusal is shown as a page."""

from starlette.requests import Request
from starlette.responses import Response

from perdure.server.service import Service
from perdure.web.api import queries
from perdure.web.api.operations import ApiCall

RUN = "/runs/{runId:text}"
"""With the API's name for the ID."""


def export(service: Service, request: Request) -> Response:
    return queries.export(ApiCall(service, request))


def report(service: Service, request: Request) -> Response:
    return queries.report(ApiCall(service, request))
