"""What validators and hygiene are asked, and what they answer. Runs and checkpoints store these."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from perdure.journal.graph_reports import Validity, Verdict

Response = Literal["block", "review", "allow"]

METADATA_CLASSES = ("comment", "exif", "icc", "iptc", "text", "time", "xmp")
VALIDATORS_VERSION = "1"
"""It must rise when a validator would judge some file differently. It is part of every cache key."""


def validity(verdicts: Iterable[Verdict]) -> Validity:
    """Returns the worst state among the verdicts. With no verdict, nothing could be checked."""
    states = {verdict.state for verdict in verdicts}
    worst_first: tuple[Validity, ...] = "invalid", "unavailable", "valid_with_warnings", "valid"
    return next((state for state in worst_first if state in states), "unavailable")


class Hygiene(Struct, frozen=True):
    """A policy for what is about to be published."""

    secrets: Response = "block"
    blocked_terms: tuple[str, ...] = ()
    reviewed_terms: tuple[str, ...] = ()
    denied_metadata: tuple[str, ...] = ()
