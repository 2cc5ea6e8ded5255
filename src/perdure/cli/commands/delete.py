"""`reduce`, `evict` and `forget`."""

import click

from perdure.cli import options
from perdure.cli.commands.answer import operator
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
    from perdure.journal.payload_classes import parse
    from perdure.runs import reduce as reducing

    if not (classes or keys):
        raise click.UsageError("Give --classes or --payload.")
    wanted, run_id = parse(classes) if classes else frozenset(), options.find_run(run_id, changing=True)
    gone = reducing.reduce(options.store(), run_id, wanted, operator(actor, reason, None), keys)
    console.out(f"workflow reduce: {run_id} ({', '.join([*gone, *keys])} removed)")
    for step, left in reducing.remaining(options.store(), run_id, keys).items() if keys else ():
        console.say(f"Step {step} still has {', '.join(left)}, which may hold the same values.")


@click.command()
@options.run_id
def evict(run_id: str) -> None:
    """Remove a run that has ended, and keep its ID from being used again.

    \b
    Example:
      perdure evict release-1.4.0
    """
    from perdure.runs import delete

    run_id = options.find_run(run_id, changing=True)
    delete.evict(options.store(), run_id)
    console.out(f"workflow evict: {run_id} (evicted)")


@click.command()
@options.run_id
def forget(run_id: str) -> None:
    """Remove the tombstone of an evicted run, which frees its ID.

    \b
    Example:
      perdure forget release-1.4.0
    """
    from perdure.runs import delete

    run_id = options.find_run(run_id, changing=True)
    delete.forget(options.store(), run_id)
    console.out(f"workflow forget: {run_id} (forgotten)")
