"""`start` and `resume`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import options
from perdure.cli.arguments import PropFlag, take_document, take_prop_flags, valued_options
from perdure.cli.console import console

if TYPE_CHECKING:
    from perdure.cli.foreground import Foreground
    from perdure.runs.lifecycle import Invocation


class _TakesProps(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args, flags = take_prop_flags(args, valued_options([self]))
        rest = super().parse_args(ctx, args)
        ctx.params["flags"] = flags
        return rest


@click.command(cls=_TakesProps, add_help_option=False)
@click.argument("reference", metavar="FILE[#TARGET]", required=False)
@click.option("--id", "run_id", metavar="ID", help="Name the run. Repeating a start with its ID is safe.")
@click.option(
    "--props", metavar="JSON", help="Props, as one object. Each also has a flag, --props-NAME VALUE."
)
@options.directory
@options.accept_drift
@options.secret_detection
@options.raw
@options.verbose
@click.option(
    "--help", "-h", "helping", is_flag=True, help="Show this message, and FILE's props and targets."
)
def start(
    reference: str | None,
    run_id: str | None,
    props: str | None,
    flags: list[PropFlag],
    helping: bool,
    **rest: Any,
) -> int:
    """Snapshot a runbook, and run it durably.

    \b
    Example:
      perdure start ./prepare-release.md --props-version 1.4.0
    """
    from perdure.cli.props import supplied
    from perdure.cli.provenance import git_provenance
    from perdure.runs import lifecycle
    from perdure.runs.candidate import Candidate, Document

    reference = reference or take_document(flags)
    document = None if reference is None else Document(reference)
    if helping:
        from perdure.cli.document_help import document_help

        console.out(
            click.get_current_context().get_help() + (f"\n\n{document_help(document)}" if document else "")
        )
        return 0
    if document is None:
        raise click.UsageError("Missing argument 'FILE[#TARGET]'.")
    candidate = Candidate(document)
    values = supplied(candidate.runbook.props, flags, props, os.environ)
    provenance = git_provenance(document.path)
    host, invocation = _hosted(**rest)
    return host.carry_out(
        lambda: lifecycle.start(options.store(), candidate, values, invocation, run_id, provenance)
    )


@click.command()
@options.run_id
@options.directory
@options.accept_drift
@options.secret_detection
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
    host, invocation = _hosted(**rest)
    return host.carry_out(lambda: lifecycle.resume(options.store(), run_id, invocation))


def _hosted(
    directory: Path | None, accept_drift: bool, secret_detection: bool | None, raw: bool, verbose: bool
) -> "tuple[Foreground, Invocation]":
    from perdure.cli.foreground import Foreground
    from perdure.runs.lifecycle import Invocation

    host = Foreground(options.store(), raw=raw, verbose=verbose, secret_detection=secret_detection)
    return host, Invocation(
        host, os.environ, options.default_actor(), directory, secret_detection, accept_drift
    )
