"""The ways in which programs print a secret."""

import base64
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

from perdure import limits

DISTINCTIVE = 4
"""A shorter secret is masked wherever it stands, but stands in most texts by chance."""

_SHORTEST_TRANSFORMED = 8


def spellings_of(value: str) -> set[str]:
    """Whole, a line at a time, quoted by `set -x`, encoded, or in another case."""
    whole = value.strip()
    found = {whole}
    if DISTINCTIVE <= len(whole) <= 64 * limits.KIB:
        encoded = whole.encode(errors="replace")
        found |= {
            *_in_json(whole),
            *_in_shell(whole),
            *_in_markup(whole),
            *(quote(encoded, safe=safe) for safe in ("", "/", "!*'()")),
            quote_plus(encoded),
            *_in_base64(encoded),
            encoded.hex(),
        }
        found.update(line for each in whole.splitlines() if len(line := each.strip()) >= DISTINCTIVE)
        found.update(part for each in re.split(r"""['"\\\n]""", whole) if len(part := each.strip()) >= 8)
        if len(whole) >= _SHORTEST_TRANSFORMED:
            found |= {whole.upper(), whole.lower(), whole[::-1], encoded.hex().upper()}
    return found - {""}


def _in_shell(text: str) -> Iterator[str]:
    yield text.replace("'", "'\\''")
    yield text.replace("\n", "\\n").replace("'", "\\'")
    yield re.sub(r"""([ !"$&'()*,;<>?\[\\\]^`{|}])""", r"\\\1", text)
    yield "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in text.encode(errors="replace"))


def _in_markup(text: str) -> Iterator[str]:
    yield (escaped := text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
    for double, single in (("&quot;", "&#x27;"), ("&quot;", "&#39;"), ("&#34;", "&#39;")):
        yield escaped.replace('"', double).replace("'", single)


def _in_base64(secret: bytes) -> Iterator[str]:
    """The digits that depend on the secret alone, after any prefix, and the lines that `base64` prints."""
    for prefix in range(3):
        digits = base64.b64encode(bytes(prefix) + secret).decode()[: (prefix + len(secret)) * 4 // 3]
        yield (own := digits[prefix + bool(prefix) :])
        yield own.replace("+", "-").replace("/", "_")
        for width in () if prefix else (64, 76):
            yield from (
                line for at in range(0, len(digits), width) if len(line := digits[at : at + width]) > 7
            )


def _in_json(text: str) -> set[str]:
    """In a JSON string, also where that is inside others, as a Workfile's values are in a record."""
    found = level = {text}
    for _ in range(3):
        level = {
            json.dumps(each, ensure_ascii=is_ascii)[1:-1] for each in level for is_ascii in (True, False)
        }
        found = found | level
    return found
