"""`perdure history`."""

from pathlib import Path

import click

from perdure.cli import options, run_source


@click.command()
@run_source.run_id
@run_source.artifact
@click.option("--forkable", is_flag=True, help="List every record, and whether the run can be forked at it.")
@click.option("--verbose", "-V", is_flag=True, help="List every record, with its event ID and its Workspace.")
@options.as_json
def history(
    run_id: str | None, artifacts: tuple[Path, ...], forkable: bool, verbose: bool, as_json: bool
) -> None:
    """Tell what happened in a run, and who decided.

    \b
    Example:
      perdure history release-1.4.0
    """
    from perdure.cli.output.console import console
    from perdure.cli.output.history import show_journal
    from perdure.cli.output.story import show_story
    from perdure.definition.json_stream import StreamedObject, one_line
    from perdure.journal.history import entries

    with options.client().open(run_source.named(run_id, artifacts)) as opened:
        database = opened.database
        if as_json:
            listed = (entry for _, entry in entries(database.events(), database.inherited()))
            with_artifact = StreamedObject([("artifact", opened.artifact), ("entries", listed)])
            console.write_all(one_line(with_artifact if opened.artifact else listed))
        elif verbose or forkable:
            show_journal(database.events(), with_blockers=forkable)
        else:
            show_story(database)
