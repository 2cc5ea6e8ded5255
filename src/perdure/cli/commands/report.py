"""`perdure report`."""

from pathlib import Path

import click

from perdure.cli import options, run_source
from perdure.cli.output.console import console
from perdure.definition.canonical_json import plain, sha256


@click.command()
@run_source.run_id
@run_source.artifact
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="F.html", required=True, help="A new file."
)
@options.as_json
def report(run_id: str | None, artifacts: tuple[Path, ...], output: Path, as_json: bool) -> None:
    """Write one page on what ran, who approved it and what it produced.

    \b
    Example:
      perdure report release-1.4.0 --output release-1.4.0.html
    """
    from perdure.web.report import check_destination, report_page, write

    check_destination(output)
    with options.client().inspect_in_detail(run_source.named(run_id, artifacts)) as inspection:
        found, page = inspection.summary.run_id, report_page(inspection).encode()
    write(output, page)
    if as_json:
        console.json(plain({"path": str(output), "runId": found, "sha256": sha256(page)}))
    else:
        console.out(
            f"workflow report: {output}\nworkflow run: {found}\nworkflow report sha256: {sha256(page)}"
        )
