"""`perdure send`."""

from typing import Any

import click
import msgspec

from perdure.cli import options
from perdure.cli.arguments import json_text, refuse_unknown_options
from perdure.cli.commands import completion
from perdure.cli.output.console import console
from perdure.definition.canonical_json import plain


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("event")
@click.argument("payload", metavar="[JSON]", default="{}")
@click.option("--id", "run_id", metavar="RUN", help="Only to this run.", shell_complete=completion.run_ids)
@options.as_json
@options.actor
@options.reason
@options.secret_detection
def send(event: str, payload: str, run_id: str | None, as_json: bool, reason: str | None, **who: Any) -> None:
    """Send an event to the runs that are waiting for it.

    It exits 1 if nobody is listening. A JSON of - is read from standard input.

    \b
    Example:
      perdure send refund.approved '{"order": "A1"}'
    """
    from perdure.definition import workfile_json

    refuse_unknown_options([event, payload])
    value = workfile_json.decode(json_text(payload, "the event", workfile_json.decode))
    client = options.client(**who)
    run_id = run_id and client.full_id(run_id, changing=True)
    deliveries = client.send(event, value, run_id=run_id, reason=reason)
    if as_json:
        console.json(plain(msgspec.to_builtins(deliveries)))
    else:
        console.out("\n".join(f"workflow send: {sent.run_id} ({sent.step})" for sent in deliveries))
    for receiver in dict.fromkeys(delivery.run_id for delivery in deliveries):
        options.advise_resume(client, receiver)
