"""Prepares the commands that follow a gate for its record."""

from collections.abc import Sequence

from perdure.engine import withheld
from perdure.errors import shortened
from perdure.secrets.masking import Secrets

_MOST_LINES = 200
_LINE_CHARACTERS = 1_000


def recorded(commands: Sequence[str], secrets: Secrets) -> list[str]:
    """Returns their lines. They are masked before they are cut, since half a secret is not recognised."""
    lines = str(secrets.mask_json(withheld.named("\n".join(commands)))).split("\n")
    more = [f"# and {len(lines) - _MOST_LINES:,} more lines"] if len(lines) > _MOST_LINES else []
    return [shortened(line, _LINE_CHARACTERS) for line in lines[:_MOST_LINES]] + more
