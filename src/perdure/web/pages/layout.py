"""Renders a page, with what every template may use."""

import time

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from perdure.store.rows import seconds_of
from perdure.web import addresses, guard, rendering
from perdure.web.pages import assets
from perdure.web.views import wording


def page(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    html = rendering.render(
        f"pages/{template}",
        addresses=addresses,
        asset=assets.address,
        person=guard.name(request),
        named=wording.name,
        plain=wording.Wording().text,
        relative=_relative,
        **values,
    )
    return HTMLResponse(html.encode(errors="backslashreplace"), status)


def _relative(timestamp: str) -> str:
    """As in 5 min ago, or in 2 h."""
    ahead = seconds_of(timestamp) - time.time()
    if abs(ahead) < 60:
        return f"in {ahead:.0f} s" if ahead >= 1 else "just now"
    span = " ".join(rendering.duration(abs(ahead)).split()[:2])
    return f"in {span}" if ahead > 0 else f"{span} ago"
