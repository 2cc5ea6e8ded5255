"""`perdure start`."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from perdure.cli import launch, options
from perdure.cli.arguments import TakesProps
from perdure.cli.fleet_options import fleet_options
from perdure.cli.launch import Launch, run_once
from perdure.cli.output.console import console


@click.command(cls=TakesProps, add_help_option=False)
@options.document
@click.option("--id", "run_id", metavar="ID", help="Name the run. Repeating a start with its ID is safe.")
@options.props
@options.dry_run
@options.step
@options.detach
@options.all_fences
@options.env_files
@options.directory
@options.accept_drift
@options.wait
@options.served
@fleet_options
@options.timeouts
@options.secret_detection
@options.graph_run
@options.namespace
@options.journal
@options.raw
@options.reveal
@options.verbose
@options.document_help
def start(run_id: str | None, dry_run: bool, directory: Path | None, **rest: Any) -> int:
    """Snapshot a workflow, and run it durably.

    \b
    Example:
      perdure start ./prepare-release.md --props-version 1.4.0
    """
    is_file, fleet = rest["text"] is None, rest.pop("fleet")
    launch.check_dry_run(dry_run, rest)
    if isinstance(loaded := launch.load(rest, None), int):
        return loaded
    if dry_run and loaded.candidate.workflow.suppresses:
        return _run_without_writes(replace(loaded, workdir=loaded.workdir or directory), rest)
    if dry_run:
        return _rehearse(loaded, directory, rest["secret_detection"], rest["env_files"])
    provenance = launch.git_provenance(loaded.path) if is_file else None
    prints_json = bool(loaded.reporter and loaded.reporter.prints)
    host, setup = launch.foreground(
        loaded.how, directory=loaded.directory(directory), fleet=fleet, prints_json=prints_json, **rest
    )
    with loaded.reporting(host):
        return host.carry_out(
            lambda: host.client.start(
                loaded.candidate, loaded.props, setup, run_id=run_id, provenance=provenance
            )
        )


def _run_without_writes(loaded: Launch, flags: dict[str, Any]) -> int:
    del flags["accept_drift"], flags["served"], flags["detach"]
    code = run_once(replace(loaded, how=replace(loaded.how, dry_run=True)), flags)
    console.say("This was a dry run: writes were suppressed, and no run was kept.")
    return code


def _rehearse(
    loaded: Launch, directory: Path | None, secret_detection: bool | None, env_files: tuple[Path, ...]
) -> int:
    directory = replace(loaded, workdir=None).directory(directory)
    host, setup = launch.foreground(
        loaded.how, directory=directory, secret_detection=secret_detection, env_files=env_files
    )
    return launch.rehearse(
        lambda say: host.client.rehearse(loaded.candidate, loaded.props, setup, say),
        as_json=bool(loaded.reporter and loaded.reporter.prints),
        kept="no run was kept",
    )
