"""`inspect`: shows what a workflow is made of, and what it needs."""

from typing import TYPE_CHECKING, Any

import click
import msgspec

from perdure.cli import options
from perdure.cli.output.console import console, verdict
from perdure.cli.validation import checked, is_valid
from perdure.definition.canonical_json import plain

if TYPE_CHECKING:
    from perdure.runs.load import Candidate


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

    candidate, diagnostics = checked(**given)
    ok = is_valid(diagnostics)
    about = candidate and _about(candidate)
    identity = candidate.workflow.identity() if candidate else {}
    if candidate and identity:
        identity["file_digest"] = workfile_json.file_digest(candidate.sources[candidate.root])
        identity["file_set_digest"] = workfile_json.file_set_digest(candidate.sources)
    if as_json:
        report = {"ok": ok, "workflow": about, "diagnostics": diagnostics}
        console.json(plain(msgspec.to_builtins(report) | identity))
    else:
        shown = (about or {}) | ({"props": list(about["props"].get("properties", ()))} if about else {})
        shown |= {"digest": identity.get("digest"), "actions": identity.get("actions")} | identity.get(
            "pins", {}
        )
        for key, value in shown.items():
            if value:
                console.out(f"{key}: {value if isinstance(value, str) else ', '.join(value)}")
        console.out(verdict(diagnostics))
    return 0 if ok else 1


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
