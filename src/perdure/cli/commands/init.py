"""`perdure init`."""

import contextlib
import unicodedata
from pathlib import Path

import click

from perdure.cli.output.console import console
from perdure.definition import names
from perdure.errors import WorkflowRequestError
from perdure.next_commands import command

_FORMS = {
    "runbook": ("runbook.md", (".md",), "start"),
    "workfile": ("workfile.yaml", (".yaml", ".yml"), "start"),
    "graph": ("graph.yaml", (".yaml", ".yml"), "build"),
}


@click.command()
@click.argument("form", type=click.Choice(list(_FORMS), case_sensitive=False))
@click.argument("file", default="", type=click.Path())
def init(form: str, file: str) -> None:
    """Write a small workflow that runs, to make your own of.

    FILE is by default runbook.md, workfile.yaml or graph.yaml.

    \b
    Example:
      perdure init runbook release.md
    """
    name, suffixes, action = _FORMS[form]
    content = Path(__file__).with_name("starting_points").joinpath(name).read_bytes()
    if (path := Path(file)).is_dir() or file.endswith("/"):
        path /= name
    if path.suffix.lower() not in suffixes:
        raise WorkflowRequestError(f"the name of a {form} ends in {' or '.join(suffixes)}")
    if fault := names.path_fault(unicodedata.normalize("NFC", path.name)):
        raise WorkflowRequestError(f"{path.name!r} cannot name a workflow: {fault}")
    try:
        with contextlib.suppress(FileExistsError):
            path.parent.mkdir(parents=True)
        with path.open("xb") as new:
            new.write(content)
    except OSError as error:
        raise WorkflowRequestError(f"cannot write {path}: {error.strerror}") from None
    console.out(f"Wrote {path}. Run it with:\n  {command(action, str(path))}")
