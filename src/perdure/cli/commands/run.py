"""`perdure run`."""

from typing import Any

import click

from perdure.cli import launch, options
from perdure.cli.arguments import TakesProps


@click.command(cls=TakesProps, add_help_option=False)
@options.document
@options.props
@options.step
@options.all_fences
@options.env_files
@options.component_dirs
@options.timeouts
@options.secret_detection
@options.graph_run
@options.namespace
@options.journal
@options.raw
@options.reveal
@options.verbose
@options.document_help
def run(folders: tuple[str, ...], **rest: Any) -> int:
    """Run a workflow once, and keep no run.

    \b
    Example:
      perdure run 'ops.md#Deploy' --props-region eu
    """
    return launch.run_once(launch.load(rest, options.search(folders, rest["secret_detection"])), rest)
