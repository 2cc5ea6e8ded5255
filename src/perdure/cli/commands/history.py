"""`perdure history`."""

from pathlib import Path

import click

from perdure.cli import options, run_source


@click.command()
@run_source.run_id
@run_source.artifact
@click.option("--forkable", is_flag=True, help="Also show whether the run can be forked at each event.")
@options.as_json
def history(run_id: str | None, artifacts: tuple[Path, ...], forkable: bool, as_json: bool) -> None:
    """List a run's journal.

    \b
    Example:
      perdure history release-1.4.0 --json
    """
    from perdure.cli.output.console import console
    from perdure.cli.output.history import show_journal
    from perdure.definition.json_stream import StreamedObject, one_line
    from perdure.journal.history import entries

    with options.client().open(run_source.named(run_id, artifacts)) as opened:
        database = opened.database
        if as_json:
            listed = (entry for _, entry in entries(database.events(), database.inherited()))
            with_artifact = StreamedObject([("artifact", opened.artifact), ("entries", listed)])
            console.write_all(one_line(with_artifact if opened.artifact else listed))
        else:
            show_journal(database.events(), with_blockers=forkable)
