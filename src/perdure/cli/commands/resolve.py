"""`perdure resolve`."""

import json
from typing import Any

import click

from perdure.cli import options
from perdure.cli.arguments import json_text
from perdure.cli.output.console import console
from perdure.errors import some_of
from perdure.journal.models import Decision
from perdure.next_commands import command
from perdure.runs.client_types import JsonText


@click.command()
@options.run_id
@click.argument("steps", metavar="[STEP]...", nargs=-1)
@click.option("--all", "all_held", is_flag=True, help="Decide on every step that the run holds.")
@click.option("--done", is_flag=True, help="It took effect. Go on without running it again.")
@click.option("--result", metavar="JSON", help='With --done: what it gave, such as {"stdout": "42"}.')
@click.option(
    "--again", is_flag=True, help="It did not take effect, or may safely be repeated. Run it again."
)
@click.option("--fail", is_flag=True, help="Treat it as failed.")
@click.option("--code", help="With --fail, in a Workfile: the error code that its handlers see.")
@click.option("--details", metavar="JSON", help="With --fail, in a Workfile: the error's details.")
@click.option("--kill", is_flag=True, help="End its processes, if they outlived their executor.")
@options.actor
@options.reason
@options.secret_detection
def resolve(
    run_id: str,
    steps: tuple[str, ...],
    all_held: bool,
    done: bool,
    result: str | None,
    again: bool,
    fail: bool,
    code: str | None,
    details: str | None,
    kill: bool,
    reason: str | None,
    **who: Any,
) -> None:
    """Decide what became of steps that were cut off.

    STEP may be left out while the run holds only one. If the decision does not fit one of several steps, none
    of them is decided.

    \b
    Example:
      perdure resolve release-1.4.0 publish --done --reason "The package is on the index"
      perdure resolve import-7 --all --again
    """
    flags: dict[Decision, bool] = {"done": done, "again": again, "fail": fail}
    decisions = [decision for decision, is_given in flags.items() if is_given]
    only_kills = kill and not decisions and (result, code, details) == (None, None, None)
    if len(decisions) != 1 and not only_kills:
        raise click.UsageError("Give one of --done, --again and --fail, or --kill alone.")
    client = options.client(**who)
    run_id = client.full_id(run_id, changing=True)
    if only_kills:
        killed = client.kill(run_id, steps=steps or None, all_held=all_held)
        listed = ", ".join(f"{survivor.step}: killed" for survivor in killed)
        console.out(f"workflow resolve: {run_id} ({listed or 'nothing was running'})")
        return
    resolution = client.resolve(
        run_id,
        decisions[0],
        steps=steps or None,
        all_held=all_held,
        result=None if result is None else JsonText(json_text(result, "--result", json.loads)),
        code=code,
        details=None if details is None else JsonText(json_text(details, "--details", json.loads)),
        kill=kill,
        reason=reason,
    )
    for survivor in resolution.survivors:
        console.say(
            f"warning: step {survivor.step} may still be running, as process group {survivor.process_group}"
        )
    console.out(
        "\n".join(f"workflow resolve: {run_id} ({step}: {decisions[0]})" for step in resolution.steps)
    )
    if resolution.still_held:
        _advise_on_the_rest(run_id, resolution.still_held)
    else:
        options.advise_resume(client, run_id)


def _advise_on_the_rest(run_id: str, still_held: list[str]) -> None:
    together = ", and how to decide on all of them with --all," if len(still_held) > 1 else ""
    console.say(f"The run still holds {some_of(still_held)}. See why{together} with:")
    console.say(f"  {command('status', run_id)}")
