"""Filters that make text safe for a place, encode it or hash it."""

import base64
import html
from urllib.parse import quote, unquote_to_bytes

from perdure.definition import workfile_json
from perdure.definition.canonical_json import sha256
from perdure.definition.workfile_json import Value
from perdure.languages.common.types import ANY, BOOL, DURATION, NUMBER, STRING, TIMESTAMP
from perdure.languages.workfile.expressions.filters.shapes import LIST, MAP
from perdure.languages.workfile.expressions.meter import Meter, extent
from perdure.languages.workfile.expressions.signatures import Fault, Filter
from perdure.languages.workfile.expressions.values import kind_text, to_text

_SCALARS = STRING, NUMBER, BOOL, TIMESTAMP, DURATION


def _utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Fault("fault.conversion", "a string is not Unicode text") from None


def _decoded(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise Fault("fault.conversion", "the decoded bytes are not UTF-8") from None


def _scalar_text(value: Value) -> str:
    if value is None or type(value) in (list, dict):
        raise Fault("fault.type", f"an item to escape cannot be {kind_text(value)}")
    return to_text(value)


def _urlencode(meter: Meter, value: Value) -> str:
    def encoded(scalar: Value) -> str:
        meter.spend(6 * extent(scalar))
        return quote(_utf8(_scalar_text(scalar)), safe="")

    if type(value) is not dict:
        return encoded(value)
    meter.read(value)
    return "&".join(
        f"{encoded(key)}={encoded(item)}"
        for key in workfile_json.ordered(value)
        if value[key] is not None
        for item in (value[key] if type(value[key]) is list else [value[key]])
    )


def _shell_quote(meter: Meter, value: Value) -> str:
    """Always quotes, unlike shlex.quote, because a bare `if` is a keyword and a bare a=b an assignment."""
    meter.read(value, 4)
    words = list(map(_scalar_text, value if type(value) is list else [value]))
    if any("\0" in word for word in words):
        raise Fault("fault.argument", "no word of a shell can hold a NUL character")
    return " ".join("'" + word.replace("'", "'\\''") + "'" for word in words)


def _to_json(meter: Meter, value: Value) -> str:
    meter.read(value, 4)
    return workfile_json.encode(value)


def _base64_decode(text: str) -> str:
    bare = "".join(text.split()).rstrip("=")
    try:
        content = base64.b64decode(bare + "=" * (-len(bare) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise Fault("fault.conversion", "a string is not base64") from None
    return _decoded(content)


FILTERS = (
    Filter(
        "urlencode",
        (*_SCALARS, MAP),
        (),
        STRING,
        _urlencode,
        "Percent-encodes all but `A-Z a-z 0-9 - . _ ~`. A map gives a query, where a list repeats its key "
        "and null drops it",
        is_metered=True,
    ),
    Filter(
        "urldecode",
        (STRING,),
        (),
        STRING,
        lambda text: _decoded(unquote_to_bytes(_utf8(text))),
        "Undoes percent-encoding. A `+` stays",
        effort=8,
    ),
    Filter(
        "shell_quote",
        (*_SCALARS, LIST),
        (),
        STRING,
        _shell_quote,
        "One word of a POSIX shell, always in single quotes. A list gives a word for each item",
        is_metered=True,
    ),
    Filter(
        "html_escape",
        _SCALARS,
        (),
        STRING,
        lambda value: html.escape(to_text(value)),
        "With `&amp;` `&lt;` `&gt;` `&quot;` `&#x27;` for `&` `<` `>` `\"` `'`",
        effort=4,
    ),
    Filter("to_json", (ANY,), (), STRING, _to_json, "Canonical JSON", is_metered=True),
    Filter(
        "base64",
        (STRING,),
        (),
        STRING,
        lambda text: base64.b64encode(_utf8(text)).decode(),
        "Its UTF-8 bytes in the standard alphabet, padded",
    ),
    Filter(
        "base64_decode",
        (STRING,),
        (),
        STRING,
        _base64_decode,
        "UTF-8 text from the standard or the URL alphabet, padded or not. Whitespace is ignored",
        effort=4,
    ),
    Filter(
        "sha256",
        (STRING,),
        (),
        STRING,
        lambda text: sha256(_utf8(text)),
        "Of its UTF-8 bytes, in lowercase hex",
    ),
)
