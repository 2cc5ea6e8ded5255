"""`perdure resume`."""

import contextlib
from typing import Any

import click

from perdure.cli import launch, options
from perdure.cli.fleet_options import fleet_options
from perdure.languages.options import Options


@click.command()
@options.run_id
@options.dry_run
@options.step
@options.detach
@options.env_files
@options.directory
@options.accept_drift
@options.wait
@options.served
@fleet_options
@options.secret_detection
@options.jobs
@options.graph_reports
@options.journal
@options.raw
@options.reveal
@options.verbose
def resume(run_id: str, jobs: int | None, as_json: bool, summary: bool, dry_run: bool, **rest: Any) -> int:
    """Carry a run on from where it stopped.

    \b
    Example:
      perdure resume release-1.4.0
    """
    launch.check_dry_run(dry_run, rest)
    host, setup = launch.foreground(Options(jobs=jobs), prints_json=as_json, **rest)
    run_id = host.client.full_id(run_id, changing=True)
    if dry_run:
        return launch.rehearse(lambda say: host.client.rehearse_resume(run_id, setup, say), as_json=as_json)
    with contextlib.ExitStack() as stack:
        if as_json or summary:
            from perdure.cli.output.graph_reports import Reporter

            stack.enter_context(Reporter(as_json, summary).watching(host, host.client.root_id(run_id)))
        return host.carry_out(lambda: host.client.resume(run_id, setup))
