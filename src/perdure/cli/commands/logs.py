"""`perdure logs`."""

from pathlib import Path

import click

from perdure.cli import options, run_source


@click.command()
@run_source.run_id
@run_source.artifact
@click.option("--step", metavar="PATH", help="Only what this step printed, with the steps inside it.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing while the run is executing.")
@click.option("--timestamps", is_flag=True, help="Begin each line with its time.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each piece of output.")
@options.raw
def logs(
    run_id: str | None,
    artifacts: tuple[Path, ...],
    step: str | None,
    follow: bool,
    timestamps: bool,
    as_json: bool,
    raw: bool,
) -> None:
    """Print what a run or one of its steps printed.

    \b
    Example:
      perdure logs -f release-1.4.0 --step build
    """
    from perdure.cli.output.console import console
    from perdure.cli.output.log_printers import JsonLog, LogPrinter, PlainLog, TimedLog

    printer: LogPrinter = JsonLog() if as_json else TimedLog(raw=raw) if timestamps else PlainLog(raw=raw)
    for entry in options.client().logs(run_source.named(run_id, artifacts), step=step, follow=follow):
        if entry is None:
            printer.flush()
        elif entry.data:
            printer.print(entry)
        if console.broken:
            break
    printer.flush()
