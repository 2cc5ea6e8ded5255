"""The options that send a run's steps to workers."""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from perdure.cli.arguments import together

if TYPE_CHECKING:
    from perdure.remote.routing import Fleet

OBJECTS_VARIABLE = "PERDURE_OBJECTS"


def checked_name(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not (value.strip() and value.isprintable()):
        raise click.BadParameter("it is empty, or not printable", context, parameter)
    return value and value.strip()


def fleet_options(command: Callable[..., Any]) -> Any:
    """Adds --temporal, --runs-on and --objects to a command, which gets them as one argument, `fleet`."""

    @functools.wraps(command)
    def gathered(temporal: str | None, runs_on: str | None, objects: str | None, **rest: Any) -> Any:
        return command(fleet=_fleet(temporal, runs_on, objects), **rest)

    option = functools.partial(click.option, callback=checked_name)
    return together(
        option("--temporal", metavar="ADDRESS", help="Send steps to workers, through this Temporal server."),
        option("--runs-on", metavar="QUEUE", help="The workers for the steps that name none."),
        option(
            "--objects",
            metavar="URL",
            help=f"A directory or s3:// store for their files.  [default: ${OBJECTS_VARIABLE}]",
        ),
    )(gathered)


def _fleet(address: str | None, runs_on: str | None, objects: str | None) -> "Fleet | None":
    if not (address or runs_on or objects):
        return None
    from perdure.remote.routing import NONE, Fleet, require_extra

    if address == NONE:
        return Fleet(NONE)
    require_extra()
    from perdure.remote.objects import normalised
    from perdure.remote.temporal import usual_settings

    objects = objects or (os.environ.get(OBJECTS_VARIABLE) if address else None)
    namespace = usual_settings(os.environ).get("namespace") if address else None
    return Fleet(
        address and checked_address(address), namespace, normalised(objects) if objects else None, runs_on
    )


def checked_address(given: str) -> str:
    host, _, port = given.rpartition(":")
    if not (host and port.isdigit()) or "/" in host or "@" in host:
        raise click.UsageError("--temporal takes HOST:PORT, such as localhost:7233.")
    return given
