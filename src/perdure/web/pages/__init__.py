"""The web page. It is rendered here and works without its one script, which only keeps it up to date.

A page that changes something posts a form, and is then redirected, or shown again with what was typed.
"""

from collections.abc import Callable
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from perdure.serving.service import Service
from perdure.web import addresses, guard
from perdure.web.pages import assets, deciding, downloads, entrance, listing, run_page, workflows
from perdure.web.pages.entrance import error_page

__all__ = ["error_page", "routes"]


def routes(service: Service) -> list[BaseRoute]:
    def route(method: str, path: str, handle: Callable[[Service, Request], Response]) -> Route:
        return Route(path, partial(handle, service), methods=[method])

    return [
        route("GET", addresses.HOME, listing.runs),
        route("GET", addresses.RUN, run_page.show),
        route("GET", f"{addresses.RUN}/changes", run_page.changes),
        route("GET", f"{addresses.RUN}/cancel", run_page.confirm_cancel),
        route("GET", f"{downloads.RUN}/export", downloads.export),
        route("GET", f"{downloads.RUN}/report", downloads.report),
        *(
            route("POST", f"{addresses.RUN}/{name}", partial(run_page.act, action))
            for name, action in deciding.ACTIONS.items()
        ),
        route("GET", "/workflows", workflows.folder),
        route("GET", addresses.WORKFLOW, workflows.show),
        route("POST", addresses.WORKFLOW, workflows.start),
        Route(addresses.SIGN_IN, entrance.sign_in, methods=["GET", "POST"]),
        Route(addresses.SIGN_OUT, guard.sign_out, methods=["POST"]),
        Route(addresses.SIGN_IN_STYLE, partial(assets.serve, "page.css")),
        *(Route(f"/static/{name}", partial(assets.serve, name)) for name in assets.MEDIA_TYPES),
    ]
