"""Stores a captured value without its secrets, in a way that a resume can undo or at least notice."""

import re

from msgspec import Struct

from perdure.engine import withheld
from perdure.engine.withheld import MASK
from perdure.errors import WorkflowRecordMalformedError
from perdure.secrets.masking import Secrets


class Seal(Struct, frozen=True, omit_defaults=True):
    """What was taken out of a text: all of it, or the declared secret behind the mask at each offset."""

    withheld: bool = False
    references: tuple[tuple[int, str], ...] = ()


def seal(text: str, secrets: Secrets, *, is_secret: bool) -> tuple[str, Seal | None]:
    """The text to store. From here on, `secrets` masks whatever had to be withheld."""
    if withheld.origin(text):
        return MASK, Seal(withheld=True)
    if is_secret and text:
        secrets.learn(text)
        return MASK, Seal(withheld=True)

    names = {value.strip(): name for name, value in secrets.declared.items() if value.strip()}
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pieces = re.split(f"({pattern})", text) if names else [text]
    references, at = [], 0
    for before, value in zip(pieces[::2], pieces[1::2], strict=False):
        references.append((at + len(before), names[value]))
        at += len(before) + len(MASK)
    stored = MASK.join(pieces[::2])

    if not secrets.spans(stored):
        return stored, Seal(references=tuple(references)) if references else None
    for guess in list(secrets.guesses(stored)):
        secrets.learn(stored[guess.start : guess.end])
    return MASK, Seal(withheld=True)


def unseal(stored: str, applied: Seal, secrets: Secrets, path: str) -> str:
    """The text with today's values of its secrets, or a stand-in that names the step at `path`."""
    if applied.withheld:
        return withheld.stand_in(path)
    pieces: list[str] = []
    at = 0
    for offset, name in applied.references:
        if name not in secrets.declared:
            raise WorkflowRecordMalformedError(
                "a result refers to a secret that the workflow does not declare"
            )
        pieces += stored[at:offset], secrets.declared[name].strip()
        at = offset + len(MASK)
    return "".join([*pieces, stored[at:]])
