"""Turns the arguments of the commands that execute a run into a workflow, its props, a host and a setup."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import Struct
from msgspec.structs import replace

from perdure.cli import options
from perdure.cli.arguments import PropFlag, take_document
from perdure.cli.output.console import console, verdict
from perdure.definition.canonical_json import JsonObject, plain
from perdure.errors import Diagnostic, WorkflowEnvironmentError
from perdure.languages.options import Options
from perdure.runs.client_types import ExecutionSetup

if TYPE_CHECKING:
    from perdure.cli.host import Foreground
    from perdure.cli.output.graph_reports import Reporter
    from perdure.cli.output.status_report import StatusReporter
    from perdure.remote.routing import Fleet
    from perdure.runs.component_search import FolderSearch
    from perdure.runs.load import Candidate


_GRAPH_FLAGS = "jobs", "namespace", "fail_fast", "as_json", "summary", "evidence"


class Launch(Struct, frozen=True):
    """A workflow that has been read and checked, with the arguments that say how to run it."""

    candidate: "Candidate"
    props: JsonObject
    how: Options
    path: Path
    workdir: Path | None
    reporter: "Reporter | StatusReporter | None" = None

    def directory(self, given: Path | None = None) -> Path | None:
        if self.workdir and given:
            raise click.UsageError("Give either --dir or --workdir.")
        if self.workdir:
            try:
                self.workdir.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise WorkflowEnvironmentError(f"cannot make {self.workdir}: {error.strerror}") from None
        beside = self.path.parent if self.candidate.workflow.runs_beside_file else None
        return self.workdir or given or beside

    def reporting(self, host: "Foreground") -> contextlib.AbstractContextManager[None]:
        return self.reporter.watching(host) if self.reporter else contextlib.nullcontext()


def how_to_run(given: dict[str, Any], **more: Any) -> Options:
    """Makes a new run's options, and removes the timeouts from `given`."""
    timeout, command, fetch = (given.pop(name, None) for name in ("timeout", "timeout_exec", "timeout_fetch"))
    return Options(timeout, command, fetch, verbose=given["verbose"], **more)


def load(given: dict[str, Any], search: "FolderSearch | None") -> Launch | int:
    """Reads the workflow, and removes from `given` the arguments that it has used.

    It returns an exit code instead if it has printed help or the file's mistakes.
    """
    from perdure.cli.props import supplied
    from perdure.runs.load import Candidate

    reference, text, aggregate, helping = (
        given.pop(name) for name in ("reference", "text", "props", "helping")
    )
    flags: list[PropFlag] = given.pop("flags")
    all_fences = given.pop("all_fences", False)
    if reference is None and text is None:
        reference = take_document(flags, of_any_form=True)
    if helping:
        from perdure.cli.document_help import document_help

        console.out(click.get_current_context().get_help())
        if reference is not None or text is not None:
            console.out("\n" + document_help(options.load(reference, text, search)))
        return 0
    if not all_fences and (path := options.graph_path(reference, text)):
        if flags or aggregate:
            raise click.UsageError("A graph has no props; a matrix runs one with several sets of values.")
        return load_graph(path, given, is_kept=search is None)
    jobs, reporter = given.pop("jobs"), None
    if given.pop("as_json", None):
        from perdure.cli.output.status_report import StatusReporter

        reporter = StatusReporter()
    for name in _GRAPH_FLAGS:
        if given.pop(name, None):
            raise click.UsageError(f"--{name.replace('_', '-')} is for graphs.")
    candidate = Candidate.read(document := options.load(reference, text, search, all_fences=all_fences))
    if jobs and not candidate.workflow.has_graphs:
        raise click.UsageError("--jobs is for graphs.")
    if any(found.severity == "error" for found in candidate.workflow.diagnostics):
        console.say(verdict(candidate.workflow.diagnostics))
        return 1
    props = supplied(candidate.workflow, flags, aggregate, os.environ)
    return Launch(
        candidate, props, how_to_run(given, jobs=jobs), document.path, given.pop("workdir"), reporter
    )


