"""`plan`: lists the steps that a workflow may take."""

from typing import Any

import click
import msgspec

from perdure.cli import options
from perdure.cli.output.console import console, diagnostic_line
from perdure.cli.validation import checked, is_valid
from perdure.definition.canonical_json import plain


@click.command()
@options.document
@options.all_fences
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
    if not given["all_fences"] and (path := options.graph_path(given["reference"], given["text"])):
        from perdure.cli.commands import validate_graphs

        return validate_graphs.plan(path, as_json, drawing, given["secret_detection"])
    if drawing:
        raise click.UsageError("--format draws graphs.")
    candidate, diagnostics = checked(**given)
    ok = is_valid(diagnostics)
    steps = candidate.workflow.planned() if candidate and ok else []
    if as_json:
        console.json(plain(msgspec.to_builtins({"ok": ok, "diagnostics": diagnostics, "steps": steps})))
        return 0 if ok else 1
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
    if ok:
        console.out("\n".join(lines) or "no steps")
    return 0 if ok else 1
