"""`perdure prune`."""

import click
import msgspec

from perdure.cli import options
from perdure.cli.output.console import console, counted
from perdure.definition.canonical_json import plain
from perdure.runs.client import PRUNABLE
from perdure.store.models import ENDED


@click.command()
@click.option(
    "--older-than",
    "age",
    type=options.Duration(needs_unit=True),
    required=True,
    help="Since the run last changed, such as 30d.",
)
@click.option(
    "--status",
    "statuses",
    type=click.Choice(PRUNABLE),
    multiple=True,
    help=f"Repeatable.  [default: {', '.join(ENDED)}]",
)
@click.option("--dry-run", is_flag=True, help="Only list them.")
@options.as_json
def prune(age: float, statuses: tuple[str, ...], dry_run: bool, as_json: bool) -> int:
    """Evict old runs. It touches none that is executing, waiting or held.

    \b
    Example:
      perdure prune --older-than 30d --status completed
    """
    pruning = options.client().prune(age, statuses=statuses, dry_run=dry_run)
    if as_json:
        console.json(plain(msgspec.to_builtins(pruning.runs)))
    else:
        lines = [f"{run.run_id} ({run.status}, {run.updated_at})" for run in pruning.runs]
        total = f"{counted(len(pruning.runs), 'run')} {'would be evicted' if dry_run else 'evicted'}"
        console.out("\n".join([*lines, total]))
    for name, fault in pruning.damaged.items():
        console.say(f"error: {name} is left as it is: {fault}")
    return 1 if pruning.damaged else 0
