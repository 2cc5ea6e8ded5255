"""The web page. It is rendered here and works without its one script, which only keeps it up to date.

A page that changes something posts a form, and is then redirected, or shown again with what was typed.
"""

from collections.abc import Callable
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from perdure.server.service import Service
from perdure.web import auth, urls
from perdure.web.pages import assets, downloads, run_actions, run_list, run_page, sign_in, workflows
from perdure.web.pages.sign_in import error_page

__all__ = ["error_page", "routes"]


def routes(service: Service) -> list[BaseRoute]:
    def route(method: str, path: str, handle: Callable[[Service, Request], Response]) -> Route:
        return Route(path, partial(handle, service), methods=[method])

    return [
        route("GET", urls.HOME, run_list.runs),
        route("GET", urls.RUN, run_page.show),
        route("GET", f"{urls.RUN}/changes", run_page.changes),
        route("GET", f"{urls.RUN}/cancel", run_page.confirm_cancel),
        route("GET", f"{downloads.RUN}/export", downloads.export),
        route("GET", f"{downloads.RUN}/report", downloads.report),
        *(
            route("POST", f"{urls.RUN}/{name}", partial(run_page.act, action))
            for name, action in run_actions.ACTIONS.items()
        ),
        route("GET", "/workflows", workflows.folder),
        route("GET", urls.WORKFLOW, workflows.show),
        route("POST", urls.WORKFLOW, workflows.start),
        Route(urls.SIGN_IN, sign_in.sign_in, methods=["GET", "POST"]),
        Route(urls.SIGN_OUT, auth.sign_out, methods=["POST"]),
        Route(urls.SIGN_IN_STYLE, partial(assets.serve, "page.css")),
        *(Route(f"/static/{name}", partial(assets.serve, name)) for name in assets.MEDIA_TYPES),
    ]
