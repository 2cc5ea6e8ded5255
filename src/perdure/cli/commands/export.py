"""`perdure export`."""

from pathlib import Path

import click

from perdure.cli import options
from perdure.cli.output.console import console
from perdure.definition.canonical_json import plain


@click.command()
@options.run_id
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="F.xmd", required=True, help="A new file."
)
@click.option(
    "--dir",
    "checkout",
    type=click.Path(resolve_path=True),
    metavar="DIR",
    help="For a version-1 run, a clone of its repository.",
)
@options.as_json
def export(run_id: str, output: Path, checkout: str | None, as_json: bool) -> None:
    """Seal a run into one file, to audit or continue elsewhere.

    \b
    Example:
      perdure export release-1.4.0 --output release-1.4.0.xmd
    """
    client = options.client()
    exported = client.export(client.full_id(run_id, changing=False), output, checkout=checkout)
    fields = (
        ("artifact", "path", str(exported.path)),
        ("run", "runId", exported.run_id),
        ("frontier", "finalEventId", exported.final_event_id),
        ("root", "currentWorkspaceRootId", exported.workspace_root_id),
        ("artifact identity", "identity", exported.identity),
        ("artifact sha256", "sha256", exported.sha256),
    )
    if as_json:
        console.json(plain({member: value for _, member, value in fields if value}))
    else:
        console.out(
            "\n".join(f"workflow {label}: {value or '(no committed event)'}" for label, _, value in fields)
        )
