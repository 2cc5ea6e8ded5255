"""The list of runs. It is made from the index alone, so it opens no run."""

import time
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace
from starlette.requests import Request
from starlette.responses import Response

from perdure.journal.timestamps import timestamp
from perdure.runs.run_index import Query
from perdure.server.service import Service
from perdure.store.models import State
from perdure.web import urls
from perdure.web.errors import invalid
from perdure.web.pages.layout import page

_PAGE = 50
_HOUR = 60 * 60
_PERIODS = {"hour": _HOUR, "day": 24 * _HOUR, "week": 7 * 24 * _HOUR, "month": 30 * 24 * _HOUR}


class Filters(Struct, frozen=True):
    state: tuple[State, ...] = ()
    needs: Literal["person"] | None = None
    workflow: str | None = None
    text: str | None = None
    since: Literal["hour", "day", "week", "month"] | None = None
    page: Annotated[int, Meta(ge=1, le=10**9)] = 1

    @property
    def is_set(self) -> bool:
        return bool(self.state or self.needs or self.workflow or self.text or self.since)

    def address(self, **changes: object) -> str:
        """Returns the address with these filters changed. It leads to the first page unless `page` is
        given."""
        return urls.with_query(urls.HOME, **asdict(self) | {"page": None} | changes)


def runs(service: Service, request: Request) -> Response:
    filters = _filters(request)
    query = Query(
        states=filters.state,
        workflow=filters.workflow,
        text=filters.text,
        since=timestamp(time.time() - _PERIODS[filters.since]) if filters.since else None,
        limit=_PAGE,
        offset=(filters.page - 1) * _PAGE,
    )
    matching = service.runs(query)
    needing_person = service.runs(replace(query, needs_person=True))
    return page(
        request,
        "runs.html",
        filters=filters,
        found=needing_person if filters.needs else matching,
        counts=matching.counts,
        needing=sum(needing_person.counts.values()),
        offset=query.offset,
        states=get_args(State),
        periods=_PERIODS,
    )


def _filters(request: Request) -> Filters:
    given = {name: text.strip() for name, text in request.query_params.items() if text.strip()}
    states = [state for state in request.query_params.getlist("state") if state]
    try:
        return msgspec.convert({**given, "state": states}, Filters, strict=False)
    except msgspec.ValidationError as error:
        raise invalid(f"that is no filter of this list: {error}") from None
