"""One run as a page that stands alone: it has no script, and makes no request."""

import base64
import hashlib
import os
from pathlib import Path

from markupsafe import Markup

from perdure.errors import WorkflowRequestError
from perdure.limits import KIB
from perdure.runs.inspect import Inspection
from perdure.store.local import disk
from perdure.version import VERSION
from perdure.web.templating import render, stylesheet
from perdure.web.views.context import Reading
from perdure.web.views.decisions import decisions
from perdure.web.views.diagram import picture
from perdure.web.views.output import output
from perdure.web.views.results import products
from perdure.web.views.source import ShownSource, source
from perdure.web.views.summary import about
from perdure.web.views.timeline import timeline

SOURCE_FILES = 20
SOURCE_LINES = 3_000
DRAWN_STEPS = 5_000
DRAWN_SOURCE_BYTES = 256 * KIB


def report_page(inspection: Inspection) -> str:
    reading, artifact = Reading(inspection), inspection.source.artifact
    return render(
        "views/report.html",
        about=about(reading),
        decisions=decisions(reading),
        products=products(reading),
        timeline=timeline(reading),
        picture=None if _is_too_large_to_draw(reading) else picture(reading),
        output=output(reading, live=False),
        sources=_sources(reading),
        files=len(reading.files),
        artifact=artifact["identity"] if artifact else None,
        version=VERSION,
        stylesheet=Markup(stylesheet()),
        policy=policy(),
    )


def policy() -> str:
    """The Content-Security-Policy under which a report shows whole. It allows its stylesheet alone."""
    digest = base64.b64encode(hashlib.sha256(stylesheet().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise WorkflowRequestError("a report's name ends in .html")
    if os.path.lexists(path):
        raise WorkflowRequestError(f"{path} exists, and is never overwritten")


def write(path: Path, page: bytes) -> None:
    """Write the file whole or not at all, and make it as private as the run."""
    try:
        with disk.new_output(path) as staged:
            staged.write_bytes(page)
    except OSError as error:
        raise WorkflowRequestError(f"cannot write {path}: {error.strerror}") from None


def _is_too_large_to_draw(reading: Reading) -> bool:
    """A picture needs the workflow parsed. For thousands of steps that are written out one by one, that takes
    several times the memory of the rest of the report, and the picture would show a tiny part of them."""
    size = len(reading.files.get(reading.inspection.summary.workflow, b""))
    return size > DRAWN_SOURCE_BYTES and len(reading.steps) > DRAWN_STEPS


def _sources(reading: Reading) -> list[ShownSource]:
    found = [source(reading, None)]
    left = SOURCE_LINES - len(found[0].lines)
    for path in [file for file in found[0].files if file != found[0].path][: SOURCE_FILES - 1]:
        if left > 0:
            found.append(source(reading, path, left))
            left -= len(found[-1].lines)
    return found
