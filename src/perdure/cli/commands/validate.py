"""`validate`: finds a workflow's mistakes without running it."""

from typing import Any

import click
import msgspec

from perdure.cli import options
from perdure.cli.output.console import console, verdict
from perdure.cli.validation import checked
from perdure.definition.canonical_json import plain


@click.command()
@options.document
@options.all_fences
@options.component_dirs
@options.secret_detection
@options.as_json
def validate(as_json: bool, **given: Any) -> int:
    """Find a workflow's mistakes without running it.

    \b
    Example:
      perdure validate release.md
    """
    if not given["all_fences"] and (path := options.graph_path(given["reference"], given["text"])):
        from perdure.cli.commands import validate_graphs

        return validate_graphs.validate(path, as_json, given["secret_detection"])
    candidate, diagnostics = checked(**given)
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if as_json:
        more = candidate.workflow.findings() if candidate else {}
        console.json(plain({"ok": not errors, "diagnostics": msgspec.to_builtins(diagnostics)} | more))
    else:
        results = candidate.workflow.findings().get("results", {}) if candidate else {}
        if not set(results.values()) <= {"valid", "supported"}:
            console.say(", ".join(f"{level}: {result}" for level, result in results.items()))
        console.out(verdict(diagnostics))
    return 1 if errors else 0
