"""Removes credentials from a delivery, since its sender cannot be asked to leave them out."""

import base64
import binascii
import contextlib
import html
import quopri
import re
from collections.abc import Iterable, Iterator
from email.message import Message
from urllib.parse import unquote, unquote_plus

from perdure.definition.unusable import Unusable
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.lazy_regex import lazily
from perdure.secrets.masking import Secrets
from perdure.web.errors import HttpError

# A proxy may add credentials of its own, under any name.
_NAME = lazily(r"(?i)auth(?!or(?!iz))|cookie|signature|token|secret|password|api[-_]?key|jwt")
_ESCAPE = lazily(r"\\(?:u([0-9A-Fa-f]{4})|(.))")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_LAYERS = 3
"""How many nested encodings are undone, as for JSON in a link in a form."""


def holds_credential(value: Value, secrets: Secrets) -> bool:
    if secrets.find_in(value):
        return True
    readings = _readings("\n".join(withheld.strings(value)))
    return any(
        secrets.find(reading) or secrets.found_in(reading.encode(errors="replace")) for reading in readings
    )


def _readings(text: str) -> Iterator[str]:
    """Yields the text, and what it would stand for as part of a URL, a form, XML or JSON."""
    yield text
    seen, layer = {text}, {text}
    for _ in range(_LAYERS):
        layer = {
            read(encoded) for encoded in layer for read in (unquote, unquote_plus, html.unescape, _unescaped)
        }
        layer -= seen
        seen |= layer
        yield from layer


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(
        lambda found: chr(int(found[1], 16)) if found[1] else _LETTERS.get(found[2], found[2]), text
    )


def clean_members(members: Iterable[tuple[str, str]], secrets: Secrets) -> list[tuple[str, str]]:
    """Returns the headers or the query parameters that hold no credential."""
    return [
        (name, text)
        for name, text in members
        if not _NAME.search(name) and not holds_credential({name: text}, secrets)
    ]


def clean_json(value: Value, secrets: Secrets, name: str = "") -> Value:
    """Null takes the place of a credential, since a mask must never pass for a value."""
    if isinstance(value, dict):
        return {
            key: clean_json(member, secrets, key)
            for key, member in value.items()
            if not holds_credential(key, secrets)
        }
    if isinstance(value, list):
        return [clean_json(item, secrets, name) for item in value]
    return value if isinstance(value, Unusable) or not holds_credential({name: value}, secrets) else None


def clean_text(text: str, content_type: str, secrets: Secrets) -> str:
    """Cleans a body that is not JSON. A form loses the fields that hold credentials, and
    other such text is refused.
    """
    declared = _headers(f"content-type: {content_type}")
    if declared.get_content_type() == "application/x-www-form-urlencoded":
        text = "&".join(field for field in text.split("&") if not holds_credential(field, secrets))
    elif declared.get_content_maintype() == "multipart" and (boundary := declared.get_boundary()):
        parts = text.split(f"--{boundary}")
        text = f"--{boundary}".join(part for part in parts if not holds_credential(_field(part), secrets))
    if holds_credential(text, secrets):
        raise HttpError(422, "secret.found", "the body holds a credential, and is neither JSON nor a form")
    return text


def _field(part: str) -> Value:
    """Returns a part of a multipart body, both as it is and as its name with its decoded content."""
    head, content, *_ = *re.split(r"\r?\n\r?\n", part, maxsplit=1), ""
    headers = _headers(head)
    encoding = headers.get("content-transfer-encoding", "").lower()
    if encoding == "quoted-printable":
        content = quopri.decodestring(content.encode()).decode(errors="replace")
    elif encoding == "base64":
        with contextlib.suppress(binascii.Error):
            content = base64.b64decode(content.encode()).decode(errors="replace")
    return [part, {str(headers.get_param("name", "", "content-disposition")): content.strip()}]


def _headers(text: str) -> Message:
    headers = Message()
    for name, _, value in (line.partition(":") for line in text.splitlines()):
        headers[name.strip()] = value.strip()
    return headers
