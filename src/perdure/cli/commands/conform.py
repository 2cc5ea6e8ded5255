"""`perdure conform`."""

import sys

import click

from perdure.cli.output.console import console


@click.command()
def conform() -> None:
    """Answer the conformance runner, a line of JSON for each on standard input.

    It keeps no run, and carries out no action.

    \b
    Example, in a checkout of perdure:
      python -m conformance run -- perdure conform
    """
    from perdure.testing.adapter.serving import serve

    for line in serve(sys.stdin.buffer):
        console.json(line)
