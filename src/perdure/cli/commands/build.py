"""`build` and `cache`."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import launch, options
from perdure.cli.commands import start
from perdure.cli.commands.worker import fleet_options
from perdure.cli.output.console import console, counted, diagnostic_line
from perdure.errors import PerdureError, WorkflowRequestError, suggestion
from perdure.store.local.disk import storage_errors

if TYPE_CHECKING:
    from perdure.runs.load import Candidate


@click.command()
@options.file
@click.option("--target", "targets", metavar="ROLE", multiple=True, help="Build only this. Repeatable.")
@click.option(
    "--output-dir", type=click.Path(path_type=Path), metavar="DIR", help="In place of build.output_dir."
)
@click.option("--dry-run", is_flag=True, help="Say what would run, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the manifest.")
@options.jobs
@fleet_options
@options.timeouts
@options.secret_detection
@options.verbose
def build(path: Path, as_json: bool, **rest: Any) -> int:
    """Build a graph's targets, and publish them with a manifest.

    It reuses what is unchanged, and is a durable run like any other.

    \b
    Example:
      perdure build book.yaml --target web
    """
    from perdure.cli.output.graph_reports import diagnostic_of
    from perdure.languages.graph.freshforge_records import diagnostic_json
    from perdure.languages.graph.graphs import has_errors
    from perdure.runs.build import graph_files

    loaded = graph_files.load(path, is_kept=True)
    try:
        if loaded.candidate and not has_errors(loaded.file.all_diagnostics):
            return _build(loaded.candidate, as_json, **rest)
        found = loaded.file.all_diagnostics
    except PerdureError as error:
        found = [diagnostic_of(error)]
    if as_json:
        console.report({"ok": False, "diagnostics": list(map(diagnostic_json, found))})
    console.say("\n".join(map(diagnostic_line, found)))
    return 1


def _build(
    candidate: "Candidate",
    as_json: bool,
    targets: tuple[str, ...],
    output_dir: Path | None,
    dry_run: bool,
    jobs: int | None,
    **rest: Any,
) -> int:
    from perdure.cli.output import graph_text
    from perdure.manifest.manifest import encoded
    from perdure.runs.build import start as build_starts

    how = launch.how_to_run(rest, jobs=jobs)
    host, invocation = start.hosted(how, None, False, raw=False, **rest)
    invocation = build_starts.invocation(candidate, invocation, targets, output_dir)
    if dry_run:
        manifest = build_starts.planned(options.store(), candidate, invocation)
        if as_json:
            console.write("stdout", encoded(manifest))
        else:
            console.out("\n".join(graph_text.build(manifest, None)))
        return 0
    host.yields_stdout = as_json
    code = host.carry_out(lambda: build_starts.start(options.store(), candidate, invocation))
    if as_json and host.manifest:
        console.write("stdout", encoded(host.manifest[0]))
    return code


@click.group()
def cache() -> None:
    """Make builds forget what they have built.

    \b
    Example:
      perdure cache invalidate book.yaml
    """


@cache.command()
@options.file
@click.argument("nodes", metavar="[NODE]...", nargs=-1)
def invalidate(path: Path, nodes: tuple[str, ...]) -> int:
    """Have the next build run these nodes again, or all of them.

    \b
    Example:
      perdure cache invalidate book.yaml page
    """
    from perdure.runs.build import finish, graph_files

    file = graph_files.load(path).file
    if not (file.graph and file.graph.spec and file.graph.spec.id):
        console.say("\n".join(map(diagnostic_line, file.all_diagnostics)) or "error: a matrix has no cache")
        return 1
    known = [node.id for node in file.graph.spec.nodes]
    for node in nodes:
        if node not in known:
            raise WorkflowRequestError(f"{path} has no node {node}{suggestion(node, known)}")
    with storage_errors():
        removed = finish.cache_of(file, path.parent, os.environ).invalidate(nodes or known)
    console.out(f"{counted(removed, 'checkpoint')} removed")
    return 0


@cache.command()
@click.argument("folder", type=click.Path(path_type=Path, exists=True), default=".")
@click.option(
    "--older-than",
    "age",
    type=options.Duration(needs_unit=True),
    required=True,
    help="Since a build last used it, such as 30d.",
)
def prune(folder: Path, age: float) -> None:
    """Free the space of what has not been used lately. FOLDER is that of the graph's file.

    \b
    Example:
      perdure cache prune --older-than 30d
    """
    from perdure.builds.cache import Cache

    with storage_errors():
        files, size = Cache.beside(folder if folder.is_dir() else folder.parent, "", os.environ).prune(
            time.time() - age
        )
    console.out(f"{counted(files, 'file')} removed, {counted(size, 'byte')}")
