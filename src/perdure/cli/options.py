"""The options and arguments that several commands share."""

import getpass
import os
from pathlib import Path

import click

from perdure.cli.console import console
from perdure.store.layout import Store

run_id = click.argument("run_id", metavar="ID")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
raw = click.option("--raw", is_flag=True, help="Leave the blank space in the document's text as it is.")
verbose = click.option("--verbose", "-V", is_flag=True, help="Show each journal record on standard error.")
directory = click.option(
    "--dir",
    "directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Run commands in DIR, from now on.",
)
accept_drift = click.option(
    "--accept-drift", is_flag=True, help="Go on although a variable under workflow.env has changed."
)
actor = click.option(
    "--actor", metavar="NAME", help="Who decides.  [default: $PERDURE_ACTOR, else the login name]"
)
reason = click.option("--reason", metavar="TEXT", help="Why, for the history.")


def _warn_if_off(context: click.Context, parameter: click.Parameter, value: bool | None) -> bool | None:
    if value is False:
        console.say(
            "warning: secret detection is off, so a credential that is not declared may be stored and shown"
        )
    return value


secret_detection = click.option(
    "--secret-detection/--no-secret-detection",
    default=None,
    callback=_warn_if_off,
    help="Look for credentials that are not declared.  [default: as at the run's start, else on]",
)


def store() -> Store:
    return Store.from_environment(os.environ)


def find_run(given: str, *, changing: bool) -> str:
    from perdure.runs.lookup import full_id

    return full_id(store(), given, changing=changing)


def default_actor() -> str:
    try:
        return os.environ.get("PERDURE_ACTOR") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
