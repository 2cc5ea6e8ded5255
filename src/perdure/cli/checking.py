"""`validate`, `inspect`, `plan` and `providers`. They run nothing and write nothing."""

from typing import TYPE_CHECKING, Any

import click
import msgspec

from perdure.cli import options
from perdure.cli.console import console, diagnostic_line, verdict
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
    """Find a workflow's mistakes without running it.

    \b
    Example:
      perdure validate release.md
    """
    if path := options.graph_path(given["reference"], given["text"]):
        from perdure.cli import graph_checks

        return graph_checks.validate(path, as_json, given["secret_detection"])
    _, diagnostics = _checked(**given)
    errors = sum(each.severity == "error" for each in diagnostics)
    if as_json:
        console.json(plain({"ok": not errors, "diagnostics": msgspec.to_builtins(diagnostics)}))
    else:
        console.out(verdict(diagnostics))
    return 1 if errors else 0


@click.command()
@options.document
@options.component_dirs
@options.secret_detection
@options.as_json
def inspect(as_json: bool, **given: Any) -> int:
    """Show what a workflow is made of, and what it needs.

    \b
    Example:
      perdure inspect pipeline.yaml
    """
    if path := options.graph_path(given["reference"], given["text"]):
        from perdure.cli import graph_checks

        return graph_checks.inspect(path, as_json, given["secret_detection"])
    candidate, diagnostics = _checked(**given)
    is_sound = all(each.severity != "error" for each in diagnostics)
    about = candidate and _about(candidate)
    if as_json:
        console.json(
            plain(msgspec.to_builtins({"ok": is_sound, "workflow": about, "diagnostics": diagnostics}))
        )
    else:
        shown = (about or {}) | ({"props": list(about["props"].get("properties", ()))} if about else {})
        for key, value in shown.items():
            if value:
                console.out(f"{key}: {value if isinstance(value, str) else ', '.join(value)}")
        console.out(verdict(diagnostics))
    return 0 if is_sound else 1


def _about(candidate: "Candidate") -> dict[str, Any]:
    declared = candidate.workflow.surroundings
    return {
        "name": declared.name,
        "files": sorted(candidate.sources),
        "props": candidate.workflow.props.json,
        "requires": list(declared.requires),
        "secrets": list(declared.secrets),
        "env": list(declared.env),
        "lock": declared.lock,
    }


@click.command()
@options.as_json
def providers(as_json: bool) -> int:
    """List the actions that a node or an <Action> can name."""
    from perdure.cli import graph_checks

    return graph_checks.providers(as_json)


@click.command()
@options.document
@options.component_dirs
@options.secret_detection
@options.as_json
@options.drawing
def plan(as_json: bool, drawing: str | None, **given: Any) -> int:
    """List the steps that a workflow may take, from its text alone.

    \b
    Example:
      perdure plan release.md
    """
    if path := options.graph_path(given["reference"], given["text"]):
        from perdure.cli import graph_checks

        return graph_checks.plan(path, as_json, drawing, given["secret_detection"])
    if drawing:
        raise click.UsageError("--format draws graphs.")
    from perdure.languages.markdown.plan import plan as planned
    from perdure.languages.markdown.runbook import Runbook

    candidate, diagnostics = _checked(**given)
    is_sound = all(each.severity != "error" for each in diagnostics)
    runbook = candidate.workflow if candidate and is_sound else None
    steps = planned(runbook) if isinstance(runbook, Runbook) else []
    if as_json:
        console.json(plain(msgspec.to_builtins({"ok": is_sound, "diagnostics": diagnostics, "steps": steps})))
        return 0 if is_sound else 1
    for diagnostic in diagnostics:
        console.say(diagnostic_line(diagnostic))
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
            declared(candidate.workflow.props)
    except WorkflowCandidateError as error:
        diagnostics.insert(0, error.diagnostic)
    return candidate, diagnostics
