"""`providers`: lists the installed actions."""

import click

from perdure.cli import options


@click.command()
@options.as_json
def providers(as_json: bool) -> int:
    """List the actions that a node or an <Action> can name.

    \b
    Example:
      perdure providers --json
    """
    from perdure.cli.commands import validate_graphs

    return validate_graphs.providers(as_json)
