"""`replay`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import executing, launching, options, origins
from perdure.cli.arguments import PropFlag
from perdure.cli.console import console, counted, table
from perdure.definition.canonical import JsonObject, plain
from perdure.errors import WorkflowRequestError

if TYPE_CHECKING:
    from perdure.runs.continuing import Continuation
    from perdure.store.rows import RunRecord

_LISTED = 20


@click.command(cls=executing.TakesProps)
@click.argument("words", metavar="[ID] [FILE]", nargs=-1)
@click.option("--reconstruct", is_flag=True, help="Show the run's state, from its history alone.")
@click.option("--reevaluate", is_flag=True, help="Evaluate it again, and name the first step that differs.")
@click.option(
    "--continue", "continuing", is_flag=True, help="Go on as a new run, reusing the steps that fit FILE."
)
@origins.artifact
@options.as_json
@click.option("--id", "new_id", metavar="NEW", help="Name the new run.")
@click.option("--dry-run", is_flag=True, help="Only say what --continue would reuse and invalidate.")
@click.option("--force", is_flag=True, help="Continue although a step that is in doubt would run again.")
@click.option(
    "--require",
    "required",
    metavar="IDENTITY=VERSION",
    multiple=True,
    help="Refuse to continue under another version.",
)
@click.option(
    "--writes",
    type=click.Choice(["suppress", "perform"]),
    help="Whether a Workfile's successor is a dry run.",
)
@executing.props_option
@options.directory
@options.accept_drift
@options.wait
@options.secret_detection
@options.raw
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
    from perdure.runs import replaying

    given, files = (None, words) if artifacts else (next(iter(words), None), words[1:])
    if reconstruct + reevaluate + continuing != 1:
        raise click.UsageError("Give one of --reconstruct, --reevaluate and --continue.")
    if len(files) > continuing:
        raise click.UsageError("Too many arguments; only --continue takes a file, and only one.")
    if continuing:
        return _continue(given, artifacts, next(iter(files), None), as_json, **rest)
    with origins.opened(given, artifacts, lenient=True) as (database, _, _):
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


def _continue(
    given: str | None,
    artifacts: tuple[Path, ...],
    reference: str | None,
    as_json: bool,
    new_id: str | None,
    dry_run: bool,
    force: bool,
    required: tuple[str, ...],
    writes: str | None,
    props: str | None,
    flags: list[PropFlag],
    **rest: Any,
) -> int:
    from perdure.cli.props import supplied
    from perdure.evidence.soundness import Refusal
    from perdure.runs import continuing, replaying, requirements
    from perdure.runs.candidate import Candidate, Document
    from perdure.runs.forking import Origin
    from perdure.store.rows import ENDED

    host, invocation = executing.hosted(launching.how_to_run(rest), **rest)
    host.yields_stdout = as_json
    with origins.opened(given, artifacts, changing=True, lenient=True) as (database, _, sources):
        origin, changes = Origin(database, sources), None
        is_forced = force and not (database.is_stored and database.record.status not in ENDED)
        is_changed = reference or props or flags or new_id or required or writes or is_forced
        try:
            if is_changed and not database.source_fault:
                candidate = (
                    Candidate.read(Document.named(reference)) if reference else origin.retained(invocation)
                )
                changes = continuing.Changes(
                    candidate=candidate,
                    props=supplied(candidate.workflow, flags, props, os.environ, database.record.props),
                    run_id=new_id,
                    dry_run=None if writes is None else writes == "suppress",
                    required=requirements.parse(required),
                    force=force,
                )
            plan = continuing.Continuation(options.store(), origin, invocation, changes)
        except Refusal as refusal:
            return _report(replaying.refused(database, refusal), as_json)
        _say_plan(
            plan, database.record, is_all=dry_run, say=console.out if dry_run and not as_json else console.say
        )
        code = 0 if dry_run else host.carry_out(plan.run)
    if as_json:
        console.json(plain(plan.to_json()))
    return code


def _say_plan(plan: "Continuation", source: "RunRecord", *, is_all: bool, say: Callable[[str], None]) -> None:
    from perdure.runs.advice import command

    say(f"reused: {_some(plan.reused)}\ninvalidated: {_some(plan.invalidated)}")
    if plan.reason:
        say(f"because {plan.reason}")
    if plan.leaves_source_open and not is_all:
        console.say(
            f"warning: the first run can still go on too; end it with: {command('cancel', source.run_id)}"
        )


def _say_state(told: JsonObject) -> None:
    facts, payloads = told["facts"], told["payloads"]

    def shown(key: str) -> str:
        slot = payloads.get(key, {"state": ""})
        text = str(slot.get("value", slot["state"]))
        return text if len(text) <= 70 else text[:69] + "…"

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


def _some(paths: list[str]) -> str:
    return (
        ", ".join(paths[:_LISTED]) + f" and {len(paths) - _LISTED:,} more" * (len(paths) > _LISTED)
        or "nothing"
    )
