"""`start`, `resume` and `run`."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import options, origins
from perdure.cli.arguments import PropFlag, take_document, take_prop_flags, valued_options
from perdure.cli.console import console
from perdure.definition.canonical import JsonObject
from perdure.languages.options import Options
from perdure.runs.actors import default_actor

if TYPE_CHECKING:
    from perdure.cli.foreground import Foreground
    from perdure.runs.candidate import Candidate, Document
    from perdure.runs.lifecycle import Invocation
    from perdure.runs.search import FolderSearch


class TakesProps(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args, flags = take_prop_flags(args, valued_options([self]))
        rest = super().parse_args(ctx, args)
        ctx.params["flags"] = flags
        return rest


props_option = click.option(
    "--props", metavar="JSON", help="Props, as one object. Each also has a flag, --props-NAME VALUE."
)
_help = click.option(
    "--help", "-h", "helping", is_flag=True, help="Show this message, and FILE's props and targets."
)


@click.command(cls=TakesProps, add_help_option=False)
@options.document
@click.option("--id", "run_id", metavar="ID", help="Name the run. Repeating a start with its ID is safe.")
@props_option
@click.option("--dry-run", is_flag=True, help="Show each command as it would be run, and run none.")
@options.directory
@options.accept_drift
@options.timeouts
@options.secret_detection
@options.journal
@options.raw
@options.verbose
@_help
def start(run_id: str | None, dry_run: bool, **rest: Any) -> int:
    """Snapshot a runbook, and run it durably.

    \b
    Example:
      perdure start ./prepare-release.md --props-version 1.4.0
    """
    from perdure.cli.provenance import git_provenance
    from perdure.runs import lifecycle

    is_file = rest["text"] is None
    if (loaded := _load(rest, None)) is None:
        return 0
    document, candidate, props = loaded
    how = how_to_run(rest)
    if dry_run:
        return _rehearse(candidate, props, how, rest["directory"], rest["secret_detection"])
    provenance = git_provenance(document.path) if is_file else None
    host, invocation = hosted(how, **rest)
    return host.carry_out(
        lambda: lifecycle.start(options.store(), candidate, props, invocation, run_id, provenance)
    )


@click.command()
@options.run_id
@options.directory
@options.accept_drift
@options.secret_detection
@options.journal
@options.raw
@options.verbose
def resume(run_id: str, **rest: Any) -> int:
    """Carry a run on from where it stopped.

    \b
    Example:
      perdure resume release-1.4.0
    """
    from perdure.runs import lifecycle

    run_id = options.find_run(run_id, changing=True)
    host, invocation = hosted(Options(), **rest)
    return host.carry_out(lambda: lifecycle.resume(options.store(), run_id, invocation))


@click.command(cls=TakesProps, add_help_option=False)
@options.document
@props_option
@options.component_dirs
@options.timeouts
@options.secret_detection
@options.journal
@options.raw
@options.verbose
@_help
def run(folders: tuple[str, ...], **rest: Any) -> int:
    """Run a document once, and keep no run.

    \b
    Example:
      perdure run 'ops.md#Deploy' --props-region eu
    """
    from perdure.cli.foreground import is_attended
    from perdure.cli.once import Once
    from perdure.runs.transient import holding, transient_store

    if (loaded := _load(rest, options.search(folders, rest["secret_detection"]))) is None:
        return 0
    _, candidate, props = loaded
    how = how_to_run(rest, unattended=not is_attended(), unrecorded=rest["journal"] is None)
    key = candidate.runbook.lock_key(props)
    with (
        contextlib.nullcontext() if key is None else holding(key, options.store()),
        transient_store() as store,
    ):
        host = Once(store, **rest)
        failure = host.execute(candidate, props, how)
    if failure:
        console.say(f"error: {str(failure).rstrip()}")
    return 130 if host.was_signalled else 1 if failure else 0


def how_to_run(given: dict[str, Any], **more: bool) -> Options:
    """Takes the timeouts out of `given`."""
    timeouts = (given.pop(name) for name in ("timeout", "timeout_exec", "timeout_fetch"))
    return Options(*timeouts, verbose=given["verbose"], **more)  # type: ignore[misc]


def _load(
    given: dict[str, Any], search: "FolderSearch | None"
) -> "tuple[Document, Candidate, JsonObject] | None":
    """Takes what names a document and its props out of `given`. None where only help was wanted."""
    from perdure.cli.props import supplied
    from perdure.runs.candidate import Candidate

    reference, text, aggregate, helping = (
        given.pop(name) for name in ("reference", "text", "props", "helping")
    )
    flags: list[PropFlag] = given.pop("flags")
    if reference is None and text is None:
        reference = take_document(flags)
    if helping:
        from perdure.cli.document_help import document_help

        console.out(click.get_current_context().get_help())
        if reference is not None or text is not None:
            console.out("\n" + document_help(options.load(reference, text, search)))
        return None
    candidate = Candidate.read(document := options.load(reference, text, search))
    return document, candidate, supplied(candidate.runbook.props, flags, aggregate, os.environ)


def _rehearse(
    candidate: "Candidate", props: JsonObject, how: Options, directory: Path | None, guessing: bool | None
) -> int:
    from perdure.engine.requests import StepError
    from perdure.runs.lifecycle import usable_directory
    from perdure.runs.rehearsal import Rehearsal
    from perdure.runs.surroundings import refuse_secrets_in_source
    from perdure.secrets.masking import Secrets

    runbook = candidate.runbook
    runbook.checked_props(props)
    declared = {name: os.environ[name] for name in runbook.surroundings.secrets if name in os.environ}
    secrets = Secrets(declared, guessing=guessing is not False)
    refuse_secrets_in_source(candidate.sources, secrets)
    for warning in runbook.diagnostics:
        console.say(f"warning: {warning}")
    try:
        Rehearsal(usable_directory(directory), secrets, console.out).run(runbook, props, how)
    except StepError as error:
        console.say(secrets.mask(f"error: {error.position}: {error.message}"))
        return 1
    console.say("This was a dry run: nothing ran, and no run was kept.")
    return 0


def hosted(
    how: Options, directory: Path | None, accept_drift: bool, **shown: Any
) -> "tuple[Foreground, Invocation]":
    from perdure.cli.foreground import Foreground
    from perdure.runs.lifecycle import Invocation

    host, actor = Foreground(options.store(), **shown), default_actor()
    return host, Invocation(
        host, os.environ, actor, directory, shown["secret_detection"], accept_drift, how, origins.read_git
    )
