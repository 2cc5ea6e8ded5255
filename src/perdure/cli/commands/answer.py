"""`answer`, `send`, `resolve`, `recover`, `cancel` and `delete`."""

import json
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from msgspec import UNSET

from perdure import limits
from perdure.cli import options
from perdure.cli.commands import completion
from perdure.cli.output.console import console
from perdure.definition import canonical_json
from perdure.errors import WorkflowRequestError
from perdure.next_commands import command
from perdure.runs.actors import decider

if TYPE_CHECKING:
    from perdure.runs.decisions import Operator


@click.command(context_settings={"ignore_unknown_options": True})
@options.run_id
@click.argument("words", metavar="[WAIT] JSON", nargs=-1, required=True)
@options.actor
@options.reason
@options.secret_detection
def answer(run_id: str, words: tuple[str, ...], **who: Any) -> None:
    """Answer a run's wait, for the next resume to act on.

    WAIT may be left out while the run has had only one. A JSON of - is read from standard input.

    \b
    Example:
      perdure answer release-1.4.0 '{"approved": true}' --reason "Checked the diff"
    """
    from perdure.next_commands import command
    from perdure.runs import decisions
    from perdure.runs.status import status
    from perdure.store.sqlite.locks import has_executor

    # Unknown options are let through only so that a negative number can be an answer.
    if unknown := [word for word in words if word.startswith("--")]:
        raise click.NoSuchOption(unknown[0])
    if len(words) > 2:
        raise click.UsageError("Too many arguments; put the JSON in single quotes.")
    value, run_id = (
        canonical_json.parse(_text(words[-1], "the answer", canonical_json.parse)),
        options.find_run(run_id, changing=True),
    )
    wait = decisions.answer(options.store(), run_id, words[0] if words[1:] else None, value, operator(**who))
    console.out(f"workflow answer: {run_id} ({wait})")
    files = options.store().files(run_id)
    if (
        not (files.served.exists() or has_executor(files))
        and (run := status(options.store(), run_id)).state == "ready"
    ):
        console.say(f"Go on with:\n  {command('resume', run.record.run_id)}")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("event")
@click.argument("payload", metavar="[JSON]", default="{}")
@click.option("--id", "run_id", metavar="RUN", help="Only to this run.", shell_complete=completion.run_ids)
@options.as_json
@options.actor
@options.reason
@options.secret_detection
def send(event: str, payload: str, run_id: str | None, as_json: bool, **who: Any) -> None:
    """Send an event to the runs that are waiting for it.

    It exits 1 if nobody is listening. A JSON of - is read from standard input.

    \b
    Example:
      perdure send refund.approved '{"order": "A1"}'
    """
    from perdure.definition import workfile_json
    from perdure.runs import send as events
    from perdure.store.sqlite.locks import has_executor

    if unknown := [word for word in (event, payload) if word.startswith("--")]:
        raise click.NoSuchOption(unknown[0])
    value, store = workfile_json.decode(_text(payload, "the event", workfile_json.decode)), options.store()
    run_id = run_id and options.find_run(run_id, changing=True)
    delivered = events.send(store, event, value, run_id, operator(**who))
    if as_json:
        console.json(canonical_json.plain([{"runId": each.run_id, "step": each.step} for each in delivered]))
    else:
        console.out("\n".join(f"workflow send: {each.run_id} ({each.step})" for each in delivered))
    for each in dict.fromkeys(each.run_id for each in delivered):
        if not has_executor(store.files(each)):
            console.say(f"Go on with: {command('resume', each)}")


@click.command()
@options.run_id
@click.argument("step", required=False)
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
    step: str | None,
    done: bool,
    result: str | None,
    again: bool,
    fail: bool,
    code: str | None,
    details: str | None,
    kill: bool,
    **who: Any,
) -> None:
    """Decide what became of a step that was cut off.

    STEP may be left out while the run holds only one.

    \b
    Example:
      perdure resolve release-1.4.0 publish --done --reason "The package is on the index"
    """
    from perdure.runs import decisions
    from perdure.runs.operator_results import Typed

    if done + again + fail > 1 or not (done or again or fail or kill):
        raise click.UsageError("Give one of --done, --again and --fail, or --kill alone.")
    if result is not None and not done:
        raise click.UsageError("--result goes with --done.")
    if (code, details) != (None, None) and not fail:
        raise click.UsageError("--code and --details go with --fail.")
    told = None if details is None else Typed(_text(details, "--details", json.loads))
    value = UNSET if result is None else Typed(_text(result, "--result", json.loads))
    store, run_id = options.store(), options.find_run(run_id, changing=True)
    if not (done or again or fail):
        killed = decisions.kill_survivors(store, run_id, step)
        listed = ", ".join(f"{each.step.path}: killed" for each in killed)
        console.out(f"workflow resolve: {run_id} ({listed or 'nothing was running'})")
        return
    decision: Any = "done" if done else "again" if again else "fail"
    step, alive = decisions.resolve(
        store, run_id, step, decision, value, operator(**who), kill=kill, code=code, details=told
    )
    for survivor in alive:
        console.say(f"warning: {survivor}")
    console.out(f"workflow resolve: {run_id} ({step}: {decision})")


