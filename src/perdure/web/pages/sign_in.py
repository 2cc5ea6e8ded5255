"""The pages that may be seen without the token: signing in, and a refusal."""

from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response

from perdure.web import auth, urls
from perdure.web.auth.request import visit
from perdure.web.errors import HttpError
from perdure.web.pages.layout import page
from perdure.web.pages.posted_forms import Posted


def sign_in(request: Request) -> Response:
    if request.method != "POST":
        return _sign_in_page(request, auth.name(request), request.query_params.get("next"))
    posted = Posted(request)
    try:
        return auth.sign_in(request, posted["token"], posted["name"], posted["next"])
    except HttpError as refusal:
        return _sign_in_page(request, posted["name"], posted["next"], refusal)


def error_page(request: Request, refusal: HttpError) -> Response:
    if refusal.status_code == HTTPStatus.UNAUTHORIZED:
        query = request.query_params
        return _sign_in_page(request, query.get("name"), query.get("next"), refusal)
    heading = HTTPStatus(refusal.status_code).phrase.capitalize()
    response = page(request, "error.html", refusal.status_code, heading=heading, refusal=refusal)
    response.headers.update(refusal.headers or {})
    return response


def _sign_in_page(
    request: Request, name: str | None, then: str | None, refusal: HttpError | None = None
) -> Response:
    response = page(
        request,
        "sign_in.html",
        refusal.status_code if refusal else 200,
        name=name or "",
        then=urls.local(then),
        fault=refusal and refusal.message,
        is_signed_in=visit(request).session is not None,
    )
    response.headers.update((refusal and refusal.headers) or {})
    return response
