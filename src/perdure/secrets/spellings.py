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
_LONGEST_ENCODED = 64 * limits.KIB


def spellings_of(secret: str) -> set[str]:
    """Whole, a line at a time, quoted by `set -x`, escaped, or in another case."""
    found = {secret}
    if DISTINCTIVE <= len(secret) <= _LONGEST_ENCODED:
        encoded = secret.encode(errors="replace")
        found |= {
            *_in_json(secret),
            *_in_shell(secret),
            *_in_markup(secret),
            *(quote(encoded, safe=safe) for safe in ("", "/", "!*'()")),
            quote_plus(encoded),
            *_lines_of_base64(encoded),
        }
        found.update(line for each in secret.splitlines() if len(line := each.strip()) >= DISTINCTIVE)
        found.update(part for each in re.split(r"""['"\\\n]""", secret) if len(part := each.strip()) >= 8)
        if len(secret) >= _SHORTEST_TRANSFORMED:
            found |= {secret.upper(), secret.lower(), secret[::-1]}
    return found


def unbroken_spellings_of(secret: str) -> set[str]:
    """Those that a program may wrap at any column: as it is, in Base64 and in hexadecimal."""
    if not DISTINCTIVE <= len(secret) <= _LONGEST_ENCODED:
        return set()
    encoded = secret.encode(errors="replace")
    return {secret, *_in_base64(encoded), encoded.hex(), encoded.hex().upper()}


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
    """The digits that depend on the secret alone, after any prefix, in both alphabets."""
    for prefix in range(3):
        digits = base64.b64encode(bytes(prefix) + secret).decode()[: (prefix + len(secret)) * 4 // 3]
        yield (own := digits[prefix + bool(prefix) :])
        yield own.replace("+", "-").replace("/", "_")


def _lines_of_base64(secret: bytes) -> Iterator[str]:
    """Those that `base64` and `openssl` print for the secret alone, of which a command may show only one."""
    digits = base64.b64encode(secret).decode()[: len(secret) * 4 // 3]
    for width in (64, 76):
        yield from (line for at in range(0, len(digits), width) if len(line := digits[at : at + width]) > 7)


def _in_json(text: str) -> set[str]:
    """In a JSON string, also where that is inside others, as a Workfile's values are in a record."""
    found = level = {text}
    for _ in range(3):
        level = {
            json.dumps(each, ensure_ascii=is_ascii)[1:-1] for each in level for is_ascii in (True, False)
        }
        found = found | level
    return found
