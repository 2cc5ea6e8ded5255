"""`schema`: prints the JSON Schema of Workfiles."""

import click

from perdure.cli.output.console import console


@click.command()
def schema() -> None:
    """Print a JSON Schema of Workfiles, for an editor.

    \b
    Example:
      perdure schema > workfile.schema.json
    """
    from perdure.languages.workfile.schema import json_schema

    console.report(json_schema())
