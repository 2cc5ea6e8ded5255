"""`matrix expand`, `matrix plan` and `matrix run`."""

from pathlib import Path
from typing import Any

import click

from perdure.cli import launch, options
from perdure.cli.fleet_options import fleet_options


@click.group()
def matrix() -> None:
    """Expand, plan or run one graph for many sets of values.

    \b
    Example:
      perdure matrix run scenarios.yaml --jobs 4
    """


@matrix.command()
@options.file
@options.secret_detection
@options.as_json
def expand(path: Path, secret_detection: bool | None, as_json: bool) -> int:
    """List the cases. With --json, each has its graph filled in.

    \b
    Example:
      perdure matrix expand scenarios.yaml
    """
    from perdure.cli.commands import validate_graphs

    return validate_graphs.expand(path, as_json, secret_detection)


@matrix.command()
@options.file
@options.secret_detection
@options.as_json
@options.drawing
def plan(path: Path, secret_detection: bool | None, as_json: bool, drawing: str | None) -> int:
    """List the nodes of every case, in the order of a serial run.

    \b
    Example:
      perdure matrix plan scenarios.yaml --format mermaid
    """
    from perdure.cli.commands import validate_graphs

    return validate_graphs.plan(path, as_json, drawing, secret_detection, as_matrix=True)


@matrix.command()
@options.file
@options.graph_run
@fleet_options
@options.timeouts
@options.secret_detection
@options.journal
@options.verbose
def run(path: Path, fleet: Any, **rest: Any) -> int:
    """Run every case once, and keep no run. `perdure start FILE` keeps one.

    \b
    Example:
      perdure matrix run scenarios.yaml --jobs 4 --workdir out --summary
    """
    return launch.run_once(launch.load_graph(path, rest, as_matrix=True), rest | {"raw": False}, fleet)
