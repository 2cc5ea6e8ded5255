"""The operations that change nothing."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from tempfile import SpooledTemporaryFile
from typing import IO

from msgspec import UNSET
from starlette.responses import HTMLResponse, Response, StreamingResponse

from perdure import limits
from perdure.definition import json_stream
from perdure.definition.canonical_json import Json
from perdure.errors import suggestion
from perdure.journal.step_records import StepRecord
from perdure.runs.run_index import Query
from perdure.server.workflow_folder import Offered, ScheduleTrigger
from perdure.store.local.disk import storage_errors
from perdure.temporary import temporary_folder
from perdure.web import urls
from perdure.web.api import request_schemas, response_schemas
from perdure.web.api.operations import ApiCall
from perdure.web.api.responses import attachment
from perdure.web.errors import HttpError, invalid
from perdure.web.report import report_page

ARTIFACT = "application/octet-stream"


def runs(call: ApiCall, given: request_schemas.RunsQuery) -> response_schemas.Runs:
    query = Query(
        states=given.state,
        workflow=given.workflow or None,
        name=given.name or None,
        text=given.text or None,
        since=None if given.since is UNSET else _timestamp(given.since),
        limit=given.limit,
        offset=given.offset,
    )
    found = call.service.runs(query)
    return response_schemas.Runs(found.entries, found.total, found.counts, found.damaged)


def _timestamp(at: datetime) -> str:
    try:
        return at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    except OverflowError:
        raise invalid("`since` is not within the years 1 to 9999") from None


def status(call: ApiCall) -> Json:
    with call.service.client.inspect(call.run_id) as inspection:
        return inspection.status_json()


def steps(call: ApiCall, given: request_schemas.Paging) -> Response:
    """Give a `response_schemas.Steps`. Its payloads may be large, so it is not built in memory."""
    with call.service.client.inspect(call.run_id) as inspection, storage_errors():
        page = {"steps": inspection.step_records(given.offset, given.limit), "total": len(inspection.steps)}
        file = SpooledTemporaryFile(limits.PAGE_BYTES)  # noqa: SIM115
        for chunk in json_stream.one_line(json_stream.StreamedObject(page.items())):
            file.write(chunk)
    return _download(file, "application/json", {})


def step(call: ApiCall) -> StepRecord:
    with call.service.client.inspect(call.run_id) as inspection:
        return inspection.step(call.part("path"))


def source(call: ApiCall, given: request_schemas.SourceQuery) -> response_schemas.Source:
    with call.service.client.inspect_in_detail(call.run_id) as inspection:
        if (bundle := inspection.database.bundle) is None:
            raise HttpError(404, "request.not_found", "a version-1 run keeps its source in Git")
    file = given.file or bundle.definition.entrypoint
    if file not in bundle.sources:
        near = suggestion(file, bundle.sources)
        raise HttpError(404, "request.not_found", f"the run's source has no file {file!r}{near}")
    try:
        text = bundle.sources[file].decode()
    except UnicodeDecodeError:
        text = None
    return response_schemas.Source(file, text, list(bundle.sources))


def report(call: ApiCall) -> Response:
    with call.service.client.inspect_in_detail(call.run_id) as inspection:
        return HTMLResponse(report_page(inspection), headers=attachment(call.run_id, ".html"))


def export(call: ApiCall) -> Response:
    with storage_errors(), temporary_folder("export") as folder:
        path = folder / "run.xmd"
        call.service.client.export(call.run_id, path)
        # It has no name from here on, so nothing is left behind however the download ends.
        file = path.open("rb")
    return _download(file, ARTIFACT, attachment(call.run_id, ".xmd"))


def _download(file: IO[bytes], media_type: str, headers: dict[str, str]) -> Response:
    """Send a whole file, and close it."""

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(limits.MIB):
                yield chunk

    length = {"Content-Length": str(file.seek(0, os.SEEK_END))}
    return StreamingResponse(chunks(), media_type=media_type, headers=headers | length)


def workflows(call: ApiCall) -> list[response_schemas.Workflow]:
    return [_workflow(call, offered) for offered in call.service.workflows()]


def _workflow(call: ApiCall, offered: Offered) -> response_schemas.Workflow:
    return response_schemas.Workflow(
        file=offered.file,
        form=offered.form,
        props=offered.candidate.workflow.props.json if offered.candidate else None,
        fault=offered.fault,
        schedules=[_schedule(call, schedule) for schedule in offered.schedules],
        webhooks=[
            response_schemas.Webhook(hook.trigger, urls.hook(hook.path), hook.secret_name)
            for hook in offered.hooks
        ],
    )


def _schedule(call: ApiCall, schedule: ScheduleTrigger) -> response_schemas.Schedule:
    firings = call.service.firings(schedule)
    return response_schemas.Schedule(
        trigger=schedule.trigger,
        cron=schedule.cron,
        timezone=schedule.timezone,
        missed=schedule.missed,
        overlap=schedule.overlap,
        next=firings.next,
        recent=firings.recent,
        fault=firings.fault,
    )
