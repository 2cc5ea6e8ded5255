"""`perdure evidence`."""

from pathlib import Path

import click

from perdure.cli import options, run_source
from perdure.cli.output.console import console


@click.command()
@run_source.run_id
@run_source.artifact
@click.option("--flow", is_flag=True, help="Only its artifacts, as a list of flow.artifact/v1.")
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def evidence(run_id: str | None, artifacts: tuple[Path, ...], flow: bool) -> None:
    """Print the manifest of a run of any form, from its journal.

    \b
    Example:
      perdure evidence release-1.4.0 --flow
    """
    from perdure.evidence import manifest

    with options.client().inspect_in_detail(run_source.named(run_id, artifacts)) as inspection:
        if flow:
            console.report(list(manifest.flow_artifacts(inspection.manifest())))
        else:
            console.write_all(manifest.chunks(inspection.manifest()))
