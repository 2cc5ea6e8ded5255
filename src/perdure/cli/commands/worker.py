"""`perdure worker`."""

import os
from pathlib import Path

import click

from perdure.cli.fleet_options import OBJECTS_VARIABLE, checked_address, checked_name
from perdure.cli.output.console import console

# How many open files a worker may need for itself, and for each step that it runs.
_OWN_FILES, _FILES_A_STEP = 64, 10


@click.command()
@click.option("--temporal", "address", metavar="ADDRESS", required=True, help="Temporal's HOST:PORT.")
@click.option(
    "--queue",
    metavar="NAME",
    default="default",
    callback=checked_name,
    help="What runs_on names.  [default: default]",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Run up to N steps at once.  [default: the cores]",
)
@click.option("--name", metavar="NAME", callback=checked_name, help="For the evidence.  [default: HOST:PID]")
@click.option(
    "--objects",
    metavar="URL",
    envvar=OBJECTS_VARIABLE,
    help=f"The runners' object store, from here.  [default: ${OBJECTS_VARIABLE}, else where they say]",
)
def worker(address: str, queue: str, jobs: int | None, name: str | None, objects: str | None) -> None:
    """Carry out the steps that runs on other machines put on a queue.

    Anyone who can use that Temporal namespace can run commands here.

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

    directory, address, url = (
        usable_directory(Path()),
        checked_address(address),
        objects and normalised(objects),
    )
    # A worker needs no key, and nothing that it starts may inherit one.
    os.environ.pop(KEY_VARIABLE, None)
    with open_files.raised_limit(), watchdog.guarded_folder(directory) as scratch:
        # The other steps wait in the queue.
        room = max((open_files.limit() - _OWN_FILES) // _FILES_A_STEP, 1)
        jobs = min(jobs or os.cpu_count() or 1, room)
        worker_host = attempts.WorkerHost(
            name or own_name(), directory, scratch, url, dict(os.environ), console.say
        )
        asyncio.run(service.serve(worker_host, address, queue, jobs, console.say))
