"""`validate` and `plan`."""

from typing import TYPE_CHECKING, Any

import click
import msgspec

from perdure.cli import options
from perdure.cli.console import console
from perdure.definition.canonical import plain
from perdure.errors import Diagnostic, WorkflowCandidateError

if TYPE_CHECKING:
    from perdure.runs.candidate import Candidate


@click.command()
@options.document
@options.component_dirs
@options.secret_detection
@options.as_json
def validate(as_json: bool, **given: Any) -> int:
    """Find a document's mistakes without running it.

    \b
    Example:
      perdure validate release.md
    """
    _, diagnostics = _checked(**given)
    errors = sum(each.severity == "error" for each in diagnostics)
    if as_json:
        console.json(plain({"ok": not errors, "diagnostics": msgspec.to_builtins(diagnostics)}))
    else:
        counts = [(errors, "error"), (len(diagnostics) - errors, "warning")]
        summary = ", ".join(f"{count} {word}{'s' * (count != 1)}" for count, word in counts)
        console.out("\n".join([*map(_line, diagnostics), summary if errors else f"ok: {summary}"]))
    return 1 if errors else 0


@click.command()
@options.document
@options.component_dirs
@options.secret_detection
@options.as_json
def plan(as_json: bool, **given: Any) -> int:
    """List the steps that a document may take, from its text alone.

    \b
    Example:
      perdure plan release.md
    """
    from perdure.languages.markdown.plan import plan as planned

    candidate, diagnostics = _checked(**given)
    is_sound = all(each.severity != "error" for each in diagnostics)
    steps = planned(candidate.runbook) if candidate and is_sound else []
    if as_json:
        console.json(plain(msgspec.to_builtins({"ok": is_sound, "diagnostics": diagnostics, "steps": steps})))
        return 0 if is_sound else 1
    for diagnostic in diagnostics:
        console.say(_line(diagnostic))
    lines, shown = [], tuple[str, ...]()
    for step in steps:
        for depth, heading in enumerate(step.within):
            if shown[: depth + 1] != step.within[: depth + 1]:
                lines.append("  " * depth + heading)
        shown = step.within
        notes = ", ".join(filter(None, [step.id and f"id {step.id}", step.effect, str(step.location)]))
        lines.append(f"{'  ' * len(shown)}{step.kind}  {step.summary}  ({notes})")
    if is_sound:
        console.out("\n".join(lines) or "no steps")
    return 0 if is_sound else 1


def _checked(
    reference: str | None, text: str | None, folders: tuple[str, ...], secret_detection: bool | None
) -> "tuple[Candidate | None, list[Diagnostic]]":
    from perdure.cli.props import declared
    from perdure.runs import validation

    search = options.search(folders, secret_detection)
    candidate, diagnostics = validation.validate(
        lambda report: options.load(reference, text, search, report), guessing=secret_detection is not False
    )
    try:
        if candidate:
            declared(candidate.runbook.props)
    except WorkflowCandidateError as error:
        diagnostics.insert(0, error.diagnostic)
    return candidate, diagnostics


def _line(diagnostic: Diagnostic) -> str:
    place = f"{diagnostic.location}: " if diagnostic.location else ""
    headline, newline, rest = diagnostic.message.partition("\n")
    return f"{place}{diagnostic.severity}: {headline} [{diagnostic.code}]{newline}{rest}"
