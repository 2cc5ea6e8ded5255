"""The web page: server-rendered, usable without its one script, and styled by its own static files."""

from starlette.routing import BaseRoute


def routes(service: object) -> list[BaseRoute]:
    return []
