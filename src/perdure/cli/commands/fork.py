"""`fork` and `retry`."""

import os
from pathlib import Path
from typing import Any

import click

from perdure.cli import launch, options, run_source
from perdure.cli.arguments import PropFlag, take_document
from perdure.cli.commands import completion, start
from perdure.cli.commands.worker import fleet_options

_shared = options.together(
    click.argument(
        "words", metavar="[ID] [FILE[#TARGET]]", nargs=-1, shell_complete=completion.run_then_file
    ),
    run_source.artifact,
    click.option("--id", "new_id", metavar="NEW", help="Name the new run."),
    start.props_option,
    options.directory,
    options.accept_drift,
    options.wait,
    options.served,
    fleet_options,
    options.timeouts,
    options.secret_detection,
    options.jobs,
    options.journal,
    options.raw,
    options.reveal,
    options.verbose,
)


@click.command(cls=start.TakesProps)
@click.option("--at", metavar="EVENT", help="The last event to inherit, or the path of the last step.")
@click.option("--force", is_flag=True, help="Even if what it inherits is out of date, or partly lost.")
@_shared
def fork(at: str | None, force: bool, **given: Any) -> int:
    """Begin a new run from a point in another's history.

    Without FILE it has the same source. From an artifact, --at is by default its last event.

    \b
    Example:
      perdure fork release-1.4.0 --at build ./prepare-release.md
    """
    if at is None and not given["artifacts"]:
        raise click.UsageError("Missing option '--at'; `perdure history ID` lists the events.")
    return _branch_off({"at": at, "force": force}, **given)


@click.command(cls=start.TakesProps)
@click.option("--force", is_flag=True, help="Even if clean-up has run since, or it was retried before.")
@_shared
def retry(force: bool, **given: Any) -> int:
    """Go on from the step at which a run failed, as a new run.

    FILE is a corrected source.

    \b
    Example:
      perdure retry release-1.4.0 ./prepare-release.md
    """
    return _branch_off({"is_retry": True, "force": force}, **given)


def _branch_off(
    kind: dict[str, Any],
    words: tuple[str, ...],
    artifacts: tuple[Path, ...],
    new_id: str | None,
    props: str | None,
    flags: list[PropFlag],
    **rest: Any,
) -> int:
    from perdure.cli.props import supplied
    from perdure.journal.state import Progress
    from perdure.runs.fork.fork import Fork, Origin
    from perdure.runs.load import Candidate, Document

    given, references = (None, words) if artifacts else (next(iter(words), None), words[1:])
    if len(references) > 1:
        raise click.UsageError("Too many arguments; give a run's ID or --artifact, and at most one file.")
    reference = references[0] if references else take_document(flags)
    how = launch.how_to_run(rest, jobs=rest.pop("jobs"))
    host, invocation = start.hosted(how, **rest)
    with run_source.opened(given, artifacts, changing=True) as (database, _, sources):
        origin = Origin(database, sources)
        Progress(database.events()).require("inputs")
        candidate = (
            origin.retained(invocation) if reference is None else Candidate.read(Document.named(reference))
        )
        values = supplied(candidate.workflow, flags, props, os.environ, database.record.props)
        return host.carry_out(
            Fork(options.store(), origin, candidate, values, invocation, new_id, **kind).run
        )
