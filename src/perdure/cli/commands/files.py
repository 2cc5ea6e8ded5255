"""`perdure files`."""

from pathlib import Path

import click
import msgspec

from perdure.cli import options, run_source
from perdure.cli.output.console import console, table
from perdure.definition.canonical_json import plain


@click.command()
@run_source.run_id
@run_source.artifact
@click.option(
    "--at", metavar="EVENT", help="As they were after this event, or after the step with this path."
)
@click.option(
    "--to",
    "directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write them into a new or empty folder.",
)
@options.as_json
def files(
    run_id: str | None, artifacts: tuple[Path, ...], at: str | None, directory: Path | None, as_json: bool
) -> None:
    """List or extract the files that a run has retained.

    \b
    Example:
      perdure files release-1.4.0 --at build --to ./built
    """
    found = options.client().files(run_source.named(run_id, artifacts), at=at, to=directory)
    absent = [(path, "withheld") for path in found.withheld] + [(path, "removed") for path in found.removed]
    if as_json:
        listed = [*msgspec.to_builtins(found.entries), *({"path": path, "kind": why} for path, why in absent)]
        console.json(plain(listed))
    elif directory:
        console.out(f"workflow files: {directory} ({found.extracted:,} written)")
        for path in found.not_extracted:
            console.say(f"warning: {path[1:]} was not retained")
    elif found.entries or absent:
        rows = []
        for entry in found.entries:
            suffix = {"directory": "/", "symlink": f" -> {entry.target}"}.get(entry.kind, "")
            rows.append(
                (f"{entry.mode:o}", "" if entry.size is None else str(entry.size), entry.path[1:] + suffix)
            )
        table(("MODE", "BYTES", "PATH"), [*rows, *(("", why, path[1:]) for path, why in absent)])
    else:
        console.out("no files")
