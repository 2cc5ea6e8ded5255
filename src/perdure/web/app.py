"""The server's ASGI application: the page, the API and the webhooks, all behind one middleware."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from perdure.errors import PerdureError
from perdure.server.service import Service
from perdure.web import pages, urls, webhooks
from perdure.web.api.responses import error_response
from perdure.web.api.routes import api_routes
from perdure.web.auth import AccessPolicy
from perdure.web.auth.middleware import AuthMiddleware
from perdure.web.errors import refusal_of

__all__ = ["AccessPolicy", "application", "routes"]


def application(service: Service, access: AccessPolicy) -> ASGIApp:
    handlers = dict.fromkeys((HTTPException, PerdureError, Exception), _refuse)
    app = Starlette(routes=routes(service), exception_handlers=handlers)
    app.router.redirect_slashes = False
    return AuthMiddleware(app, access, _refuse)


def routes(service: Service) -> list[BaseRoute]:
    return [*api_routes(service), *webhooks.routes(service), *pages.routes(service)]


def _refuse(request: Request, error: Exception) -> Response:
    """Answers with JSON under /api and /hooks, and with a page anywhere else."""
    refusal, path = refusal_of(error), request.scope["path"]
    if f"{path}/".startswith((f"{urls.API}/", f"{urls.HOOKS}/")):
        return error_response(refusal)
    if refusal.status_code == 401 and path != urls.SIGN_IN:
        query = request.scope["query_string"].decode("latin-1")
        wanted = f"{path}?{query}".removesuffix("?") if request.method == "GET" else urls.HOME
        back = None if wanted == urls.HOME else wanted
        return RedirectResponse(urls.with_query(urls.SIGN_IN, next=back), 303)
    return pages.error_page(request, refusal)
