"""What validators and hygiene are asked, and what they answer. Runs and checkpoints store these."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Validity = Literal["valid", "valid_with_warnings", "invalid", "unavailable", "skipped", "not_requested"]
Response = Literal["block", "review", "allow"]

METADATA_CLASSES = ("comment", "exif", "icc", "iptc", "text", "time", "xmp")
VALIDATORS_VERSION = "1"
"""Rises when a validator would judge some file otherwise. It is part of every cache key."""


class Remark(Struct, frozen=True):
    code: str
    message: str


class Verdict(Struct, frozen=True, omit_defaults=True):
    """One validator's opinion of one file. No remark quotes the file, which may hold a secret."""

    validator_id: str
    validator_version: str
    provider: str
    state: Validity
    diagnostics: tuple[Remark, ...] = ()


def validity(verdicts: Iterable[Verdict]) -> Validity:
    """The worst of them. With none, nothing could be checked."""
    states = {verdict.state for verdict in verdicts}
    worst_first: tuple[Validity, ...] = "invalid", "unavailable", "valid_with_warnings", "valid"
    return next((state for state in worst_first if state in states), "unavailable")


class Hygiene(Struct, frozen=True):
    """A policy for what is about to be published."""

    secrets: Response = "block"
    blocked_terms: tuple[str, ...] = ()
    reviewed_terms: tuple[str, ...] = ()
    denied_metadata: tuple[str, ...] = ()


class Finding(Struct, frozen=True, rename={"category": "class"}):
    """It holds neither a secret nor a protected term, since evidence is published too."""

    code: str
    kind: Literal["metadata", "secret", "protected_reference"]
    category: str
    message: str
    blocking: bool


class Screening(Struct, frozen=True, omit_defaults=True):
    findings: tuple[Finding, ...] = ()
    removed: tuple[str, ...] = ()
    """The classes of metadata that were stripped."""
    warnings: tuple[str, ...] = ()

    @property
    def status(self) -> Literal["passed", "review_required", "blocked"]:
        if any(finding.blocking for finding in self.findings):
            return "blocked"
        return "review_required" if self.findings else "passed"
