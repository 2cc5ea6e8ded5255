"""`validate`, `inspect`, `plan`, `schema` and `providers`. They run nothing and write nothing."""

from typing import TYPE_CHECKING, Any

import click
import msgspec

from perdure.cli import options
from perdure.cli.output.console import console, diagnostic_line, verdict
from perdure.definition.canonical_json import plain
from perdure.errors import Diagnostic, WorkflowCandidateError

if TYPE_CHECKING:
    from perdure.runs.load import Candidate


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
        from perdure.cli.commands import validate_graphs

        return validate_graphs.validate(path, as_json, given["secret_detection"])
    candidate, diagnostics = _checked(**given)
    errors = sum(each.severity == "error" for each in diagnostics)
    if as_json:
        more = candidate.workflow.findings() if candidate else {}
        console.json(plain({"ok": not errors, "diagnostics": msgspec.to_builtins(diagnostics)} | more))
    else:
        results = candidate.workflow.findings().get("results", {}) if candidate else {}
        if not set(results.values()) <= {"valid", "supported"}:
            console.say(", ".join(f"{level}: {result}" for level, result in results.items()))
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
        from perdure.cli.commands import validate_graphs

        return validate_graphs.inspect(path, as_json, given["secret_detection"])
    from perdure.definition import workfile_json

    candidate, diagnostics = _checked(**given)
    is_sound = all(each.severity != "error" for each in diagnostics)
    about = candidate and _about(candidate)
    identity = candidate.workflow.identity() if candidate else {}
    if candidate and identity:
        identity["file_digest"] = workfile_json.file_digest(candidate.sources[candidate.root])
        identity["file_set_digest"] = workfile_json.file_set_digest(candidate.sources)
    if as_json:
        told = {"ok": is_sound, "workflow": about, "diagnostics": diagnostics}
        console.json(plain(msgspec.to_builtins(told) | identity))
    else:
        shown = (about or {}) | ({"props": list(about["props"].get("properties", ()))} if about else {})
        shown |= {"digest": identity.get("digest"), "actions": identity.get("actions")} | identity.get(
            "pins", {}
        )
        for key, value in shown.items():
            if value:
                console.out(f"{key}: {value if isinstance(value, str) else ', '.join(value)}")
        console.out(verdict(diagnostics))
    return 0 if is_sound else 1


def _about(candidate: "Candidate") -> dict[str, Any]:
    declared = candidate.workflow.requirements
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
def schema() -> None:
    """Print a JSON Schema of Workfiles, for an editor.

    \b
    Example:
      perdure schema > workfile.schema.json
    """
    from perdure.languages.workfile.schema import json_schema

    console.report(json_schema())


@click.command()
@options.as_json
def providers(as_json: bool) -> int:
    """List the actions that a node or an <Action> can name.

    \b
    Example:
      perdure providers --json
    """
    from perdure.cli.commands import validate_graphs

    return validate_graphs.providers(as_json)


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
        from perdure.cli.commands import validate_graphs

        return validate_graphs.plan(path, as_json, drawing, given["secret_detection"])
    if drawing:
        raise click.UsageError("--format draws graphs.")
    candidate, diagnostics = _checked(**given)
    is_sound = all(each.severity != "error" for each in diagnostics)
    steps = candidate.workflow.planned() if candidate and is_sound else []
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
    from perdure.runs import validate as validation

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
