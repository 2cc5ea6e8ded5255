"""`cache invalidate` and `cache prune`: remove the checkpoints of builds."""

import os
import time
from pathlib import Path

import click

from perdure.cli import options
from perdure.cli.output.console import console, counted, diagnostic_line
from perdure.errors import WorkflowRequestError, suggestion
from perdure.store.local.disk import storage_errors


@click.group()
def cache() -> None:
    """Make builds forget what they have built.

    \b
    Example:
      perdure cache invalidate book.yaml
    """


@cache.command()
@options.file
@click.argument("nodes", metavar="[NODE]...", nargs=-1)
def invalidate(path: Path, nodes: tuple[str, ...]) -> int:
    """Have the next build run these nodes again, or all of them.

    \b
    Example:
      perdure cache invalidate book.yaml page
    """
    from perdure.runs.build import finish, graph_files

    file = graph_files.load(path).file
    if not (file.graph and file.graph.spec and file.graph.spec.id):
        console.say("\n".join(map(diagnostic_line, file.all_diagnostics)) or "error: a matrix has no cache")
        return 1
    known = [node.id for node in file.graph.spec.nodes]
    for node in nodes:
        if node not in known:
            raise WorkflowRequestError(f"{path} has no node {node}{suggestion(node, known)}")
    with storage_errors():
        removed = finish.cache_of(file, path.parent, os.environ).invalidate(nodes or known)
    console.out(f"{counted(removed, 'checkpoint')} removed")
    return 0


@cache.command()
@click.argument("folder", type=click.Path(path_type=Path, exists=True), default=".")
@click.option(
    "--older-than",
    "age",
    type=options.Duration(needs_unit=True),
    required=True,
    help="Since a build last used it, such as 30d.",
)
def prune(folder: Path, age: float) -> None:
    """Free the space of what has not been used lately. FOLDER is that of the graph's file.

    \b
    Example:
      perdure cache prune --older-than 30d
    """
    from perdure.builds.cache import Cache

    with storage_errors():
        files, size = Cache.beside(folder if folder.is_dir() else folder.parent, "", os.environ).prune(
            time.time() - age
        )
    console.out(f"{counted(files, 'file')} removed, {counted(size, 'byte')}")
