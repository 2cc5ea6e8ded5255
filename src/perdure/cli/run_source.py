"""The arguments that name the run which a command reads or inherits from: a stored one, or an artifact's."""

import os
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import options
from perdure.cli.arguments import PropFlag, take_document, together
from perdure.cli.commands import completion
from perdure.cli.fleet_options import fleet_options
from perdure.definition.canonical_json import JsonObject
from perdure.runs.client_types import Amendment, RunSource

if TYPE_CHECKING:
    from perdure.languages.workflow import Workflow

run_id = click.argument("run_id", metavar="[ID]", required=False, shell_complete=completion.run_ids)
artifact = click.option(
    "--artifact",
    "artifacts",
    type=click.Path(path_type=Path),
    metavar="F.xmd",
    multiple=True,
    help="Read this in place of a run.",
)
inheriting = together(
    click.argument(
        "words", metavar="[ID] [FILE[#TARGET]]", nargs=-1, shell_complete=completion.run_then_file
    ),
    artifact,
    click.option("--id", "new_id", metavar="NEW", help="Name the new run."),
    options.props,
    options.step,
    options.detach,
    options.env_files,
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
"""The arguments of `fork` and `retry`."""


def named(given: str | None, artifacts: tuple[Path, ...], *, changing: bool = False) -> RunSource:
    if len(artifacts) + (given is not None) != 1:
        raise click.UsageError("Give either a run's ID or one --artifact.")
    return artifacts[0] if given is None else options.client().full_id(given, changing=changing)


def take_origin(given: dict[str, Any]) -> tuple[RunSource, Amendment]:
    """Takes out of the `inheriting` arguments the run to inherit from, and how the new run differs."""
    words, artifacts, flags = given.pop("words"), given.pop("artifacts"), given.pop("flags")
    run, references = (None, words) if artifacts else (next(iter(words), None), words[1:])
    if len(references) > 1:
        raise click.UsageError("Too many arguments; give a run's ID or --artifact, and at most one file.")
    reference = references[0] if references else take_document(flags)
    return named(run, artifacts, changing=True), amendment(reference, flags, given.pop("props"))


def amendment(reference: str | None, flags: list[PropFlag], props: str | None) -> Amendment:
    """`reference` is FILE[#TARGET], and `props` is the text of --props."""
    from perdure.cli.props import supplied
    from perdure.runs.load import path_and_selector

    def read_props(workflow: "Workflow", inherited: Container[str]) -> JsonObject:
        return supplied(workflow, flags, props, os.environ, inherited)

    file, target = (None, None) if reference is None else path_and_selector(reference)
    return Amendment(file, target, read_props)
