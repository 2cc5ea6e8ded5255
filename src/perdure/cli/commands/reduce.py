"""`perdure reduce`."""

import click

from perdure.cli import options
from perdure.cli.output.console import console


@click.command()
@options.run_id
@click.option(
    "--classes",
    metavar="CLASS,…",
    multiple=True,
    help="Of inputs, arguments, results, events and outputs, or all. Repeatable.",
)
@click.option(
    "--payload", "keys", metavar="KEY", multiple=True, help="One payload, such as result:pay@0#1. Repeatable."
)
@options.actor
@options.reason
def reduce(
    run_id: str, classes: tuple[str, ...], keys: tuple[str, ...], actor: str | None, reason: str | None
) -> None:
    """Remove payloads from a run that has ended, for good. Its facts stay.

    \b
    Example:
      perdure reduce refund-7 --classes inputs,results --reason "Erasure request"
    """
    client = options.client(actor=actor)
    run_id = client.full_id(run_id, changing=True)
    reduction = client.reduce(run_id, classes=classes, payloads=keys, reason=reason)
    console.out(f"workflow reduce: {run_id} ({', '.join([*reduction.classes, *keys])} removed)")
    for step, left in reduction.remaining.items():
        console.say(f"Step {step} still has {', '.join(left)}, which may hold the same values.")
