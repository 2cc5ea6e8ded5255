"""Webhooks: a delivery to /hooks/PATH starts the workflow whose `http.webhook` trigger has that path."""

import time

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from perdure.definition.canonical_json import sha256
from perdure.errors import PerdureError
from perdure.server.service import Service
from perdure.server.workflow_folder import Hook
from perdure.web import auth, urls
from perdure.web.api.responses import json_response, started_response
from perdure.web.auth.request import visit
from perdure.web.errors import HttpError, refusal_of
from perdure.web.webhooks.payloads import Delivery
from perdure.web.webhooks.signatures import verified_identity


def routes(service: Service) -> list[BaseRoute]:
    def deliver(request: Request) -> Response:
        hook = service.hook(path := urls.hook_path(request.scope["path"]))
        if hook is None and service.is_unavailable(path):
            raise HttpError(
                503, "hook.unavailable", "this hook's workflow has a mistake, which the log names"
            )
        if hook and hook.secret_name is not None:
            identity = _signed(request, hook)
        else:
            visit(request).admit()
            identity = _vouched(request)
        if hook is None:
            raise HttpError(404, "request.not_found", "no workflow has a webhook with this path")
        try:
            if (delivery := Delivery(request, auth.body(request))).is_ping:
                return json_response({"runId": None, "isNew": False})
            return started_response(service.deliver(hook, identity, delivery.payload(service.secrets(hook))))
        except (HttpError, PerdureError) as error:
            service.log(f"warning: a delivery to {hook.path} is refused: {refusal_of(error).message}")
            raise

    return [Route(urls.HOOKS + "/{path:path}", deliver, methods=["POST"])]


def _signed(request: Request, hook: Hook) -> str:
    """Verifies a signed delivery, and returns its identity.

    Host and Origin are not checked. A signature cannot be borrowed as a cookie or an address can, so a
    tunnel's name can reach these hooks without reaching anything else.
    """
    if not hook.key:
        raise HttpError(
            503, "hook.secret_unset", "the variable with this hook's secret is not set on the server"
        )
    return verified_identity(request.headers, auth.body(request), hook.key, time.time())


def _vouched(request: Request) -> str:
    if key := request.headers.get("idempotency-key"):
        return f"id:{key}"
    return f"body:{sha256(auth.body(request))}?{request.scope['query_string'].decode('latin-1')}"
