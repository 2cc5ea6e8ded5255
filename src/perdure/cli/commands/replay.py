"""`perdure replay`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from perdure.cli import launch, options, run_source
from perdure.cli.arguments import TakesProps
from perdure.cli.commands import completion
from perdure.cli.output.console import console, counted, table
from perdure.definition.canonical_json import JsonObject, plain
from perdure.errors import WorkflowRequestError, shortened, some_of
from perdure.next_commands import command
from perdure.runs.client_types import Amendment, ContinuationPlan, RunSource

_LISTED = 20
_FROM_COMMAND_LINE = click.core.ParameterSource.COMMANDLINE


@click.command(cls=TakesProps)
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
@options.props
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
    given, files = (None, words) if artifacts else (next(iter(words), None), words[1:])
    if [reconstruct, reevaluate, continuing].count(True) != 1:
        raise click.UsageError("Give one of --reconstruct, --reevaluate and --continue.")
    if len(files) > (1 if continuing else 0):
        raise click.UsageError("Too many arguments; only --continue takes a file, and only one.")
    if continuing:
        flags, props = rest.pop("flags"), rest.pop("props")
        # Props in the environment do not by themselves turn the run into a new one.
        is_new_run = files or flags or props or rest["new_id"]
        amendment = run_source.amendment(next(iter(files), None), flags, props) if is_new_run else Amendment()
        return _continue(run_source.named(given, artifacts, changing=True), amendment, as_json, **rest)
    _refuse_flags_of_continue(rest)
    client, source = options.client(), run_source.named(given, artifacts)
    report = client.reconstruct(source) if reconstruct else client.reevaluate(source)
    if as_json:
        console.json(plain(report))
    elif report["status"] == "refused":
        fault = report["diagnostic"]
        raise WorkflowRequestError(f"{fault['reason']} at {fault['boundary']}: {fault['message']}")
    elif report["status"] == "reconstructed":
        _print_state(report)
    else:
        _print_verdict(report)
    return 1 if "diagnostic" in report else 0


def _refuse_flags_of_continue(given: dict[str, Any]) -> None:
    context = click.get_current_context()
    typed = [
        parameter.opts[0]
        for parameter in context.command.params
        if parameter.name in given and context.get_parameter_source(parameter.name) == _FROM_COMMAND_LINE
    ]
    if unused := typed + [flag.name for flag in given["flags"]]:
        raise click.UsageError(f"Only --continue takes {some_of(unused)}.")


def _continue(
    source: RunSource,
    amendment: Amendment,
    as_json: bool,
    new_id: str | None,
    dry_run: bool,
    again: bool,
    force: bool,
    **rest: Any,
) -> int:
    host, setup = launch.foreground(launch.how_to_run(rest), **rest)
    host.yields_stdout, is_refused = as_json, False

    def confirm(plan: ContinuationPlan) -> bool:
        nonlocal is_refused
        say = console.out if dry_run and not as_json else console.say
        say("\n".join(_summary(plan)))
        for refusal in () if as_json else plan.refusals:
            console.error(refusal)
        is_refused = bool(plan.refusals)
        if dry_run or is_refused:
            return False
        # Only from here on, so that Ctrl-C still ends the planning at once.
        stack.enter_context(host.hosting())
        return True

    with contextlib.ExitStack() as stack:
        continued = host.client.continue_run(
            source,
            setup,
            amendment,
            confirm=confirm,
            run_id=new_id,
            force=force,
            again=again,
            with_report=as_json,
        )
    if host.run_id is not None:
        code = host.conclude(continued.status, continued.error)
    elif continued.error and not (continued.report and continued.report["status"] == "refused"):
        raise continued.error
    else:
        code = 1 if is_refused or continued.error else 0
    if continued.report:
        console.json(plain(continued.report))
    return code


def _summary(plan: ContinuationPlan) -> Iterator[str]:
    yield f"reused: {some_of(plan.reused, _LISTED) or 'nothing'}"
    for label, paths in ("still open", plan.open), ("in doubt", plan.in_doubt):
        if paths:
            yield f"{label}: {some_of(paths, _LISTED)}"
    yield f"invalidated: {some_of(plan.invalidated, _LISTED) or 'nothing'}"
    if plan.reason:
        yield f"because {plan.reason}" if plan.invalidated else f"first difference: {plan.reason}"
    if plan.repeated_writes:
        yield f"these writes took effect, are not undone, and run again if reached:\n{plan.repeated_writes}"
    if plan.asked_again:
        yield f"asked again, since the run has changed: {some_of(plan.asked_again, _LISTED)}"
    if plan.untaken:
        yield (
            f"warning: what was answered, sent or resolved for {some_of(plan.untaken)} is not inherited"
            f" until the first run has taken it up: {command('resume', plan.source_id)}"
        )
    if plan.leaves_source_open:
        cancelling = command("cancel", plan.source_id, options=("--no-cleanup",))
        yield f"warning: the first run can still go on too; end it with: {cancelling}"


def _print_state(report: JsonObject) -> None:
    facts, payloads = report["facts"], report["payloads"]

    def shown(key: str) -> str:
        slot = payloads.get(key, {"state": ""})
        return shortened(str(slot.get("value", slot["state"])), 70)

    rows = [
        (path, outcome, facts["codes"].get(path, ""), shown(f"binding:{path}"))
        for path, outcome in facts["steps"].items()
    ]
    table(("STEP", "OUTCOME", "CODE", "BINDING"), rows)
    generation = facts["generations"]["root"]
    console.out(f"run: {facts['runs']['root']}" + (f", in generation {generation}" if generation else ""))


def _print_verdict(report: JsonObject) -> None:
    if (fault := report.get("diagnostic")) is None:
        console.out(
            f"matched: {counted(report['boundaries'], 'recorded outcome')}, and all that follows from them"
        )
        return
    console.out(f"{report['status']} at {fault['boundary']} ({fault['reason']}): {fault['message']}")
    for key in ("recorded", "evaluated"):
        if fault.get(key) is not None:
            console.out(f"  {key}: {fault[key]}")
