"""Finds everything that is wrong with a workflow without running it."""

from collections.abc import Callable

from perdure.errors import Diagnostic
from perdure.execution.declared_environment import refuse_secrets_in_source
from perdure.languages.common.diagnostics import Report
from perdure.runs.load import Candidate, Document
from perdure.secrets.masking import Secrets


def validate(
    load: Callable[[Report], Document], *, guessing: bool
) -> tuple[Candidate | None, list[Diagnostic]]:
    report, candidate = Report(thorough=True), None
    with report.attempt():
        document = load(report)
        candidate = Candidate.read(document)
        report.diagnostics += candidate.workflow.diagnostics
        refuse_credentials(candidate, document.shown, guessing=guessing)
    return candidate, sorted(dict.fromkeys(report.diagnostics), key=_place)


def refuse_credentials(candidate: Candidate, shown: str, *, guessing: bool) -> None:
    sources = dict(candidate.sources)
    sources[shown] = sources.pop(candidate.root)
    refuse_secrets_in_source(sources, Secrets({}, guessing=guessing))


def _place(diagnostic: Diagnostic) -> tuple[str, int, int]:
    at = diagnostic.location
    return (at.path, at.line, at.column) if at else ("", 0, 0)
