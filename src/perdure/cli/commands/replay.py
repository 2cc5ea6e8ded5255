"""`replay`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import launch, options, run_source
from perdure.cli.arguments import PropFlag
from perdure.cli.commands import completion, start
from perdure.cli.output.console import console, counted, table
from perdure.definition.canonical_json import JsonObject, plain
from perdure.errors import PerdureError, WorkflowRequestError, shortened, some_of

if TYPE_CHECKING:
    from perdure.runs.replay.continuation import Continuation

_LISTED = 20
_TYPED = click.core.ParameterSource.COMMANDLINE


@click.command(cls=start.TakesProps)
@click.argument("words", metavar="[ID] [FILE]", nargs=-1, shell_complete=completion.run_then_file)
@click.option("--reconstruct", is_flag=True, help="Show the run's state, from its history alone.")
@click.option("--reevaluate", is_flag=True, help="Evaluate it again, and name the first step that differs.")
@click.option(
    "--continue", "continuing", is_flag=True, help="Go on as a new run, reusing the steps that fit FILE."
)
@run_source.artifact
@options.as_json
@click.option("--id", "new_id", metavar="NEW", help="Name the new run.")
@click.option("--dry-run", is_flag=True, help="Only say what --continue would do, or why it would refuse.")
@click.option("--again", is_flag=True, help="Continue although writes that took effect would run again.")
@click.option(
    "--force", is_flag=True, help="Continue despite a step in doubt, clean-up or another successor."
)
@start.props_option
@options.directory
@options.accept_drift
@options.wait
@options.secret_detection
@options.raw
@options.reveal
@options.verbose
def replay(
    words: tuple[str, ...],
    reconstruct: bool,
    reevaluate: bool,
    continuing: bool,
    artifacts: tuple[Path, ...],
    as_json: bool,
    **rest: Any,
) -> int:
    """Rebuild a run's state, check it against its source, or continue it under a changed one.

    \b
    Example:
      perdure replay refund-A1 --continue refund.yaml --dry-run
    """
    from perdure.runs.replay import reconstruct as replaying

    given, files = (None, words) if artifacts else (next(iter(words), None), words[1:])
    if reconstruct + reevaluate + continuing != 1:
        raise click.UsageError("Give one of --reconstruct, --reevaluate and --continue.")
    if len(files) > continuing:
        raise click.UsageError("Too many arguments; only --continue takes a file, and only one.")
    if continuing:
        return _continue(given, artifacts, next(iter(files), None), as_json, **rest)
    _refuse_unused(rest)
    with run_source.opened(given, artifacts, lenient=True) as (database, _, _):
        told = replaying.reconstruct(database) if reconstruct else replaying.reevaluate(database, os.environ)
    return _report(told, as_json)


def _report(told: JsonObject, as_json: bool) -> int:
    if as_json:
        console.json(plain(told))
    elif told["status"] == "refused":
        found = told["diagnostic"]
        raise WorkflowRequestError(f"{found['reason']} at {found['boundary']}: {found['message']}")
    else:
        (_say_state if told["status"] == "reconstructed" else _say_verdict)(told)
    return "diagnostic" in told


def _refuse_unused(given: dict[str, Any]) -> None:
    context = click.get_current_context()
    own = (each for each in context.command.params if each.name in given)
    typed = (each for each in own if context.get_parameter_source(str(each.name)) == _TYPED)
    if unused := [each.opts[0] for each in typed] + [each.name for each in given["flags"]]:
        raise click.UsageError(f"Only --continue takes {some_of(unused)}.")


def _continue(
    given: str | None,
    artifacts: tuple[Path, ...],
    reference: str | None,
    as_json: bool,
    new_id: str | None,
    dry_run: bool,
    again: bool,
    force: bool,
    props: str | None,
    flags: list[PropFlag],
    **rest: Any,
) -> int:
    from perdure.cli.props import supplied
    from perdure.runs.fork.fork import Origin
    from perdure.runs.load import Candidate, Document
    from perdure.runs.replay import continuation as continuing
    from perdure.runs.replay import reconstruct as replaying
    from perdure.runs.replay.soundness import Refusal

    def changes() -> continuing.Changes:
        continuing.source_state(origin)
        candidate = Candidate.read(Document.named(reference)) if reference else origin.retained(invocation)
        values = supplied(candidate.workflow, flags, props, os.environ, database.record.props)
        return continuing.Changes(candidate=candidate, props=values, run_id=new_id)

    host, invocation = start.hosted(launch.how_to_run(rest), **rest)
    host.yields_stdout = as_json
    with run_source.opened(given, artifacts, changing=True, lenient=True) as (database, _, sources):
        origin = Origin(database, sources)
        try:
            asked = changes() if reference or props or flags or new_id else None
            plan = continuing.Continuation(
                options.store(), origin, invocation, asked, force=force, again=again
            )
            plan.check()
        except Refusal as refusal:
            return _report(replaying.refused(database, refusal), as_json)
        except PerdureError as error:
            if not as_json:
                raise
            return _report(replaying.refused(database, Refusal(error.code, "root", str(error))), as_json)
        say = console.out if dry_run and not as_json else console.say
        say("\n".join(_summary(plan, database.record.run_id)))
        for each in () if as_json else plan.refusals:
            console.error(each)
        code = 1 if plan.refusals else 0 if dry_run else host.carry_out(plan.run)
    if as_json:
        console.json(plain(plan.to_json()))
    return code


def _summary(plan: "Continuation", source: str) -> Iterator[str]:
    from perdure.next_commands import command
    from perdure.runs.fork.inherit import listing

    steps = plan.reckoning
    yield f"reused: {some_of(steps.reused, _LISTED) or 'nothing'}"
    for what, paths in ("still open", steps.open), ("in doubt", steps.in_doubt):
        if paths:
            yield f"{what}: {some_of(paths, _LISTED)}"
    yield f"invalidated: {some_of(steps.invalidated, _LISTED) or 'nothing'}"
    if plan.reason and steps.invalidated:
        yield f"because {plan.reason}"
    elif plan.reason:
        yield f"first difference: {plan.reason}"
    if plan.repeats and not any(each.diagnostic["reason"] == "write-repeated" for each in plan.refusals):
        yield f"these writes took effect, are not undone, and run again if reached:\n{listing(plan.repeats)}"
    if plan.asked_again:
        yield f"asked again, since the run has changed: {some_of(plan.asked_again, _LISTED)}"
    if steps.untaken:
        yield (
            f"warning: what was answered, sent or resolved for {some_of(steps.untaken)} is not inherited"
            f" until the first run has taken it up: {command('resume', source)}"
        )
    if plan.leaves_source_open:
        ending = command("cancel", source, options=("--no-cleanup",))
        yield f"warning: the first run can still go on too; end it with: {ending}"


def _say_state(told: JsonObject) -> None:
    facts, payloads = told["facts"], told["payloads"]

    def shown(key: str) -> str:
        slot = payloads.get(key, {"state": ""})
        return shortened(str(slot.get("value", slot["state"])), 70)

    rows = [
        (path, outcome, facts["codes"].get(path, ""), shown(f"binding:{path}"))
        for path, outcome in facts["steps"].items()
    ]
    table(("STEP", "OUTCOME", "CODE", "BINDING"), rows)
    generation = facts["generations"]["root"]
    console.out(f"run: {facts['runs']['root']}" + f", in generation {generation}" * bool(generation))


def _say_verdict(told: JsonObject) -> None:
    if (found := told.get("diagnostic")) is None:
        console.out(
            f"matched: {counted(told['boundaries'], 'recorded outcome')}, and all that follows from them"
        )
        return
    console.out(f"{told['status']} at {found['boundary']} ({found['reason']}): {found['message']}")
    for key in ("recorded", "evaluated"):
        if found.get(key) is not None:
            console.out(f"  {key}: {found[key]}")
