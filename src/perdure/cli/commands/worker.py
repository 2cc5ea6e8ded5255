"""`worker`, and the options that send a run's steps to workers."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perdure.cli import options
from perdure.cli.output.console import console

if TYPE_CHECKING:
    from perdure.remote.routing import Fleet

_OBJECTS = "PERDURE_OBJECTS"
_OWN_FILES, _FILES_A_STEP = 64, 10
"""So many open files a worker may need."""


def _named(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not (value.strip() and value.isprintable()):
        raise click.BadParameter("it is empty, or not printable", context, parameter)
    return value and value.strip()


def fleet_options(command: Callable[..., Any]) -> Any:
    """The command gets them as one argument, `fleet`."""

    @functools.wraps(command)
    def gathered(temporal: str | None, runs_on: str | None, objects: str | None, **rest: Any) -> Any:
        return command(fleet=_fleet(temporal, runs_on, objects), **rest)

    option = functools.partial(click.option, callback=_named)
    return options.together(
        option("--temporal", metavar="ADDRESS", help="Send steps to workers, through this Temporal server."),
        option("--runs-on", metavar="QUEUE", help="The workers for the steps that name none."),
        option(
            "--objects",
            metavar="URL",
            help=f"A directory or s3:// store for their files.  [default: ${_OBJECTS}]",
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

    objects = objects or (os.environ.get(_OBJECTS) if address else None)
    namespace = usual_settings(os.environ).get("namespace") if address else None
    return Fleet(address and _address(address), namespace, normalised(objects) if objects else None, runs_on)


def _address(given: str) -> str:
    host, _, port = given.rpartition(":")
    if not (host and port.isdigit()) or "/" in host or "@" in host:
        raise click.UsageError("--temporal takes HOST:PORT, such as localhost:7233.")
    return given


@click.command()
@click.option("--temporal", "address", metavar="ADDRESS", required=True, help="Temporal's HOST:PORT.")
@click.option(
    "--queue",
    metavar="NAME",
    default="default",
    callback=_named,
    help="What runs_on names.  [default: default]",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Run up to N steps at once.  [default: the cores]",
)
@click.option("--name", metavar="NAME", callback=_named, help="For the evidence.  [default: HOST:PID]")
@click.option(
    "--objects",
    metavar="URL",
    envvar=_OBJECTS,
    help=f"Where the runners' object store is from here.  [default: ${_OBJECTS}, else where they say]",
)
def worker(address: str, queue: str, jobs: int | None, name: str | None, objects: str | None) -> None:
    """Carry out the steps that runs on other machines put on a queue.

    Whoever can use that Temporal namespace can run commands here.

    \b
    Example:
      perdure worker --temporal localhost:7233 --queue gpu --jobs 2
    """
    import asyncio

    from perdure.connectors import open_files
    from perdure.execution.locations import usable_directory
    from perdure.remote.routing import LOCAL, require_extra

    if queue == LOCAL:
        raise click.UsageError(f"The queue {LOCAL} is the runner's own machine; choose another name.")
    require_extra()
    from perdure.remote.objects import normalised
    from perdure.remote.temporal import own_name
    from perdure.store.keys import KEY_VARIABLE
    from perdure.worker import attempts, service, watchdog

    directory, address, url = usable_directory(Path()), _address(address), objects and normalised(objects)
    # A worker needs no key, and nothing that it starts may inherit one.
    os.environ.pop(KEY_VARIABLE, None)
    with open_files.raised_limit(), watchdog.guarded_folder(directory) as scratch:
        # The other steps wait in the queue.
        room = max((open_files.limit() - _OWN_FILES) // _FILES_A_STEP, 1)
        jobs = min(jobs or os.cpu_count() or 1, room)
        bench = attempts.Bench(name or own_name(), directory, scratch, url, dict(os.environ), console.say)
        asyncio.run(service.serve(bench, address, queue, jobs, console.say))
