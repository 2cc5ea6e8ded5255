"""`build`: runs a graph through its cache, and publishes its targets."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import launch, options
from perdure.cli.fleet_options import fleet_options
from perdure.cli.output.console import console, diagnostic_line
from perdure.errors import PerdureError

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
    from perdure.evidence.manifest import encoded

    how = launch.how_to_run(rest, jobs=jobs)
    host, setup = launch.foreground(how, **rest)
    if dry_run:
        manifest = host.client.plan_build(candidate, setup, targets, output_dir)
        if as_json:
            console.write("stdout", encoded(manifest))
        else:
            console.out("\n".join(graph_text.build(manifest, None)))
        return 0
    host.yields_stdout = as_json
    code = host.carry_out(lambda: host.client.build(candidate, setup, targets, output_dir))
    if as_json and host.manifest:
        console.write("stdout", encoded(host.manifest[0]))
    return code
