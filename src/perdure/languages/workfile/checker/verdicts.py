"""Derives the three results of a validation (document, resolved and deployment) from its diagnostics."""

from collections.abc import Iterable

from perdure.errors import Diagnostic
from perdure.languages.common.codes import VALIDATION, Level


def results(diagnostics: Iterable[Diagnostic], incomplete: set[Level]) -> dict[Level, str]:
    """A known fault decides a level even where it is `incomplete`. Each level rests on those before it."""
    errors = {diagnostic.code for diagnostic in diagnostics if diagnostic.severity == "error"}
    faults = {VALIDATION[code][0] if code in VALIDATION else "document" for code in errors}
    document = "invalid" if "document" in faults else "incomplete" if "document" in incomplete else "valid"
    resolved = "invalid" if "resolved" in faults else document
    if resolved == "valid" and "resolved" in incomplete:
        resolved = "incomplete"
    deployment = "supported" if resolved == "valid" and "deployment" not in incomplete else "incomplete"
    return {
        "document": document,
        "resolved": resolved,
        "deployment": "unsupported" if "deployment" in faults else deployment,
    }
