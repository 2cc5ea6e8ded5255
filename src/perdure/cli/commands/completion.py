"""`perdure completion`, and the functions that complete the other commands' arguments."""

import contextlib
import os
import re
from typing import TYPE_CHECKING

import click

from perdure.cli.output.console import console
from perdure.errors import PerdureError
from perdure.store.sqlite.paths import Store

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_MOST_OFFERED = 200
_COMMANDS_FOR_OPEN_RUNS = "resume", "answer", "send", "resolve", "recover", "cancel"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a script with which a shell completes commands, flags and run IDs.

    \b
    Example:
      eval "$(perdure completion bash)"
    """
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind is not None
    console.out(
        kind(click.get_current_context().find_root().command, {}, "perdure", "_PERDURE_COMPLETE").source()
    )


def run_ids(context: click.Context, parameter: click.Parameter, prefix: str) -> "list[CompletionItem]":
    """Offers the newest of the runs that the command could act on."""
    from click.shell_completion import CompletionItem

    from perdure.runs.queries import RunQueries
    from perdure.runs.run_index import Query

    name = context.command.name
    query = Query(
        prefix=prefix,
        is_open=name in _COMMANDS_FOR_OPEN_RUNS,
        states=("failed",) if name == "retry" else (),
        limit=_MOST_OFFERED,
    )
    with contextlib.suppress(PerdureError):
        found = RunQueries(Store.from_environment(os.environ), os.environ).entries(query)
        # The shells read one line for each completion, and bash inserts that line without quoting it.
        spell = _for_bash if os.environ.get("_PERDURE_COMPLETE") == "bash_complete" else str
        spelt = ((spell(entry.run_id), entry.state) for entry in found if entry.run_id.isprintable())
        return [CompletionItem(text, help=state) for text, state in spelt if text]
    return []


def files(context: click.Context, parameter: click.Parameter, prefix: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    return [CompletionItem(prefix, type="file")]


def run_then_file(context: click.Context, parameter: click.Parameter, prefix: str) -> "list[CompletionItem]":
    has_run = context.params.get("words") or context.params.get("artifacts")
    return (files if has_run else run_ids)(context, parameter, prefix)


def _for_bash(text: str) -> str:
    """Escapes an ID for bash. Returns an empty string if it cannot be spelt inside the quote that is open."""
    words, place = os.environ["COMP_WORDS"].split("\n"), int(os.environ["COMP_CWORD"])
    if "".join(words[place:]).startswith(("'", '"')):
        return "" if re.search(r"""['"$`!*?[\\]""", text) else text
    # It is escaped twice, since click's script reads it with `read`, which removes one level.
    return re.sub(r"[^\w./@+,%-]", r"\\\\\\\g<0>", text)
