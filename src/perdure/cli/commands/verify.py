"""`perdure verify`."""

from pathlib import Path

import click

from perdure.cli import options
from perdure.cli.output.console import console, counted, diagnostic_line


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
    errors = sum(diagnostic.severity == "error" for diagnostic in found)
    if as_json:
        console.report(
            {"ok": not errors, "verified": sound, "diagnostics": list(map(diagnostic_json, found))}
        )
    else:
        matching = f"{counted(len(sound), 'file')} verified"
        ending = f"{counted(errors, 'error')}, {matching}" if errors else f"ok: {matching}"
        console.out("\n".join([*map(diagnostic_line, found), ending]))
    return 1 if errors else 0
