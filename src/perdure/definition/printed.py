"""How a record keeps what a command printed, which need not be UTF-8.

The record's text has U+FFFD for each byte that is not, so any reader can show it. Those bytes are kept beside
it, in order. They are never ASCII, so a search of the text for a secret misses nothing.
"""

import binascii
import re

from perdure.definition.canonical_json import JsonObject

UNDECODED = "undecoded"
"""The member of a result that has those bytes, by stream, in Base64."""

LOGGED = "logged"
"""The member of a result that has a masked excerpt of each captured stream that gave no value. It has the
same members as a result has for the streams that were shown."""

_REPLACEMENT = "\ufffd"
_ESCAPED = "[\udc80-\udcff]"


def split(data: bytes) -> tuple[str, str]:
    """The text, and the bytes that it lacks."""
    try:
        return data.decode(), ""
    except UnicodeDecodeError:
        text = data.decode(errors="surrogateescape")
    # A U+FFFD that was really printed must not pass for one of ours.
    text = text.replace(_REPLACEMENT, _REPLACEMENT.encode().decode("ascii", "surrogateescape"))
    lacking = "".join(re.findall(f"{_ESCAPED}+", text)).encode(errors="surrogateescape")
    return re.sub(_ESCAPED, _REPLACEMENT, text), binascii.b2a_base64(lacking, newline=False).decode()


def exact(result: JsonObject, stream: str) -> bytes:
    """What a result has of a stream, as it was printed."""
    text: str = result.get(stream, "")
    try:
        lacking = binascii.a2b_base64(result.get(UNDECODED, {}).get(stream, ""))
    except ValueError:
        lacking = b""
    if not lacking or len(lacking) != text.count(_REPLACEMENT):
        return text.encode(errors="replace")
    first, *rest = (part.encode(errors="replace") for part in text.split(_REPLACEMENT))
    return first + b"".join(lacking[index : index + 1] + part for index, part in enumerate(rest))


def log_of(result: JsonObject, stream: str) -> tuple[bytes, JsonObject | None]:
    """What a stored result has of a stream for people to read, and the sizes of its parts if it is cut."""
    holder = result[LOGGED] if stream in result.get(LOGGED, ()) else result
    if not isinstance(holder.get(stream), str):
        return b"", None
    return exact(holder, stream), holder.get("cut", {}).get(stream)


def remarks(result: JsonObject, step: str) -> bytes:
    """What people are told of the captured streams that were too large to keep."""
    lost = (stream for stream in result.get("unusable", ()) if stream in result.get("cut", ()))
    return "".join(
        f"[perdure: the {result['cut'][stream]['bytes']:,} bytes of step {step}'s {stream} are cut,"
        " since they are too many for a value]\n"
        for stream in lost
    ).encode(errors="replace")
