"""Keeps a build's protected terms out of its manifest, which is published too."""

from collections.abc import Iterator

from perdure.definition.canonical_json import Json, JsonObject
from perdure.journal.graph_reports import GraphReport
from perdure.languages.graph import protected_terms

_TEXTS = {"message", "warnings", "skip_reason", "name"}
# What is only to be reviewed may be published, so these stay of use.
_IDENTIFIERS = {"step_id", "transform", "role", "capability", "provider", "output_dir"}


def guarded(manifest: JsonObject, report: GraphReport | None) -> JsonObject:
    """Mask the terms. A locator stays as it is, since a file with a blocked term in its path has none."""
    if not report or not (terms := protected_terms.for_names(report.blocked_terms, report.reviewed_terms)):
        return manifest
    blocked = [term for term in terms if term.blocking]

    def masked(value: Json, key: str) -> Json:
        if key == "toolchain":
            return {protected_terms.masked(name, blocked): digest for name, digest in value.items()}
        if isinstance(value, dict):
            return {name: masked(member, name) for name, member in value.items()}
        if isinstance(value, list | tuple | Iterator):
            return [masked(item, key) for item in value]
        if isinstance(value, str) and (key in _TEXTS or key in _IDENTIFIERS):
            return protected_terms.masked(value, terms if key in _TEXTS else blocked)
        return value

    return {key: masked(value, key) for key, value in manifest.items()}
