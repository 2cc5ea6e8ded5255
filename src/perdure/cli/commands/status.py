"""`perdure status`."""

from pathlib import Path

import click

from perdure.cli import options, run_source


@click.command()
@run_source.run_id
@run_source.artifact
@click.option("--step", "path", metavar="PATH", help="Show one step, with each of its attempts.")
@click.option("--steps", "with_steps", is_flag=True, help="Show every step, however many there are.")
@click.option("--record", "whole", is_flag=True, help="Show the run's whole record.")
@click.option("--verbose", "-V", is_flag=True, help="Also show its times, hashes and event IDs.")
@options.as_json
def status(
    run_id: str | None,
    artifacts: tuple[Path, ...],
    path: str | None,
    with_steps: bool,
    whole: bool,
    verbose: bool,
    as_json: bool,
) -> None:
    """Show where a run stands, and what it needs.

    \b
    Example:
      perdure status release-1.4.0
    """
    from perdure.cli.output import status_text
    from perdure.cli.output.console import console
    from perdure.definition.json_stream import StreamedObject, one_line

    if [path is not None, with_steps, whole].count(True) > 1:
        raise click.UsageError("Give only one of --step, --steps and --record.")
    with options.client().inspect(run_source.named(run_id, artifacts)) as inspection:
        if not as_json:
            if path is not None:
                status_text.show_step(inspection.step(path))
            elif whole:
                status_text.show_record(inspection)
            else:
                status_text.show_status(inspection, artifacts, with_steps=with_steps, verbose=verbose)
        elif path is not None:
            console.write_all(one_line(inspection.step(path)))
        elif whole:
            console.write_all(one_line(inspection.streamed_record()))
        else:
            steps = {"steps": inspection.step_records()} if with_steps else {}
            console.write_all(one_line(StreamedObject((inspection.status_json() | steps).items())))
