"""The options and arguments that several commands share."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli.arguments import together
from perdure.cli.commands import completion
from perdure.cli.output.console import console
from perdure.definition import durations
from perdure.errors import WorkflowCandidateError, WorkflowRequestError
from perdure.languages import registry
from perdure.next_commands import command
from perdure.runs.client import LocalClient
from perdure.store.sqlite.paths import Store

if TYPE_CHECKING:
    from perdure.definition.canonical_json import Json
    from perdure.definition.descriptor import GitDefinition
    from perdure.definition.git_sources import RetainedSources
    from perdure.languages.common.diagnostics import Report
    from perdure.runs.component_search import FolderSearch
    from perdure.runs.load import Document

run_id = click.argument("run_id", metavar="ID", shell_complete=completion.run_ids)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
raw = click.option("--raw", is_flag=True, help="Leave the blank space in the document's text as it is.")
reveal = click.option(
    "--reveal", is_flag=True, help="Print the workflow's outputs without masking their secrets."
)
verbose = click.option("--verbose", "-V", is_flag=True, help="Show each journal record on standard error.")
directory = click.option(
    "--dir",
    "directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Run commands in DIR, from now on.",
)
accept_drift = click.option(
    "--accept-drift", is_flag=True, help="Go on although a variable under workflow.env has changed."
)
actor = click.option(
    "--actor", metavar="NAME", help="Who decides.  [default: $PERDURE_ACTOR, else the login name]"
)
reason = click.option("--reason", metavar="TEXT", help="Why, for the history.")


def _warn_if_off(context: click.Context, parameter: click.Parameter, value: bool | None) -> bool | None:
    if value is False:
        console.say(
            "warning: secret detection is off, so a credential that is not declared may be stored and shown"
        )
    return value


secret_detection = click.option(
    "--secret-detection/--no-secret-detection",
    default=None,
    callback=_warn_if_off,
    help="Look for credentials that are not declared.  [default: as at the run's start, else on]",
)


class Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def __init__(self, *, needs_unit: bool = False) -> None:
        self._needs_unit = needs_unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if self._needs_unit and value.isdigit():
            self.fail(f"it needs a unit, as in {value}d", param, ctx)
        if doubt := durations.ambiguity(value):
            self.fail(doubt, param, ctx)
        return durations.seconds(value) or self.fail(f"it takes {durations.FORM}", param, ctx)


def _once(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(values) > 1:
        raise click.UsageError("-e may be given only once.")
    if values == ("-",):
        raise click.UsageError("-e takes the document itself; it does not read standard input.")
    return values[0] if values else None


def _no_number(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and str(path).isdigit():
        raise click.UsageError(
            f"-j is --journal, and takes a file's name that is not a number; for jobs, write --jobs {path}."
        )
    return path


document = together(
    click.argument("reference", metavar="FILE[#TARGET]", required=False, shell_complete=completion.files),
    click.option(
        "--eval",
        "-e",
        "text",
        metavar="MARKDOWN",
        multiple=True,
        callback=_once,
        help="The document itself, in place of FILE.",
    ),
)
timeouts = together(
    click.option("--timeout", type=Duration(), help="Fail a document that takes longer."),
    click.option("--timeout-exec", type=Duration(), help="For each command without a timeout of its own."),
    click.option("--timeout-fetch", type=Duration(), help="For each <Fetch> without a timeout of its own."),
)
journal = click.option(
    "--journal",
    "-j",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_no_number,
    help="Copy the records to a new file, a line each.",
)
component_dirs = click.option(
    "--component-dir",
    "folders",
    metavar="DIR",
    multiple=True,
    help="Search DIR for components. Repeatable.  [default: components, then .]",
)

jobs = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="Run up to N of a graph's nodes at once."
)
drawing = click.option(
    "--format",
    "drawing",
    type=click.Choice(["mermaid", "dot"]),
    help="Print a graph as the source of a picture.",
)
wait = click.option(
    "--wait", is_flag=True, help="Stay for long timers, answers and events, rather than suspend the run."
)
served = click.option(
    "--served", is_flag=True, help="Have `perdure serve` carry the run on whenever it has suspended."
)
step = click.option(
    "--step/--no-step", default=None, help="Show each command, and ask whether to run it, skip it or quit."
)
detach = click.option(
    "--detach", is_flag=True, help="Go on in the background, so that closing the terminal cuts nothing off."
)
dry_run = click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
all_fences = click.option(
    "--all-fences", is_flag=True, help="Run a README's or a notebook's shell blocks too, as one session."
)
env_files = click.option(
    "--env-file",
    "env_files",
    type=click.Path(path_type=Path),
    metavar="FILE",
    multiple=True,
    help="Take variables from a dotenv file, from now on. Repeatable.",
)
file = click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
props = click.option(
    "--props", metavar="JSON", help="Props, as one object. Each also has a flag, --props-NAME VALUE."
)
document_help = click.option(
    "--help", "-h", "helping", is_flag=True, help="Show this message, and FILE's props and targets."
)
graph_reports = together(
    click.option(
        "--json", "as_json", is_flag=True, help="Print the run's status as JSON, or a graph's record."
    ),
    click.option("--summary", is_flag=True, help="Print only that record's summary."),
)
graph_run = together(
    jobs,
    click.option(
        "--workdir",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Run in DIR, and make it if need be.",
    ),
    click.option("--fail-fast", is_flag=True, help="Stop a matrix at the first case that fails."),
    graph_reports,
    click.option(
        "--evidence", type=click.Path(path_type=Path), metavar="FILE", help="Write that record to FILE."
    ),
)
namespace = click.option("--namespace", metavar="PATH", help="Put a graph's artifacts in this subfolder.")


def graph_path(reference: str | None, text: str | None = None) -> Path | None:
    """Returns the path of a graph or a matrix, and None if the arguments name a workflow of another form."""
    if reference is None or text is not None:
        return None
    forms = registry.possible_forms(reference.partition("#")[0]) or registry.possible_forms(reference)
    if forms and not any(form.has_freshforge_commands for form in forms):
        return None
    from perdure.runs.load import path_and_selector, read_source

    path, selector = path_and_selector(reference)
    if selector is not None and os.path.isfile(path):
        return None  # Reading it as a document says that it has no targets.
    path = path if os.path.isfile(path) else Path(reference)
    with contextlib.suppress(WorkflowCandidateError):
        content = read_source(path, reference, None)
        if found := re.search(rb"^(workfile|connector|filter_package|overlay):", content, re.MULTILINE):
            raise WorkflowRequestError(
                f"{reference} has trace cases, which `perdure test` runs"
                if found[1] == b"workfile"
                else f"{reference} is a manifest, which is checked with a Workfile that uses it"
            )
        if (form := registry.form_of(path.name, content)) and not form.has_freshforge_commands:
            return None
    return path


def search(folders: Sequence[str], secret_detection: bool | None, *first: str) -> "FolderSearch":
    from perdure.runs.component_search import DEFAULT_FOLDERS, FolderSearch

    return FolderSearch([*first, *(folders or DEFAULT_FOLDERS)], guessing=secret_detection is not False)


def load(
    reference: str | None,
    text: str | None,
    search: "FolderSearch | None",
    report: "Report | None" = None,
    *,
    all_fences: bool = False,
) -> "Document":
    from perdure.runs.load import Document

    if text is not None and reference is None:
        return Document.inline(text, search, report, all_fences=all_fences)
    if text is None and reference is not None:
        return Document.named(reference, search, report, all_fences=all_fences)
    raise click.UsageError(
        "Give either FILE[#TARGET] or -e." if text is not None else "Missing argument 'FILE[#TARGET]'."
    )


def store() -> Store:
    return Store.from_environment(os.environ)


def client(*, actor: str | None = None, secret_detection: bool | None = None) -> LocalClient:
    return LocalClient(
        store(), os.environ, actor=actor, secret_detection=secret_detection, legacy_reader=_read_git
    )


def advise_resume(runs: LocalClient, run_id: str) -> None:
    """Says how to go on after a decision, unless an executor or a server does that."""
    if runs.needs_resume(run_id):
        console.say(f"Go on with:\n  {command('resume', run_id)}")


def _read_git(definition: "GitDefinition", retrieval: "Json") -> "RetainedSources":
    from perdure.legacy.git import read_git_sources

    return read_git_sources(definition, retrieval)
