"""The forms that a workflow can have. No other module outside a form's own folder names one.

To add a form, write a folder with a `Workflow` and a `FormLoader`, and add a line to `FORMS`. The folder is
imported only when a file of that form is read.
"""

import contextlib
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from perdure.errors import WorkflowCandidateError

_YAML = ".yaml", ".yml"
_DATA = *_YAML, ".json"
_WORKFILE_KEYS = "steps", "states", "inputs", "outputs", "triggers"
_SUPPORT_KEYS = "workfile", "connector", "filter_package", "overlay"
"""The top-level keys of trace cases and of manifests, which are YAML files that lie beside workflows."""


class Form(Struct, frozen=True):
    name: str
    suffixes: tuple[str, ...]
    """In lower case. A file's name is matched in any case."""
    loader: str
    """The import path of the form's `FormLoader`, as `module:Class`."""
    recognises: Callable[[str, bytes], bool] = lambda path, content: True
    """Tells from a file's path and content whether it has this form. The file may be broken."""
    has_freshforge_commands: bool = False
    """Whether `validate`, `plan` and `run` take FreshForge's options and print its reports."""


def _has_key(path: str, content: bytes, *keys: str) -> bool:
    """Searches the text, because parsing is slow for a large graph and fails for a broken file."""
    start = r'"(?:%s)"' if path.lower().endswith(".json") else r"^(?:\xef\xbb\xbf)?(?:%s)"
    return bool(re.search(rf"{start % '|'.join(keys)}\s*:".encode(), content, re.MULTILINE))


def _is_graph(path: str, content: bytes) -> bool:
    return _has_key(path, content, "nodes", "matrix")


def _is_workfile(path: str, content: bytes) -> bool:
    if _is_graph(path, content) and not _has_key(path, content, "steps", "states"):
        return False
    from perdure.languages.common.diagnostics import Report
    from perdure.languages.common.yaml import members

    with contextlib.suppress(WorkflowCandidateError):
        root = members.load(path, content, Report())
        # A graph that has lost its nodes still has `workflow`, and may have inputs and outputs.
        keys = ("steps", "states") if "workflow" in root else _WORKFILE_KEYS
        return "nodes" not in root and "matrix" not in root and any(key in root for key in keys)
    return _has_key(path, content, *_WORKFILE_KEYS)


XMD_FORM = Form("runbook", (".md",), "perdure.languages.runbook.loader:RunbookLoader")
"""The form of the documents that xmd runs, and so of every version-1 run."""

FORMS = [
    XMD_FORM,
    Form("workfile", _DATA, "perdure.languages.workfile.workflow:WorkfileLoader", _is_workfile),
    Form("graph", _DATA, "perdure.languages.graph.loader:GraphLoader", _is_graph, True),
]
"""Forms that share a suffix are tried in this order."""

if TYPE_CHECKING:
    FormName = str
else:
    FormName = Literal[tuple(form.name for form in FORMS)]


def suffixes() -> tuple[str, ...]:
    return tuple(dict.fromkeys(suffix for form in FORMS for suffix in form.suffixes))


def possible_forms(path: str) -> list[Form]:
    """Returns the forms that have the file's suffix."""
    return [form for form in FORMS if path.lower().endswith(form.suffixes)]


def form_of(path: str, content: bytes) -> Form | None:
    """Returns the form of a file that was named as a workflow, or None if no form has its suffix.

    If no form recognises the file, the last one with its suffix takes it, and reports what is wrong.
    """
    if not (forms := possible_forms(path)):
        return None
    return next((form for form in forms[:-1] if form.recognises(path, content)), forms[-1])


def recognised_form(path: str, content: bytes) -> Form | None:
    """Returns the form of a file that was found in a folder, or None if it is not a workflow."""
    if path.lower().endswith(_YAML) and _has_key(path, content, *_SUPPORT_KEYS):
        return None
    return next((form for form in possible_forms(path) if form.recognises(path, content)), None)