def load_graph(path: Path, given: dict[str, Any], **reading: bool) -> Launch | int:
    from perdure.cli.output.graph_reports import Reporter
    from perdure.runs.build import graph_files

    jobs, namespace, fail_fast, as_json, summary, evidence = (given.pop(name, None) for name in _GRAPH_FLAGS)
    how = how_to_run(given, jobs=jobs, namespace=namespace, fail_fast=fail_fast)
    reporter = Reporter(as_json, summary, evidence, path, given.pop("workdir"))
    loaded = graph_files.load(path, **reading)
    if reporter.refuses(loaded.file, how) or loaded.candidate is None:
        return 1
    return Launch(loaded.candidate, {}, how, path, reporter.workdir, reporter)


def foreground(
    how: Options,
    *,
    directory: Path | None = None,
    accept_drift: bool = False,
    served: bool = False,
    env_files: tuple[Path, ...] = (),
    fleet: "Fleet | None" = None,
    secret_detection: bool | None = None,
    detach: bool = False,
    prints_json: bool = False,
    actor: str | None = None,
    **display: Any,
) -> "tuple[Foreground, ExecutionSetup]":
    """Sets up an execution of a stored run in this terminal, from the command's remaining flags."""
    from perdure.cli.host import Foreground

    host = Foreground(
        options.client(actor=actor, secret_detection=secret_detection), served=served, **display
    )
    if detach:
        from perdure.cli.detach import fork

        if host.is_stepping or host.reveals:
            raise click.UsageError("--step and --reveal need this terminal, which --detach leaves.")
        if not served:
            host.patience = host.patience or "timers"
        host.leave_terminal = fork(host.client if prints_json else None)
    return host, ExecutionSetup(host, directory, accept_drift, how, fleet, served, env_files=env_files)


def check_dry_run(dry_run: bool, given: dict[str, Any]) -> None:
    for name in ("step", "detach"):
        if dry_run and given[name]:
            raise click.UsageError(f"Give either --dry-run or --{name}.")


def rehearse(
    rehearsal: Callable[[Callable[[str], None]], Diagnostic | None],
    *,
    as_json: bool = False,
    kept: str = "nothing was stored",
) -> int:
    """Prints a dry run, and returns the exit code."""
    lines: list[str] = []
    failure = rehearsal(lines.append if as_json else console.out)
    if as_json:
        console.json(plain({"dryRun": True, "lines": lines} | ({"failure": str(failure)} if failure else {})))
    console.say(f"error: {failure}" if failure else f"This was a dry run: nothing ran, and {kept}.")
    return 1 if failure else 0


def run_once(launch: Launch | int, flags: dict[str, Any], fleet: "Fleet | None" = None) -> int:
    """Executes a run that is not kept, and returns the exit code."""
    from perdure.cli.host import is_attended
    from perdure.cli.transient_host import TransientHost

    if isinstance(launch, int):
        return launch
    # A graph's record repeats what its nodes printed.
    is_unrecorded = flags["journal"] is None and launch.reporter is None
    how = replace(launch.how, unattended=not is_attended(), unrecorded=is_unrecorded)
    workflow, env_files = launch.candidate.workflow, flags.pop("env_files", ())
    key = None if how.dry_run else workflow.lock_key(workflow.stored_props(launch.props))
    with (
        options.client(secret_detection=flags.pop("secret_detection")).transient(key) as client,
        launch.reporting(host := TransientHost(client, **flags)),
    ):
        failure = host.execute(launch.candidate, launch.props, how, launch.directory(), fleet, env_files)
    if failure:
        console.say(f"error: {str(failure).rstrip()}")
    return 130 if host.was_signalled else 1 if failure else 0


def git_provenance(path: Path) -> JsonObject | None:
    """Notes which commit a file's repository is at. That is no part of the run's identity.

    It returns None outside a repository, and whenever Git is absent, is slow or fails.
    """
    import subprocess

    with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError):
        folder = path.absolute().parent
        if any((parent / ".git").exists() for parent in (folder, *folder.parents)):
            command = ["git", "rev-parse", "--show-object-format", "HEAD", "--show-prefix"]
            printed = subprocess.check_output(
                command, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=2
            )
            object_format, commit, prefix, _ = os.fsdecode(printed).split("\n")
            return {"objectFormat": object_format, "commit": commit, "path": prefix + path.name}
    return None
