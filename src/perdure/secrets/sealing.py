"""Takes the secrets out of a captured value, and notes where they were."""

import re
from collections.abc import Callable

from msgspec import Struct

from perdure.definition.canonical_json import Json, plain
from perdure.engine import withheld
from perdure.engine.withheld import MASK
from perdure.errors import WorkflowRecordMalformedError
from perdure.lazy_regex import lazily
from perdure.secrets.masking import Secrets

# A part of a secret that an expression may well cut out of it, as in TOKEN=part.
_PART = lazily(r"[\w+/.~-]{8,}")


class Seal(Struct, frozen=True, omit_defaults=True):
    """Records what was taken out of a value: all of it (`withheld`), or the secret behind each mask."""

    withheld: bool = False
    references: tuple[tuple[int, str], ...] = ()
    """The offset of each mask, and the name of its secret, which is empty unless the secret is declared."""

    def unnamed(self) -> "Seal":
        return Seal(self.withheld, tuple((offset, "") for offset, _ in self.references))


def seal(value: Json, pointer: str, secrets: Secrets, *, is_secret: bool) -> tuple[Json, dict[str, Seal]]:
    """Returns the value to store, and its seals by JSON pointer. `secrets` learns what was withheld."""
    if not is_secret and secrets.are_surely_absent(value):
        return value, {}
    seals: dict[str, Seal] = {}
    names = {text.strip(): name for name, text in secrets.declared.items()}

    def withhold(at: str) -> str:
        seals[at] = Seal(withheld=True)
        return MASK

    def sealed(item: Json, at: str) -> Json:
        if is_secret and item != "" and (at != pointer or isinstance(item, str)):
            _learn_parts(item, secrets)
            return withhold(at)
        if isinstance(item, dict):
            return withhold(at) if any(map(secrets.is_in_structure, item)) else item
        if not isinstance(item, str) or not item:
            return withhold(at) if secrets.is_secret_number(item) else item
        if withheld.origin(item):
            return withhold(at)
        text, references = _without_secrets(item, secrets, names)
        if references:
            seals[at] = Seal(references=references)
        return text

    # In JSON text, a key such as "password" says what its value is.
    secrets.learn_credentials(value if isinstance(value, str) else plain(value))
    return _mapped(value, pointer, sealed), seals


def _learn_parts(item: Json, secrets: Secrets) -> None:
    """Has `secrets` mask the strings of a secret value, and the parts that may be cut out of them."""
    for whole in [*withheld.strings(item), *re.findall(r"\A\d{4,}\Z", str(item))]:
        with_digits = [part for part in _PART.findall(whole) if re.search(r"\d", part)]
        for part in (whole, *with_digits):
            # The short words of a structure, such as its keys, would mask too much elsewhere.
            if part is item or len(part) > 5 or part.isdigit():
                secrets.learn(part)


def _without_secrets(
    text: str, secrets: Secrets, names: dict[str, str]
) -> tuple[str, tuple[tuple[int, str], ...]]:
    """Returns the masked text and the references of its seal. `names` has the declared secrets by value."""
    pieces, references = [], []
    read = written = 0
    for start, end in secrets.spans(text):
        pieces.append(text[read:start])
        offset = written + start - read
        references.append((offset, names.get(text[start:end], "")))
        read, written = end, offset + len(MASK)
    return MASK.join([*pieces, text[read:]]), tuple(references)


def unseal(stored: Json, pointer: str, seals: dict[str, Seal], secrets: Secrets, path: str) -> Json:
    """Restores a stored value. A declared secret gets today's value, and any other a stand-in for `path`."""

    def restored(item: Json, at: str) -> Json:
        if (applied := seals.get(at)) is None:
            return item
        if not isinstance(item, str) or any(
            name and name not in secrets.declared for _, name in applied.references
        ):
            raise WorkflowRecordMalformedError("the record of a secret in a result is malformed")
        if applied.withheld:
            return withheld.stand_in(path)
        pieces: list[str] = []
        done = 0
        for offset, name in applied.references:
            pieces += item[done:offset], secrets.declared[name].strip() if name else withheld.stand_in(path)
            done = offset + len(MASK)
        return "".join([*pieces, item[done:]])

    return _mapped(stored, pointer, restored)


def refill(recorded: Json, fresh: Json, secrets: Secrets, *, whole: bool) -> Json:
    """Replaces the stand-ins in `recorded` by the secrets in `fresh`, a new result of the same step.

    All that was recorded stays, so the run takes the path that it took before. With `whole`, a text whose
    secrets cannot be told apart is taken as it is. Raises LookupError if the two differ in shape.
    """
    if not withheld.origin(recorded):
        return recorded
    if isinstance(recorded, dict) and isinstance(fresh, dict):
        return {key: refill(item, fresh.get(key), secrets, whole=whole) for key, item in recorded.items()}
    if isinstance(recorded, list) and isinstance(fresh, list) and len(recorded) == len(fresh):
        return [refill(*pair, secrets, whole=whole) for pair in zip(recorded, fresh, strict=True)]
    if isinstance(recorded, str) and fresh is not None and not withheld.origin(fresh):
        if not isinstance(fresh, str):
            return fresh
        kept, declared = withheld.around(recorded), {text.strip() for text in secrets.declared.values()}
        found = [fresh[start:end] for start, end in secrets.spans(fresh)]
        if len(found) != len(kept) - 1:
            # A record of semantics 1 has its declared secrets in place already.
            found = [text for text in found if text not in declared]
        if whole and kept == ["", ""]:
            return fresh
        if len(found) == len(kept) - 1:
            return "".join(before + secret for before, secret in zip(kept, [*found, ""], strict=True))
        if whole:
            return fresh
    raise LookupError


def _mapped(value: Json, pointer: str, change: Callable[[Json, str], Json]) -> Json:
    """Applies `change` to a value and then to its members, each together with its JSON pointer."""
    value = change(value, pointer)
    if isinstance(value, list):
        return [_mapped(item, f"{pointer}/{index}", change) for index, item in enumerate(value)]
    if isinstance(value, dict):
        escaped_keys = (key.replace("~", "~0").replace("/", "~1") for key in value)
        return {
            key: _mapped(value[key], f"{pointer}/{escaped}", change)
            for key, escaped in zip(value, escaped_keys, strict=True)
        }
    return value
