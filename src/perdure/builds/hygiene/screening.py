"""Strips a picture if the policy says so, and then inspects what would be published."""

from pathlib import Path

from perdure.builds.hygiene import containers, metadata
from perdure.builds.hygiene.inspection import FileInspection, damaged_picture
from perdure.builds.hygiene.scanner import TextScanner
from perdure.builds.hygiene.stripping import strip
from perdure.builds.validators.faults import InvalidContent
from perdure.builds.validators.reading import read_at, size_of
from perdure.journal.graph_reports import Screening
from perdure.languages.graph import media
from perdure.languages.graph.checks import Hygiene
from perdure.secrets.masking import Secrets

_PLACE = "the file"


def screen(path: Path, media_type: str, policy: Hygiene, secrets: Secrets, cleaned: Path) -> Screening:
    """`cleaned` is written exactly when something is `removed`. Scratch files go in its folder."""
    scanner, stripped = TextScanner(policy, secrets), Screening()
    if not scanner.reads_text and not policy.denied_metadata:
        return stripped
    with path.open("rb") as file:
        head = read_at(file, 0, 1024)
        if policy.denied_metadata and metadata.is_picture(head):
            try:
                stripped = strip(file, set(policy.denied_metadata), cleaned)
            except InvalidContent as fault:
                scanner.note(damaged_picture(_PLACE, fault))
    with (cleaned if stripped.removed else path).open("rb") as file:
        FileInspection(scanner, size_of(file), cleaned.parent).run(file, _format(head, media_type), _PLACE)
    return Screening(scanner.findings, stripped.removed, stripped.warnings)


def _format(head: bytes, media_type: str) -> str | None:
    """The media type speaks for a ZIP or PDF with something in front, and for a tar too old to be signed."""
    if metadata.is_picture(head):
        return "picture"
    declared = {"epub": "zip", "pdf": "pdf", "zip": "zip"}.get(media.validator_of(media_type) or "")
    return containers.format_of(head) or ("tar" if media.format_of(media_type) == "tar" else declared)
