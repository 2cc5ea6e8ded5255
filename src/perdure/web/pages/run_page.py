"""A run's page, and what its script asks for to keep it up to date."""

import time
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from perdure.definition.canonical_json import sha256
from perdure.errors import PerdureError
from perdure.next_commands import command
from perdure.runs import children, next_actions
from perdure.runs.fork import safety_checks
from perdure.runs.status import RunStatus, status
from perdure.runs.wakeups import wakes_at
from perdure.server.service import Service
from perdure.store.models import ENDED
from perdure.store.sqlite import index
from perdure.store.sqlite.database import RunDatabase, open_run, run_exists
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store
from perdure.web import auth, urls
from perdure.web.errors import HttpError
from perdure.web.pages import pending
from perdure.web.pages.layout import page
from perdure.web.pages.posted_forms import Posted
from perdure.web.pages.run_actions import FormPost
from perdure.web.views.context import Reading
from perdure.web.views.decisions import decisions
from perdure.web.views.diagram import picture
from perdure.web.views.output import output
from perdure.web.views.results import products
from perdure.web.views.source import source
from perdure.web.views.summary import about
from perdure.web.views.timeline import timeline

_FORMS = 20
"""So many waits are shown at once, and so many holds."""
_BUSY_SECONDS, _IDLE_SECONDS = 3, 15
"""How often an unchanged run is drawn again, for the times on its page and for what no file shows."""


def show(service: Service, request: Request) -> Response:
    if child := children.find(service.store, _run_id(request)):
        return RedirectResponse(urls.run(child.root.record.run_id), 303)
    return _whole(service, request, None)


def changes(service: Service, request: Request) -> Response:
    """What was printed after `cursor`, and the rest of the page unless it is as it was `seen`."""
    run_id, query = _run_id(request), request.query_params
    stamp = _stamp(service.store, run_id)
    with open_run(service.store.files(run_id), run_id) as database:
        printed = output(database, query.get("cursor"))
        is_same = stamp is not None and stamp == query.get("seen")
        view = {} if is_same else _view(database, query.get("file"), None)
        has_ended = database.record.status in ENDED
    following = urls.run(run_id, "changes", seen=stamp, cursor=printed.cursor, file=query.get("file"))
    return page(
        request,
        "changes.html",
        printed=printed,
        following=None if has_ended else following,
        is_same=is_same,
        **view,
    )


def confirm_cancel(service: Service, request: Request, posted: Posted | None = None) -> Response:
    run = status(service.store, _run_id(request))
    if run.record.status in ENDED:
        return RedirectResponse(urls.run(run.record.run_id), 303)
    return page(request, "cancel.html", posted.status if posted else 200, run=run, posted=posted)


def act(action: Callable[[FormPost], str | None], service: Service, request: Request) -> Response:
    run_id, posted = _run_id(request), Posted(request)
    children.refuse_child(service.store, run_id)
    try:
        if address := action(FormPost(service, run_id, posted, auth.actor(request))):
            return RedirectResponse(address, 303)
    except (PerdureError, HttpError) as error:
        posted.refuse(error)
    if posted.id == "cancel" and status(service.store, run_id).record.status not in ENDED:
        return confirm_cancel(service, request, posted)
    return _whole(service, request, posted)


def _whole(service: Service, request: Request, posted: Posted | None) -> Response:
    run_id, file = _run_id(request), request.query_params.get("file")
    stamp = _stamp(service.store, run_id)
    with open_run(service.store.files(run_id), run_id) as database:
        printed, view = output(database), _view(database, file, posted)
        has_ended = database.record.status in ENDED
    following = (
        None if has_ended else urls.run(run_id, "changes", seen=stamp, cursor=printed.cursor, file=file)
    )
    return page(
        request, "run.html", posted.status if posted else 200, printed=printed, following=following, **view
    )


def _view(database: RunDatabase, file: str | None, posted: Posted | None) -> dict[str, object]:
    """The templates' variables."""
    reading = Reading(database, now=time.time())
    run = reading.run
    waits = [each for each in run.waits if not each.answered]
    holds = [each for each in run.holds if not each.decision]
    questions = pending.questions(waits[:_FORMS], posted.form if posted else None)
    doubts = pending.doubts(holds[:_FORMS], {each.step.path for each in run.survivors})
    may_retry, store = _may_retry(run), Store(database.files.database.parent)
    retried = safety_checks.retried_as(store, run.record)
    forms = [*(each.form.id for each in questions), *(each.id for each in doubts), *["retry"] * may_retry]
    return {
        "run": run,
        "run_id": run.record.run_id,
        "has_ended": run.record.status in ENDED,
        "wakes_at": wakes_at(run, database.files),
        "questions": questions,
        "doubts": doubts,
        "unshown": len(waits[_FORMS:]) + len(holds[_FORMS:]),
        "may_retry": may_retry,
        "retried_as": retried if retried and run_exists(store.files(retried)) else None,
        "unsettled": list(next_actions.left_in_doubt(run)),
        "command": command,
        "posted": posted,
        "is_misplaced": posted is not None and posted.id not in forms,
        "about": about(reading),
        "timeline": timeline(reading),
        "picture": picture(reading),
        "decisions": decisions(reading),
        "products": products(reading),
        "source": source(reading, file),
    }


def _may_retry(run: RunStatus) -> bool:
    is_stuck = run.rebuild or run.needs_correction or not next_actions.keeps_enough_to_go_on(run)
    return run.state == "failed" and not is_stuck


def _stamp(store: Store, run_id: str) -> str | None:
    """Taken before the run is read, so that a change meanwhile is seen later. None while it is changing."""
    files = store.files(run_id)
    if not (signature := index.signature(store, files.stem)):
        return None
    period = _BUSY_SECONDS if has_executor(files) else _IDLE_SECONDS
    return sha256(f"{signature} {period} {time.time() // period}".encode())[:16]


def _run_id(request: Request) -> str:
    return str(request.path_params["run_id"])
