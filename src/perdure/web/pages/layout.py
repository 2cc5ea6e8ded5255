"""Renders a page, with the variables that every template may use."""

import time

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from perdure.journal.timestamps import seconds_of
from perdure.web import auth, templating, urls
from perdure.web.pages import assets
from perdure.web.views import text


def page(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    html = templating.render(
        f"pages/{template}",
        addresses=urls,
        asset=assets.address,
        person=auth.name(request),
        named=text.name,
        plain=text.plain,
        relative=_relative,
        **values,
    )
    return HTMLResponse(html.encode(errors="backslashreplace"), status)


def _relative(timestamp: str) -> str:
    """Words a time relative to now, as in `5 min ago` or `in 2 h`."""
    ahead = seconds_of(timestamp) - time.time()
    if abs(ahead) < 60:
        return f"in {ahead:.0f} s" if ahead >= 1 else "just now"
    span = " ".join(templating.duration(abs(ahead)).split()[:2])
    return f"in {span}" if ahead > 0 else f"{span} ago"
