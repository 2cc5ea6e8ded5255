"""The `perdure` command."""

import contextlib
import errno
import functools
import gc
import importlib
import os
import sys

import click

from perdure import limits
from perdure.cli.arguments import command_first, valued_options
from perdure.cli.output.console import console
from perdure.errors import PerdureError, suggestion
from perdure.languages import registry
from perdure.version import VERSION

# In the order of --help. Each is defined in the module of its name under `commands`.
_COMMANDS = """
    init start resume answer send resolve recover cancel status list history logs retry fork replay files
    export report reduce evict forget delete prune serve worker run test validate inspect plan providers
    schema cron matrix build cache evidence verify completion conform
""".split()  # noqa: SIM905


class _Perdure(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        members = vars(importlib.import_module(f"perdure.cli.commands.{cmd_name}")).values()
        return next(
            member for member in members if isinstance(member, click.Command) and member.name == cmd_name
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def valued() -> set[str]:
            return valued_options(filter(None, (self.get_command(ctx, name) for name in _COMMANDS)))

        args = command_first(args, functools.cache(valued), _COMMANDS)
        if args and isinstance(group := self.get_command(ctx, args[0]), click.Group):
            args[1:] = command_first(args[1:], functools.cache(valued), group.commands)
        elif args and args[0] not in _COMMANDS and not ctx.resilient_parsing:
            is_inline = any(word.partition("=")[0] in ("-e", "--eval") for word in args)
            is_named = ".md" in args[0].lower() or bool(registry.possible_forms(args[0]))
            if is_named or os.path.isfile(args[0]) or (is_inline and args[0].startswith("-")):
                args = ["run", *args]
            elif not args[0].startswith("-"):
                raise click.UsageError(f"No such command {args[0]!r}{suggestion(args[0], _COMMANDS)}", ctx)
        return super().parse_args(ctx, args)


@click.group(cls=_Perdure, context_settings={"help_option_names": ["--help", "-h"]})
@click.version_option(VERSION, message="%(prog)s %(version)s")
def perdure() -> None:
    """Run workflow files so that they can be killed at any instant and carried on.

    `perdure FILE` means `perdure run FILE`.

    \b
    Example:
      perdure init runbook release.md
      perdure start release.md

    \b
    Exit codes: 0 completed, 1 failed or refused, 2 suspended at a wait,
                3 cancelled, 4 held for a decision, 130 interrupted.
    Runs are kept in $PERDURE_RUNS, else $XMD_WORKFLOW_RUNS, else ~/.perdure/runs.
    """


def main() -> None:
    _fill_standard_descriptors()
    sys.setrecursionlimit(limits.FRAMES)
    code = _run(sys.argv[1:])
    gc.freeze()  # Otherwise Python would look through all objects as it exits.
    sys.exit(code)


def _run(words: list[str]) -> int:
    try:
        code = perdure.main(words, "perdure", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return 1
    except PerdureError as error:
        console.error(error)
        return 1
    except OSError as error:
        subject = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        console.say(f"error: {subject}{error.strerror or error}")
        return 1
    except (click.Abort, KeyboardInterrupt):
        return 130
    lost = console.broken.get("stdout")
    if lost and lost.errno != errno.EPIPE:
        console.say(f"error: cannot write to standard output: {lost.strerror}")
        return int(code or 1)
    return int(code or 0)


def _fill_standard_descriptors() -> None:
    """Opens /dev/null on any closed standard descriptor.

    Otherwise the next file to be opened would take its number, and output would be written into that file.
    """
    with contextlib.suppress(OSError):
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            os.set_inheritable(descriptor, True)
        os.close(descriptor)
