"""`completion`, and what the shell is offered for an argument."""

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

_MOST = 200
_OF_OPEN_RUNS = "resume", "answer", "send", "resolve", "recover", "cancel"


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


def run_ids(context: click.Context, parameter: click.Parameter, begun: str) -> "list[CompletionItem]":
    """The newest of those that the command could act on."""
    from click.shell_completion import CompletionItem

    from perdure.runs.queries import RunQueries
    from perdure.runs.run_index import Query

    name = context.command.name
    query = Query(
        prefix=begun,
        is_open=name in _OF_OPEN_RUNS,
        states=("failed",) if name == "retry" else (),
        limit=_MOST,
    )
    with contextlib.suppress(PerdureError):
        found = RunQueries(Store.from_environment(os.environ), os.environ).entries(query)
        # The shells take a line for each, and bash inserts it as it is.
        spell = _for_bash if os.environ.get("_PERDURE_COMPLETE") == "bash_complete" else str
        spelt = ((spell(each.run_id), each.state) for each in found if each.run_id.isprintable())
        return [CompletionItem(text, help=state) for text, state in spelt if text]
    return []


def files(context: click.Context, parameter: click.Parameter, begun: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    return [CompletionItem(begun, type="file")]


def run_then_file(context: click.Context, parameter: click.Parameter, begun: str) -> "list[CompletionItem]":
    has_run = context.params.get("words") or context.params.get("artifacts")
    return (files if has_run else run_ids)(context, parameter, begun)


def _for_bash(text: str) -> str:
    """Empty if it cannot be spelt inside the quote that the word has opened."""
    words, place = os.environ["COMP_WORDS"].split("\n"), int(os.environ["COMP_CWORD"])
    if "".join(words[place:]).startswith(("'", '"')):
        return "" if re.search(r"""['"$`!*?[\\]""", text) else text
    # Twice, since click's script reads it with `read`, which takes one level off.
    return re.sub(r"[^\w./@+,%-]", r"\\\\\\\g<0>", text)
