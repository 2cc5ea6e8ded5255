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

# In the order of --help. Each command is defined in the module of its name under `commands`.
_BY_TASK = {
    "Everyday": {
        "start": "Run a workflow so that it can be stopped and carried on",
        "status": "Show where a run stands, and what to type next",
        "list": "List the runs, newest first",
        "logs": "Print what a run or one of its steps printed",
        "approve": "Approve a gate at which a run waits",
        "decline": "Decline a gate, which fails that step",
        "resume": "Carry a run on from where it stopped",
        "retry": "Go on from the step at which a run failed, as a new run",
        "cancel": "End a run for good, after its clean-up",
    },
    "Decide for a run that waits, is held or has failed": {
        "answer": "Answer a question that a run has asked",
        "send": "Send an event to the runs that wait for it",
        "resolve": "Decide what became of steps that were cut off",
        "recover": "Allow a Workfile one more recovery",
        "unlock": "Release the lock that a failed run has kept",
    },
    "Write and check workflows": {
        "init": "Write a small workflow to start from",
        "validate": "Find a workflow's mistakes without running it",
        "plan": "List the steps that a workflow may take",
        "run": "Run a workflow once, and keep no run",
        "test": "Run a workflow's tests",
        "inspect": "Show a workflow's files, props and requirements",
        "providers": "List the actions that a step can name",
        "schema": "Print a JSON Schema of Workfiles, for an editor",
        "cron": "Print the next instants of a schedule",
    },
    "Look into a run, or hand it on": {
        "history": "Tell what happened in a run, and who decided",
        "report": "Write a run's page, for a change ticket",
        "files": "List or extract the files that a run has retained",
        "evidence": "Print a run's manifest",
        "export": "Seal a run into one file",
        "fork": "Begin a new run from a point in another's history",
        "replay": "Check a run against its source, or continue under a new one",
    },
    "Build files and run matrices": {
        "build": "Build a graph's targets, and publish them",
        "verify": "Check a build's files against its manifest",
        "cache": "Make builds forget what they have built",
        "matrix": "Expand, plan or run one graph for many sets of values",
    },
    "Run unattended": {
        "serve": "Carry runs on, fire triggers, and serve a page and an API",
        "worker": "Carry out steps for runs on other machines",
    },
    "Clear out old runs": {
        "prune": "Evict the runs that are older than some age",
        "reduce": "Remove payloads from a run that has ended",
        "evict": "Remove a run that has ended, and keep its ID taken",
        "forget": "Free the ID of an evicted run",
        "delete": "Remove everything that is stored of a run",
    },
    "Other": {
        "completion": "Print a script for a shell's tab completion",
        "conform": "Answer the conformance runner",
    },
}
_COMMANDS = [name for commands in _BY_TASK.values() for name in commands]


class _Perdure(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for task, commands in _BY_TASK.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), line) for name, line in commands.items()])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Puts the commands before the two options."""
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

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


_EPILOG = """`perdure COMMAND --help` has its flags and an example. `perdure FILE` means `perdure run FILE`.

\b
Exit codes: 0 completed, 1 failed or refused, 2 suspended at a wait,
            3 cancelled, 4 held for a decision, 130 interrupted.
Runs are kept in $PERDURE_RUNS, else $XMD_WORKFLOW_RUNS, else ~/.perdure/runs.
"""


@click.group(cls=_Perdure, context_settings={"help_option_names": ["--help", "-h"]}, epilog=_EPILOG)
@click.version_option(VERSION, message="%(prog)s %(version)s")
def perdure() -> None:
    """Run workflow files so that they can be killed at any instant and carried on.

    \b
    Example:
      perdure init runbook release.md
      perdure start release.md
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
