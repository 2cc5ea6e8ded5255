"""A run's page, and what its script asks for to keep it up to date."""

import time
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from perdure.definition.canonical_json import sha256
from perdure.errors import PerdureError
from perdure.next_commands import command
from perdure.runs import children, next_actions
from perdure.runs.status import RunStatus, status
from perdure.runs.wakeups import wakes_at
from perdure.server.service import Service
from perdure.store.models import ENDED
from perdure.store.sqlite import index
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
from perdure.web.views.output import output, output_after
from perdure.web.views.results import products
from perdure.web.views.source import source
from perdure.web.views.summary import about
from perdure.web.views.timeline import timeline

_FORMS = 20
"""So many waits are shown at once, and so many holds."""
_BUSY_SECONDS, _IDLE_SECONDS = 3, 15
"""How often an unchanged run is drawn again, for the times on its page and for what no file shows."""


def show(service: Service, request: Request) -> Response:
    root_id, call = children.split_id(service.store, _run_id(request))
    if call is None:
        return _whole(service, request, None)
    with service.client.inspect(_run_id(request)):
        return RedirectResponse(urls.run(root_id), 303)


def changes(service: Service, request: Request) -> Response:
    """Give what was printed after `cursor`, and the rest of the page unless it is as it was `seen`."""
    run_id, query = _run_id(request), request.query_params
    stamp, file = _stamp(service.store, run_id), query.get("file")
    is_same = stamp is not None and stamp == query.get("seen")
    with service.client.inspect_in_detail(run_id) as inspection:
        reading = Reading(inspection, now=time.time())
        printed = output_after(reading, cursor) if (cursor := query.get("cursor")) else output(reading)
        view = {} if is_same else _view(service, reading, file, None)
        following = _next_address(reading, stamp, printed.cursor, file)
        return page(request, "changes.html", printed=printed, following=following, is_same=is_same, **view)


def confirm_cancel(service: Service, request: Request, posted: Posted | None = None) -> Response:
    run = status(service.store, _run_id(request))
    if run.record.status in ENDED:
        return RedirectResponse(urls.run(run.record.run_id), 303)
    return page(request, "cancel.html", posted.status if posted else 200, run=run, posted=posted)


def act(action: Callable[[FormPost], str | None], service: Service, request: Request) -> Response:
    run_id, posted = _run_id(request), Posted(request)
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
    # The templates read the run's fold, which another request may extend once this one's turn is over.
    with service.client.inspect_in_detail(run_id) as inspection:
        reading = Reading(inspection, now=time.time())
        printed, view = output(reading), _view(service, reading, file, posted)
        following = _next_address(reading, stamp, printed.cursor, file)
        code = posted.status if posted else 200
        return page(request, "run.html", code, printed=printed, following=following, **view)


def _next_address(reading: Reading, stamp: str | None, cursor: str, file: str | None) -> str | None:
    """Return where the page's script asks for changes, or None once the run has ended."""
    record = reading.run.record
    return (
        None
        if record.status in ENDED
        else urls.run(record.run_id, "changes", seen=stamp, cursor=cursor, file=file)
    )


def _view(service: Service, reading: Reading, file: str | None, posted: Posted | None) -> dict[str, object]:
    """Return the variables of the templates."""
    run = reading.run
    waits = [wait for wait in run.waits if not wait.answered]
    holds = [hold for hold in run.holds if not hold.decision]
    alive, may_retry = {survivor.step.path for survivor in run.survivors}, _may_retry(run)
    questions = pending.questions(waits[:_FORMS], posted.form if posted else None)
    doubts, several = pending.doubts(holds[:_FORMS], alive), pending.several_holds(holds, alive)
    forms = [*(question.form.id for question in questions), *(doubt.id for doubt in doubts)]
    if several:
        forms.append(several.id)
    if may_retry:
        forms.append("retry")
    return {
        "run": run,
        "run_id": run.record.run_id,
        "has_ended": run.record.status in ENDED,
        "wakes_at": wakes_at(run, reading.database.files),
        "questions": questions,
        "doubts": doubts,
        "several": several,
        "unshown": len(waits[_FORMS:]) + len(holds[_FORMS:]),
        "may_retry": may_retry,
        "retried_as": service.client.retried_as(run),
        "unsettled": list(next_actions.left_in_doubt(run)),
        "command": command,
        "posted": posted,
        "is_misplaced": posted is not None and posted.id not in forms,
        "about": about(reading),
        "timeline": _drawn("timeline", timeline, reading),
        "picture": _drawn("picture", picture, reading),
        "decisions": decisions(reading),
        "products": products(reading),
        "source": source(reading, file),
    }


def _drawn(name: str, draw: Callable[[Reading], object], reading: Reading) -> object:
    """A view of all the steps of a run that has ended is drawn only once."""
    record = reading.run.record
    if record.status not in ENDED:
        return draw(reading)
    version = reading.fold.sequence, record.updated_at
    return reading.inspection.kept.remember(f"the page's {name}", version, lambda: draw(reading))


def _may_retry(run: RunStatus) -> bool:
    is_stuck = run.rebuild or run.needs_correction or not next_actions.keeps_enough_to_go_on(run)
    return run.state == "failed" and not is_stuck


def _stamp(store: Store, run_id: str) -> str | None:
    """Return a mark of the run's files, or None while they are changing. It is taken before the run is read,
    so that a change meanwhile is seen by the next request."""
    files = store.files(run_id)
    if not (signature := index.signature(store, files.stem)):
        return None
    period = _BUSY_SECONDS if has_executor(files) else _IDLE_SECONDS
    return sha256(f"{signature} {period} {time.time() // period}".encode())[:16]


def _run_id(request: Request) -> str:
    return str(request.path_params["run_id"])
