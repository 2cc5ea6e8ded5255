"""The workflows in the server's folder, and the form that starts one."""

import contextlib
import secrets
import time
from pathlib import Path

from msgspec import UNSET
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic, PerdureError, WorkflowRunConflictError
from perdure.languages.workflow import Workflow
from perdure.runs.load import Document
from perdure.runs.run_index import Query
from perdure.runs.validate import validate
from perdure.server.service import Service
from perdure.server.workflow_folder import Offered
from perdure.web import auth, urls
from perdure.web.errors import HttpError
from perdure.web.pages.forms import SchemaForm
from perdure.web.pages.layout import page
from perdure.web.pages.posted_forms import Posted

_RECENT_RUNS = 10


def folder(service: Service, request: Request) -> Response:
    return page(
        request,
        "workflows.html",
        offered=service.workflows(),
        firings=service.firings,
        path_of=service.path_of,
    )


def show(service: Service, request: Request, posted: Posted | None = None) -> Response:
    offered = _offered(service, request)
    form = posted and posted.form
    if form is None:
        with contextlib.suppress(PerdureError):
            form = _form(service.candidate(offered.file).workflow)
            form = posted.into(form) if posted else form
    return page(
        request,
        "workflow.html",
        posted.status if posted else 200,
        offered=offered,
        form=form,
        posted=posted,
        run_id=posted["id"] if posted else _new_id(offered.file),
        diagnostics=_diagnostics(service.folder / offered.file),
        firings=service.firings,
        path_of=service.path_of,
        recent=service.runs(Query(workflow=service.path_of(offered.file), limit=_RECENT_RUNS)),
    )


def start(service: Service, request: Request) -> Response:
    """The form proposes the run's ID, so posting it twice starts one run."""
    file, posted = _offered(service, request).file, Posted(request)
    try:
        workflow = service.candidate(file).workflow
        if (props := _props(workflow, posted.into(_form(workflow)))) is not None:
            started = service.start(file, props, posted.given("id"), auth.actor(request))
            return RedirectResponse(urls.run(started.run_id), 303)
        posted.reject_fields()
    except WorkflowRunConflictError as error:
        posted.refuse(HttpError(409, error.code, f"give this run another ID: {error}"))
    except PerdureError as error:
        posted.refuse(error)
    return show(service, request, posted)


def _props(workflow: Workflow, form: SchemaForm) -> JsonObject | None:
    if (given := form.value()) is UNSET:
        return None
    if not isinstance(given, dict):
        form.add_error("", "This must be an object.")
        return None
    # A Workfile's types check more than their JSON Schema does, such as the spelling of a duration.
    for name, value in given.items():
        try:
            workflow.stored_props({name: value})
        except PerdureError as error:
            form.add_error(name, str(error))
    return None if form.errors else given


def _form(workflow: Workflow) -> SchemaForm:
    return SchemaForm("start", workflow.props, "Props", parse=workflow.parse_prop)


def _offered(service: Service, request: Request) -> Offered:
    file = request.path_params["file"]
    if (found := next((offered for offered in service.workflows() if offered.file == file), None)) is None:
        raise HttpError(404, "request.not_found", f"the server's folder has no workflow {file!r}")
    return found


def _diagnostics(path: Path) -> list[Diagnostic]:
    found = validate(lambda report: Document(path, report=report), guessing=True)[1]
    return [diagnostic for diagnostic in found if diagnostic.severity != "info"]


def _new_id(file: str) -> str:
    return f"{Path(file).stem}-{time.strftime('%Y%m%d', time.gmtime())}-{secrets.token_hex(3)}"
