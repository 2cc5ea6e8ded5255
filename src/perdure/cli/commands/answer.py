"""`perdure answer`."""

from typing import Any

import click

from perdure.cli import options
from perdure.cli.arguments import json_text, refuse_unknown_options
from perdure.cli.gate_decisions import say_what_is_missing
from perdure.cli.output.console import console
from perdure.definition import canonical_json


@click.command(context_settings={"ignore_unknown_options": True})
@options.run_id
@click.argument("words", metavar="[WAIT] JSON", nargs=-1, required=True)
@options.actor
@options.reason
@options.secret_detection
def answer(run_id: str, words: tuple[str, ...], reason: str | None, **who: Any) -> None:
    """Answer a run's wait, for the next resume to act on.

    WAIT may be left out while the run has had only one. A JSON of - is read from standard input.

    \b
    Example:
      perdure answer release-1.4.0 '{"approved": true}' --reason "Checked the diff"
    """
    refuse_unknown_options(words)
    if len(words) > 2:
        raise click.UsageError("Too many arguments; put the JSON in single quotes.")
    value = canonical_json.parse(json_text(words[-1], "the answer", canonical_json.parse))
    client = options.client(**who)
    run_id = client.full_id(run_id, changing=True)
    wait = client.answer(run_id, value, wait=words[0] if len(words) == 2 else None, reason=reason)
    console.out(f"workflow answer: {run_id} ({wait})")
    if not say_what_is_missing(client, run_id, wait):
        options.advise_resume(client, run_id)
