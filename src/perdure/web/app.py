"""The server's application: the gate, and behind it the page, the API and the webhooks."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from perdure.errors import PerdureError
from perdure.serving.service import Service
from perdure.web import addresses, hooks, pages
from perdure.web.api import table
from perdure.web.api.responses import error_response
from perdure.web.guard import Access
from perdure.web.guard.gate import Gate
from perdure.web.refusals import refusal_of

__all__ = ["Access", "application", "routes"]


def application(service: Service, access: Access) -> ASGIApp:
    handlers = dict.fromkeys((HTTPException, PerdureError, Exception), _refuse)
    app = Starlette(routes=routes(service), exception_handlers=handlers)
    app.router.redirect_slashes = False
    return Gate(app, access, _refuse)


def routes(service: Service) -> list[BaseRoute]:
    return [*table.routes(service), *hooks.routes(service), *pages.routes(service)]


def _refuse(request: Request, error: Exception) -> Response:
    """A program gets JSON, and a person a page."""
    refusal, path = refusal_of(error), request.scope["path"]
    if f"{path}/".startswith((f"{addresses.API}/", f"{addresses.HOOKS}/")):
        return error_response(refusal)
    if refusal.status_code == 401 and path != addresses.SIGN_IN:
        query = request.scope["query_string"].decode("latin-1")
        wanted = f"{path}?{query}".removesuffix("?") if request.method == "GET" else addresses.HOME
        back = None if wanted == addresses.HOME else wanted
        return RedirectResponse(addresses.with_query(addresses.SIGN_IN, next=back), 303)
    return pages.error_page(request, refusal)
