"""`perdure serve`."""

import os
from pathlib import Path
from typing import Any

import click

from perdure.cli import options
from perdure.cli.fleet_options import fleet_options
from perdure.cli.output.console import console


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=8470,
    help="8470 by default. 0 takes a free one.",
)
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", help="Listen here.  [default: 127.0.0.1]")
@click.option(
    "--allow-host", "hosts", metavar="NAME", multiple=True, help="Also answer under this name. Repeatable."
)
@click.option(
    "--max-runs",
    type=click.IntRange(1, 1000),
    metavar="N",
    default=8,
    help="Execute up to N runs at once.  [default: 8]",
)
@click.option(
    "--hooks",
    "hooks_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Fire the hooks in FILE for every run of this server.",
)
@options.secret_detection
@fleet_options
def serve(
    folder: Path,
    port: int,
    host: str,
    hosts: tuple[str, ...],
    max_runs: int,
    hooks_file: Path | None,
    secret_detection: bool | None,
    fleet: Any,
) -> None:
    """Carry runs on unattended, fire the triggers of the workflows in DIR, and serve a page and an API.

    Anyone who has the token can run those workflows. It is $PERDURE_TOKEN, or else it is made and printed.

    \b
    Example:
      perdure serve ./workflows --port 8470
    """
    import secrets

    from perdure.execution.locations import usable_directory
    from perdure.remote.routing import chosen
    from perdure.server.loop import TOKEN_VARIABLE, Tuning
    from perdure.server.server_hooks import read_server_hooks
    from perdure.server.service import Service
    from perdure.store.sqlite import notify
    from perdure.web import listener, urls
    from perdure.web.app import AccessPolicy, application

    if url := next((name for name in hosts if "/" in name), None):
        raise click.UsageError(f"--allow-host takes a name, such as ci.example.com, and not {url}")
    usable_directory(folder)
    hooks = read_server_hooks(hooks_file, os.environ) if hooks_file else ()
    store, given = options.store(), os.environ.get(TOKEN_VARIABLE, "").strip()
    notify.install(store)
    token = given or secrets.token_urlsafe(32)
    environment, tuning = os.environ | {TOKEN_VARIABLE: token}, Tuning(max_runs=max_runs)
    service = Service(
        store,
        _as_named(folder),
        environment,
        tuning,
        console.say,
        secret_detection,
        chosen(None, fleet),
        hooks,
    )
    with listener.bound(host, port) as socket:
        address = listener.address(socket)
        if not listener.is_loopback(socket):
            console.say("warning: this is plain HTTP, so the token can be read on its way; put TLS in front")
        if not given:
            console.say(f"token: {token}\nsign in at {address}{urls.sign_in_link(token)}")
        console.say(f"listening on {address}")
        with service.running():
            listener.serve(application(service, AccessPolicy(token, (host, *hosts))), socket, service.stop)


def _as_named(folder: Path) -> Path:
    """Returns the absolute path without resolving its links, so that the server follows a link that is
    changed."""
    named = os.path.abspath(os.path.join(os.environ.get("PWD", ""), folder))
    return Path(named) if os.path.realpath(named) == os.path.realpath(folder) else folder.absolute()
