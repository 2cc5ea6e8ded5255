"""`replay`."""

import os
from pathlib import Path
from typing import Any

import click

from perdure.cli import executing, launching, options, origins
from perdure.cli.arguments import PropFlag
from perdure.cli.console import console, counted, table
from perdure.definition.canonical import JsonObject, plain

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
    from perdure.runs.status import look_at

    given, files = (None, words) if artifacts else (next(iter(words), None), words[1:])
    if reconstruct + reevaluate + continuing != 1:
        raise click.UsageError("Give one of --reconstruct, --reevaluate and --continue.")
    if len(files) > continuing:
        raise click.UsageError("Too many arguments; only --continue takes a file, and only one.")
    if continuing:
        return _continue(given, artifacts, next(iter(files), None), as_json, **rest)
    with origins.opened(given, artifacts) as (database, _, _):
        run = look_at(database)
        told = (
            replaying.reconstruct(database, run)
            if reconstruct
            else replaying.reevaluate(database, run.progress, os.environ)
        )
    if as_json:
        console.json(plain(told))
    else:
        (_say_state if reconstruct else _say_verdict)(told)
    return told["status"] not in ("reconstructed", "matched")


def _continue(
    given: str | None,
    artifacts: tuple[Path, ...],
    reference: str | None,
    as_json: bool,
    new_id: str | None,
    dry_run: bool,
    force: bool,
    props: str | None,
    flags: list[PropFlag],
    **rest: Any,
) -> int:
    from perdure.cli.props import supplied
    from perdure.runs import continuing, lifecycle
    from perdure.runs.advice import command
    from perdure.runs.candidate import Candidate, Document
    from perdure.runs.forking import Origin
    from perdure.store.rows import ENDED

    host, invocation = executing.hosted(launching.how_to_run(rest), **rest)
    host.yields_stdout = as_json
    with origins.opened(given, artifacts, changing=True) as (database, _, sources):
        origin, record = Origin(database, sources), database.record
        is_open = database.is_stored and record.status not in ENDED
        if is_open and not (reference or props or flags or new_id or dry_run):
            database.close()
            return host.carry_out(lambda: lifecycle.resume(options.store(), record.run_id, invocation))
        candidate = (
            origin.retained(invocation) if reference is None else Candidate.read(Document.named(reference))
        )
        values = supplied(candidate.workflow, flags, props, os.environ, record.props)
        plan = continuing.successor(
            options.store(), origin, candidate, values, invocation, new_id, force=force
        )
        if as_json:
            told = {"reused": plan.reused, "invalidated": plan.invalidated, "reason": plan.reason}
            console.json(plain(told | {"runId": None if dry_run else plan.fork.run_id}))
        say = console.out if dry_run and not as_json else console.say
        say(f"reused: {_some(plan.reused)}\ninvalidated: {_some(plan.invalidated)}")
        if plan.reason:
            say(f"because {plan.reason}")
        if dry_run:
            return 0
        if is_open:
            console.say(
                f"warning: the first run can still go on too; end it with: {command('cancel', record.run_id)}"
            )
        return host.carry_out(plan.fork.run)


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
    console.out(
        f"run: {facts['runs']['root']}" + f", in generation {facts['generation']}" * bool(facts["generation"])
    )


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
