"""Loads the workflow that `validate`, `inspect` or `plan` was given, with all of its diagnostics."""

from typing import TYPE_CHECKING

from perdure.cli import options
from perdure.errors import Diagnostic, WorkflowCandidateError

if TYPE_CHECKING:
    from perdure.runs.load import Candidate


def is_valid(diagnostics: list[Diagnostic]) -> bool:
    return all(diagnostic.severity != "error" for diagnostic in diagnostics)


def checked(
    reference: str | None,
    text: str | None,
    folders: tuple[str, ...],
    secret_detection: bool | None,
    all_fences: bool = False,
) -> "tuple[Candidate | None, list[Diagnostic]]":
    from perdure.cli.props import declared
    from perdure.runs.validate import validate

    search = options.search(folders, secret_detection)
    candidate, diagnostics = validate(
        lambda report: options.load(reference, text, search, report, all_fences=all_fences),
        guessing=secret_detection is not False,
    )
    try:
        if candidate:
            declared(candidate.workflow.props)
    except WorkflowCandidateError as error:
        diagnostics.insert(0, error.diagnostic)
    return candidate, diagnostics
