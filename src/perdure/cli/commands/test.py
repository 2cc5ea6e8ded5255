"""`perdure test`."""

import textwrap
from pathlib import Path
from typing import Any

import click

from perdure.cli import options
from perdure.cli.launch import how_to_run
from perdure.cli.output.console import console
from perdure.errors import WorkflowRequestError

_PATTERNS = "**/*.test.md", "**/*.test.yaml", "**/*.test.yml"


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--pattern",
    "patterns",
    metavar="GLOB",
    multiple=True,
    help=f"Which files of a folder are tests. Repeatable.  [default: {', '.join(_PATTERNS)}]",
)
@click.option("--junit", type=click.Path(path_type=Path), metavar="FILE", help="Also write a JUnit report.")
@options.component_dirs
@options.timeouts
@options.secret_detection
@options.journal
@options.raw
@options.verbose
def test(
    paths: tuple[Path, ...],
    patterns: tuple[str, ...],
    junit: Path | None,
    folders: tuple[str, ...],
    secret_detection: bool | None,
    **rest: Any,
) -> int:
    """Run a runbook's <Test> elements or a Workfile's cases, or all those in a folder.

    \b
    Example:
      perdure test tests/ --junit report.xml
    """
    from perdure.cli.output import test_results

    paths = paths or (Path(),)
    is_single = len(paths) == 1 and not paths[0].is_dir()
    if rest["journal"] and not is_single:
        raise click.UsageError("--journal needs a single file.")
    if patterns and not any(path.is_dir() for path in paths):
        raise click.UsageError("--pattern applies only to a folder.")
    documents = [document for path in paths for document in _documents(path, patterns or _PATTERNS)]
    how = how_to_run(rest, testing=True, unattended=True, unrecorded=rest["journal"] is None)

    client = options.client(secret_detection=secret_detection)
    suites: list[test_results.SuiteResult] = []
    for path, name, first in documents:
        if not is_single:
            console.out(f"\n# {name}\n" if suites else f"# {name}\n")
        search = options.search(folders, secret_detection, *first)
        is_cases = path.suffix.lower() in (".yaml", ".yml", ".json")
        suites.append(
            test_results.run_cases(path, name)
            if is_cases
            else test_results.run_document(client, path, name, search, how, rest)
        )
        if suites[-1].was_interrupted:
            break
    cases = [(suite, case) for suite in suites for case in suite.cases]
    failed = [(suite, case) for suite, case in cases if case.failure]
    lines = [
        f"FAILED {suite.name}: {case.name}\n{textwrap.indent(case.failure or '', '  ')}"
        for suite, case in failed
    ]
    console.out("\n".join(["", *lines, f"{len(cases) - len(failed)} passed, {len(failed)} failed"]))
    if junit:
        test_results.write_junit(suites, junit)
    return 130 if suites[-1].was_interrupted else 1 if failed else 0


def _documents(path: Path, patterns: tuple[str, ...]) -> list[tuple[Path, str, list[str]]]:
    """Returns each test file with its name, and the folders that are searched first for its components."""
    if not path.is_dir():
        return [(path, str(path), [])]
    from perdure.connectors.globs import matching

    try:
        names = matching(path, patterns)
    except ValueError as error:
        raise WorkflowRequestError(str(error)) from None
    if not names:
        raise WorkflowRequestError(f"no file in {path} matches {', '.join(patterns)}")
    return [(path / name, name, [str((path / name).parent), str(path)]) for name in names]
