"""`start`, `resume` and `run`."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from perdure.cli import launch as launching
from perdure.cli import options, run_source
from perdure.cli.arguments import take_prop_flags, valued_options
from perdure.cli.commands.worker import fleet_options
from perdure.cli.launch import Launch
from perdure.cli.output.console import console
from perdure.definition.canonical_json import JsonObject
from perdure.languages.options import Options
from perdure.runs.actors import default_actor

if TYPE_CHECKING:
    from perdure.cli.host import Foreground
    from perdure.remote.routing import Fleet
    from perdure.runs.lifecycle import Invocation
    from perdure.runs.load import Candidate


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


_reports = options.together(
    click.option("--json", "as_json", is_flag=True, help="Print the record of a graph's run."),
    click.option("--summary", is_flag=True, help="Print only that record's summary."),
)
graph_options = options.together(
    options.jobs,
    click.option(
        "--workdir",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Run in DIR, and make it if need be.",
    ),
    click.option("--fail-fast", is_flag=True, help="Stop a matrix at the first case that fails."),
    _reports,
    click.option(
        "--evidence", type=click.Path(path_type=Path), metavar="FILE", help="Write that record to FILE."
    ),
)
_namespace = click.option("--namespace", metavar="PATH", help="Put a graph's artifacts in this subfolder.")


@click.command(cls=TakesProps, add_help_option=False)
@options.document
@click.option("--id", "run_id", metavar="ID", help="Name the run. Repeating a start with its ID is safe.")
@props_option
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@options.directory
@options.accept_drift
@options.wait
@options.served
@fleet_options
@options.timeouts
@options.secret_detection
@graph_options
@_namespace
@options.journal
@options.raw
@options.reveal
@options.verbose
@_help
def start(run_id: str | None, dry_run: bool, directory: Path | None, **rest: Any) -> int:
    """Snapshot a workflow, and run it durably.

    \b
    Example:
      perdure start ./prepare-release.md --props-version 1.4.0
    """
    from perdure.cli.provenance import git_provenance
    from perdure.runs import lifecycle

    is_file, fleet = rest["text"] is None, rest.pop("fleet")
    if isinstance(launch := launching.load(rest, None), int):
        return launch
    candidate, props, how = launch[:3]
    if dry_run and candidate.workflow.suppresses:
        return _suppressing(launch._replace(workdir=launch.workdir or directory), rest)
    if dry_run:
        return _rehearse(candidate, props, how, directory, rest["secret_detection"])
    provenance = git_provenance(launch.path) if is_file else None
    host, invocation = hosted(how, launch.directory(directory), fleet=fleet, **rest)
    with launch.reporting(host):
        return host.carry_out(
            lambda: lifecycle.start(options.store(), candidate, props, invocation, run_id, provenance)
        )


@click.command()
@options.run_id
@options.directory
@options.accept_drift
@options.wait
@options.served
@fleet_options
@options.secret_detection
@options.jobs
@_reports
@options.journal
@options.raw
@options.reveal
@options.verbose
def resume(run_id: str, jobs: int | None, as_json: bool, summary: bool, **rest: Any) -> int:
    """Carry a run on from where it stopped.

    \b
    Example:
      perdure resume release-1.4.0
    """
    from perdure.runs import lifecycle

    run_id = options.find_run(run_id, changing=True)
    host, invocation = hosted(Options(jobs=jobs), **rest)
    with contextlib.ExitStack() as stack:
        if as_json or summary:
            from perdure.cli.output.graph_reports import Reporter

            stack.enter_context(Reporter(as_json, summary).watching(host, run_id))
        return host.carry_out(lambda: lifecycle.resume(options.store(), run_id, invocation))


@click.command(cls=TakesProps, add_help_option=False)
@options.document
@props_option
@options.component_dirs
@options.timeouts
@options.secret_detection
@graph_options
@_namespace
@options.journal
@options.raw
@options.reveal
@options.verbose
@_help
def run(folders: tuple[str, ...], **rest: Any) -> int:
    """Run a workflow once, and keep no run.

    \b
    Example:
      perdure run 'ops.md#Deploy' --props-region eu
    """
    return run_once(launching.load(rest, options.search(folders, rest["secret_detection"])), rest)


def run_once(launch: Launch | int, shown: dict[str, Any], fleet: "Fleet | None" = None) -> int:
    from perdure.cli.host import is_attended
    from perdure.cli.transient_host import Once
    from perdure.runs.transient import holding, transient_store

    if isinstance(launch, int):
        return launch
    candidate, props, how = launch[:3]
    # A graph's record repeats what its nodes printed.
    is_unrecorded = shown["journal"] is None and launch.reporter is None
    how = replace(how, unattended=not is_attended(), unrecorded=is_unrecorded)
    key = None if how.dry_run else candidate.workflow.lock_key(props)
    with (
        contextlib.nullcontext() if key is None else holding(key, options.store()),
        transient_store() as store,
        launch.reporting(host := Once(store, **shown)),
    ):
        failure = host.execute(candidate, props, how, launch.directory(), fleet)
    if failure:
        console.say(f"error: {str(failure).rstrip()}")
    return 130 if host.was_signalled else 1 if failure else 0


def _suppressing(launch: Launch, shown: dict[str, Any]) -> int:
    del shown["accept_drift"], shown["served"]
    code = run_once(launch._replace(how=replace(launch.how, dry_run=True)), shown)
    console.say("This was a dry run: writes were suppressed, and no run was kept.")
    return code


def _rehearse(
    candidate: "Candidate", props: JsonObject, how: Options, directory: Path | None, guessing: bool | None
) -> int:
    from perdure.engine.requests import StepError
    from perdure.execution.declared_environment import refuse_secrets_in_source
    from perdure.execution.drivers.dry_run import Rehearsal
    from perdure.execution.locations import usable_directory
    from perdure.secrets.masking import Secrets

    workflow = candidate.workflow
    workflow.checked_props(props)
    workflow.check(how)
    workflow.check_start(props, how)
    declared = {name: os.environ[name] for name in workflow.requirements.secrets if name in os.environ}
    secrets = Secrets(declared, guessing=guessing is not False)
    refuse_secrets_in_source(candidate.sources, secrets)
    for warning in workflow.warnings:
        console.say(f"warning: {warning}")
    try:
        Rehearsal(usable_directory(directory), secrets, console.out).run(workflow, props, how)
    except StepError as error:
        console.say(secrets.mask(f"error: {error.position}: {error.message}"))
        return 1
    console.say("This was a dry run: nothing ran, and no run was kept.")
    return 0


def hosted(
    how: Options,
    directory: Path | None,
    accept_drift: bool,
    served: bool = False,
    fleet: "Fleet | None" = None,
    **shown: Any,
) -> "tuple[Foreground, Invocation]":
    from perdure.cli.host import Foreground
    from perdure.runs.lifecycle import Invocation

    if served and shown.get("wait"):
        raise click.UsageError("Give either --wait or --served.")
    host, actor = Foreground(options.store(), served=served, **shown), default_actor()
    return host, Invocation(
        host,
        os.environ,
        actor,
        directory,
        shown["secret_detection"],
        accept_drift,
        how,
        run_source.read_git,
        serving="afterwards" if served else None,
        fleet=fleet,
    )