@click.command()
@options.run_id
@click.argument("step", required=False)
@options.actor
@options.reason
@options.secret_detection
def recover(run_id: str, step: str | None, **who: Any) -> None:
    """Allow a Workfile one more recovery, for the next resume to carry out.

    \b
    Example:
      perdure recover deploy-7 --reason "The disk has room again"
    """
    from perdure.runs import decisions

    run_id = options.find_run(run_id, changing=True)
    console.out(
        f"workflow recover: {run_id} ({decisions.recover(options.store(), run_id, step, operator(**who))})"
    )


@click.command()
@options.run_id
@click.option("--no-cleanup", is_flag=True, help="End it without running its <Finally>s, and record that.")
@options.actor
@options.reason
def cancel(run_id: str, no_cleanup: bool, actor: str | None, reason: str | None) -> None:
    """End a run for good, stopping its commands and running its clean-up.

    \b
    Example:
      perdure cancel release-1.4.0 --reason "Wrong branch"
    """
    from perdure.cli.output.stop_reason import explain
    from perdure.runs import children, status
    from perdure.runs.cancel import cancel_run

    store, who = options.store(), operator(actor, reason, None)
    if found := children.find(store, run_id):
        children.cancel(store, found, who, cleanup=not no_cleanup)
        if not found.root.executing:
            console.say(f"It takes effect with:\n  {command('resume', found.root.record.run_id)}")
        console.out(f"workflow cancel: {run_id} (requested)")
        return
    run_id, is_explained = options.find_run(run_id, changing=True), False

    def clean_up() -> None:
        nonlocal is_explained
        _resume_here(run_id, who)
        is_explained = True

    cancel_run(store, run_id, who, None if no_cleanup else clean_up)
    for line in () if is_explained else explain(status.status(store, run_id)):
        console.say(line)
    console.out(f"workflow cancel: {run_id} (cancelled)")


def _resume_here(run_id: str, who: "Operator") -> None:
    from perdure.cli.host import Foreground
    from perdure.runs import lifecycle

    host = Foreground(options.store(), raw=False, verbose=False, secret_detection=None)
    host.yields_stdout = True
    invocation = lifecycle.Invocation(host, os.environ, who.by.actor)
    host.carry_out(lambda: lifecycle.resume(options.store(), run_id, invocation))


@click.command()
@options.run_id
def delete(run_id: str) -> None:
    """Remove everything that is stored of a run.

    \b
    Example:
      perdure delete release-1.4.0
    """
    from perdure.runs import delete as ending
    from perdure.store.sqlite import tombstones

    run_id = options.find_run(run_id, changing=True)
    console.out(f"workflow delete: {run_id} ({', '.join(ending.delete(options.store(), run_id))})")
    if tombstones.outlasts_deletion(run_id):
        console.say("Its ID stays taken, so that its trigger does not start it again. To free it:")
        console.say(f"  {command('forget', run_id)}")


def operator(actor: str | None, reason: str | None, secret_detection: bool | None) -> "Operator":
    from perdure.runs.decisions import Operator

    return Operator(decider(actor, reason), os.environ, secret_detection)


def _text(text: str, what: str, parse: Callable[[str], canonical_json.Json]) -> str:
    """Of JSON that `parse` takes."""
    try:
        if text == "-":
            if len(data := sys.stdin.buffer.read(limits.VALUE_BYTES + 1)) > limits.VALUE_BYTES:
                raise ValueError(f"it is larger than {limits.size(limits.VALUE_BYTES)}")
            text = data.decode("utf-8-sig")
        parse(text)
        return text
    except (ValueError, RecursionError) as error:
        example = """write it in single quotes, such as '{"approved": true}' or '"some text"'"""
        raise WorkflowRequestError(f"{what} is not usable JSON ({error}); {example}") from None
