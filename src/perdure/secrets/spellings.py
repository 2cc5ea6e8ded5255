"""Lists the forms in which programs print a secret."""

import base64
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

from perdure import limits

DISTINCTIVE = 4
"""A shorter secret occurs in most texts by chance. It is still masked, but only in its own spelling."""

_SHORTEST_TRANSFORMED = 8
_LONGEST_ENCODED = 64 * limits.KIB


def spellings_of(secret: str) -> set[str]:
    """Returns the secret whole, a line at a time, quoted by `set -x`, escaped, and in another case."""
    found = {secret}
    if DISTINCTIVE <= len(secret) <= _LONGEST_ENCODED:
        encoded = secret.encode(errors="replace")
        found |= {
            *_in_json(secret),
            *_in_shell(secret),
            *_in_markup(secret),
            *_by_the_byte(secret),
            *(quote(encoded, safe=safe) for safe in ("", "/", "!*'()")),
            quote_plus(encoded),
            *_lines_of_base64(encoded),
        }
        found.update(line for piece in secret.splitlines() if len(line := piece.strip()) >= DISTINCTIVE)
        found.update(part for piece in re.split(r"""['"\\\n]""", secret) if len(part := piece.strip()) >= 8)
        if len(secret) >= _SHORTEST_TRANSFORMED:
            found |= {secret.upper(), secret.lower(), secret[::-1]}
        # Python's shlex quotes so, and with it a gate and a dry run show a command's variables.
        found |= {spelling.replace("'", "'\"'\"'") for spelling in found}
    return found


def unbroken_spellings_of(secret: str) -> set[str]:
    """Returns the spellings that a program may wrap at any column: plain, Base64 and hexadecimal."""
    if not DISTINCTIVE <= len(secret) <= _LONGEST_ENCODED:
        return set()
    encoded = secret.encode(errors="replace")
    return {secret, *_in_base64(encoded), encoded.hex(), encoded.hex().upper()}


def _in_shell(text: str) -> Iterator[str]:
    yield text.replace("'", "'\\''")
    yield text.replace("\n", "\\n").replace("'", "\\'")
    yield re.sub(r"""([ !"$&'()*,;<>?\[\\\]^`{|}])""", r"\\\1", text)
    yield "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in text.encode(errors="replace"))


def _by_the_byte(text: str) -> Iterator[str]:
    """A session records a variable that is not UTF-8 with a character for each byte.

    Yields the text as it would be recorded there and, in case it was learnt there, as it would be printed.
    """
    yield text.encode(errors="replace").decode("latin-1")
    if max(text) <= "\xff":
        yield text.encode("latin-1").decode(errors="surrogateescape")


def _in_markup(text: str) -> Iterator[str]:
    yield (escaped := text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))
    for double, single in (("&quot;", "&#x27;"), ("&quot;", "&#39;"), ("&#34;", "&#39;")):
        yield escaped.replace('"', double).replace("'", single)


def _in_base64(secret: bytes) -> Iterator[str]:
    """Yields the digits that depend on the secret alone, after any prefix, in both alphabets."""
    for prefix in range(3):
        digits = base64.b64encode(bytes(prefix) + secret).decode()[: (prefix + len(secret)) * 4 // 3]
        # One byte of prefix has a share in two digits, and two bytes in three.
        own = digits[prefix + 1 :] if prefix else digits
        yield own
        yield own.replace("+", "-").replace("/", "_")


def _lines_of_base64(secret: bytes) -> Iterator[str]:
    """Yields each line that `base64` and `openssl` print for the secret, since one may be shown alone."""
    digits = base64.b64encode(secret).decode()[: len(secret) * 4 // 3]
    for width in (64, 76):
        yield from (line for at in range(0, len(digits), width) if len(line := digits[at : at + width]) > 7)


def _in_json(text: str) -> set[str]:
    """Escapes the text as a JSON string, up to three deep, since a record nests a Workfile's values so."""
    found = level = {text}
    for _ in range(3):
        level = {
            json.dumps(inner, ensure_ascii=is_ascii)[1:-1] for inner in level for is_ascii in (True, False)
        }
        found = found | level
    return found
