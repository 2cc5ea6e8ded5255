"""`evidence` and `verify`."""

from pathlib import Path

import click

from perdure.cli import options, run_source
from perdure.cli.output.console import console, counted, diagnostic_line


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
    from perdure.runs.manifests import manifest_of

    with run_source.opened(run_id, artifacts) as (database, _, _):
        told = manifest_of(database)
    if flow:
        console.report(manifest.flow_artifacts(told))
    else:
        console.write("stdout", manifest.encoded(told))


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--strict", is_flag=True, help="Fail too for an unlisted file, or a build that is not complete."
)
@options.as_json
def verify(directory: Path, strict: bool, as_json: bool) -> int:
    """Check the files that a build published against its manifest.

    \b
    Example:
      perdure verify dist
    """
    from perdure.builds import verification
    from perdure.errors import WorkflowCandidateError
    from perdure.languages.graph.freshforge_records import diagnostic_json

    try:
        sound, found = verification.verify(directory, verification.read_manifest(directory), strict=strict)
    except WorkflowCandidateError as error:
        sound, found = [], [error.diagnostic]
    errors = sum(each.severity == "error" for each in found)
    if as_json:
        console.report(
            {"ok": not errors, "verified": sound, "diagnostics": list(map(diagnostic_json, found))}
        )
    else:
        matching = f"{counted(len(sound), 'file')} verified"
        ending = f"{counted(errors, 'error')}, {matching}" if errors else f"ok: {matching}"
        console.out("\n".join([*map(diagnostic_line, found), ending]))
    return 1 if errors else 0
