"""The run that a command reads: a stored one, or one in an artifact."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from perdure.cli import options
from perdure.cli.commands import completion
from perdure.definition.canonical_json import Json, JsonObject
from perdure.definition.descriptor import GitDefinition
from perdure.definition.git_sources import RetainedSources

if TYPE_CHECKING:
    from perdure.store.sqlite.database import RunDatabase

run_id = click.argument("run_id", metavar="[ID]", required=False, shell_complete=completion.run_ids)
artifact = click.option(
    "--artifact",
    "artifacts",
    type=click.Path(path_type=Path),
    metavar="F.xmd",
    multiple=True,
    help="Read this in place of a run.",
)


def read_git(definition: GitDefinition, retrieval: Json) -> RetainedSources:
    from perdure.legacy.git import read_git_sources

    return read_git_sources(definition, retrieval)


@contextlib.contextmanager
def opened(
    given: str | None, artifacts: tuple[Path, ...], *, changing: bool = False, lenient: bool = False
) -> "Iterator[tuple[RunDatabase, JsonObject | None, RetainedSources | None]]":
    """Also gives what reports say of an artifact, and the sources in one of format 1."""
    if len(artifacts) + (given is not None) != 1:
        raise click.UsageError("Give either a run's ID or one --artifact.")
    if given is None:
        from perdure.store.artifacts.reader import open_artifact

        with open_artifact(artifacts[0]) as found:
            yield found.database, {"identity": found.identity, "frontier": found.frontier}, found.sources
    else:
        from perdure.store.sqlite.database import open_run

        found_id = options.find_run(given, changing=changing)
        with open_run(options.store().files(found_id), found_id, lenient=lenient) as database:
            yield database, None, None
