"""Prepares the commands that follow a gate for its record."""

from collections.abc import Sequence

from perdure.definition.canonical_json import plain
from perdure.engine import withheld
from perdure.errors import shortened
from perdure.journal import codec
from perdure.journal.records import Record, WaitOpened
from perdure.secrets.masking import Secrets

_MOST_LINES = 200
_LINE_CHARACTERS = 1_000


def recorded(commands: Sequence[str], secrets: Secrets) -> list[str]:
    """Returns their lines. They are masked before they are cut, since half a secret is not recognised."""
    lines = str(secrets.mask_json(withheld.named("\n".join(commands)))).split("\n")
    more = [f"# and {len(lines) - _MOST_LINES:,} more lines"] if len(lines) > _MOST_LINES else []
    return [shortened(line, _LINE_CHARACTERS) for line in lines[:_MOST_LINES]] + more


def inherited(record: Record, secrets: Secrets) -> Record:
    """Masks a gate's record again for a fork, whose source may have made a secret of what it shows."""
    if not (isinstance(record, WaitOpened) and (lines := record.payload.arguments.get("following"))):
        return record
    text = "\n".join(lines)
    if (masked := secrets.mask(text)) == text:
        return record
    stored = codec.as_json(record)
    stored["description"]["following"] = masked.split("\n")
    return codec.decode(record.sequence, record.id, plain(stored) + "\n", record.root)
