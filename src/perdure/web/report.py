"""One run as a page that stands alone: it has no script, and makes no request."""

import base64
import hashlib
import os
from pathlib import Path

from markupsafe import Markup

from perdure.definition.git_sources import RetainedSources
from perdure.errors import WorkflowRequestError
from perdure.store.local import disk
from perdure.store.sqlite.database import RunDatabase
from perdure.version import VERSION
from perdure.web.templating import render, stylesheet
from perdure.web.views.context import Reading
from perdure.web.views.decisions import decisions
from perdure.web.views.diagram import picture
from perdure.web.views.output import output
from perdure.web.views.results import products
from perdure.web.views.source import Source, source
from perdure.web.views.summary import about
from perdure.web.views.timeline import timeline

SOURCE_FILES = 20
SOURCE_LINES = 3_000


def report(database: RunDatabase, sources: RetainedSources | None = None, artifact: str | None = None) -> str:
    """`sources` are those of a version-1 run, and `artifact` is the identity of the one that it came from."""
    reading = Reading(database, sources)
    return render(
        "views/report.html",
        about=about(reading),
        decisions=decisions(reading),
        products=products(reading),
        timeline=timeline(reading),
        picture=picture(reading),
        output=output(database, wording=reading.wording, live=False),
        sources=_sources(reading),
        files=len(reading.files),
        artifact=artifact,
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
    """Whole or not at all, and as private as the run."""
    try:
        with disk.new_output(path) as staged:
            staged.write_bytes(page)
    except OSError as error:
        raise WorkflowRequestError(f"cannot write {path}: {error.strerror}") from None


def _sources(reading: Reading) -> list[Source]:
    found = [source(reading, None)]
    left = SOURCE_LINES - len(found[0].lines)
    for path in [each for each in found[0].files if each != found[0].path][: SOURCE_FILES - 1]:
        if left > 0:
            found.append(source(reading, path, left))
            left -= len(found[-1].lines)
    return found
