"""Parses what click cannot: flags before the command, flags that only a document defines, and JSON."""

import functools
import re
import sys
from collections.abc import Callable, Collection, Iterable
from typing import Any

import click
from msgspec import Struct

from perdure import limits
from perdure.errors import WorkflowRequestError
from perdure.languages import registry
from perdure.lazy_regex import lazily

PROP = "--props-"

_DOCUMENT = lazily(r"[^#]*\.md(#.*)?", re.IGNORECASE | re.DOTALL)


class PropFlag(Struct):
    name: str
    value: str | None
    attached: bool
    """Whether it was written with `=`. If not, `value` is just the next word, and may not be meant for it."""


class TakesProps(click.Command):
    """A command that gets the --props-NAME flags as its argument `flags`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args, flags = take_prop_flags(args, valued_options([self]))
        rest = super().parse_args(ctx, args)
        ctx.params["flags"] = flags
        return rest


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Combines several of click's decorators into one."""
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def refuse_unknown_options(words: Iterable[str]) -> None:
    """For a command that lets unknown options through, so that a negative number can be its JSON."""
    for word in words:
        if word.startswith("--"):
            raise click.NoSuchOption(word)


def json_text(text: str, what: str, parse: Callable[[str], object]) -> str:
    """Returns the text, or for - standard input, once `parse` has accepted it."""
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


def valued_options(commands: Iterable[click.Command]) -> set[str]:
    options = [
        parameter
        for command in commands
        for parameter in command.params
        if isinstance(parameter, click.Option)
    ]
    return {name for option in options if not option.is_flag for name in option.opts}


def command_first(
    words: list[str], valued: Callable[[], Collection[str]], commands: Collection[str]
) -> list[str]:
    """Moves the command in front of any flags, and drops the word `workflow` before it.

    `valued` gives the flags that take a value, for which every command has to be loaded.
    """
    if len(words) == 1 and words != ["workflow"]:
        return words
    at = 0
    while at < len(words) and words[at] != "--":
        word = words[at]
        if word == "workflow":
            return command_first(words[:at] + words[at + 1 :], valued, commands)
        if not word.startswith("-"):
            return [word, *words[:at], *words[at + 1 :]]
        is_prop = word.startswith(PROP) and "=" not in word and _has_value(words, at)
        takes_value = word in valued() or (is_prop and words[at + 1] not in commands)
        at += 2 if takes_value else 1
    return words


def take_prop_flags(words: list[str], valued: Collection[str]) -> tuple[list[str], list[PropFlag]]:
    """Separates the --props-NAME flags from the other words. `valued` are the flags that take a value."""
    rest: list[str] = []
    flags: list[PropFlag] = []
    at = 0
    while at < len(words) and words[at] != "--":
        name, attached, value = words[at].partition("=")
        taken = 1
        if not name.startswith(PROP):
            taken = 2 if words[at] in valued else 1
            rest += words[at : at + taken]
        elif attached or not _has_value(words, at):
            flags.append(PropFlag(name, value if attached else None, bool(attached)))
        else:
            taken = 2
            flags.append(PropFlag(name, words[at + 1], False))
        at += taken
    return rest + words[at:], flags


def take_document(flags: list[PropFlag], *, of_any_form: bool = False) -> str | None:
    """Takes back a flag's value that is really the file, as in `start --props-dry release.md`."""
    loose = [flag for flag in flags if not flag.attached and flag.value]
    found = [flag for flag in loose if _DOCUMENT.fullmatch(flag.value or "")]
    if of_any_form and not found:
        found = [flag for flag in loose if registry.possible_forms(flag.value or "")]
    if len(found) > 1:
        raise click.UsageError("Several words could be the runbook; put it before the --props-… flags.")
    if not found:
        return None
    reference, found[0].value = found[0].value, None
    return reference


def _has_value(words: list[str], at: int) -> bool:
    return (
        at + 1 < len(words)
        and not words[at + 1].startswith("--")
        and words[at + 1] not in ("-V", "-h", "-e", "-j")
    )
