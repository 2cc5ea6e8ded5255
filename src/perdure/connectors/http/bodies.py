"""Unpacks the body of a response within bounds, and tells text from other bytes."""

import zlib
from collections.abc import Callable, Iterator

import httpx

from perdure import limits
from perdure.definition.canonical_json import is_unicode
from perdure.lazy_regex import lazily

ENCODINGS = {"accept-encoding": "gzip, deflate"}
"""The header that offers what `unpacked` can unpack."""

_PIECE = 256 * limits.KIB
_BINARY_TYPE = lazily(
    r"(image|audio|video|font)/(?!.*\+xml)|application/(octet-stream|pdf|zip|gzip|x-gzip|x-tar|wasm)\b"
)


class TooLarge(Exception):
    def __init__(self) -> None:
        super().__init__(
            f"The response is larger than {limits.size(limits.VALUE_BYTES)}; save_to streams one to a file"
        )


def unpacked(response: httpx.Response) -> Iterator[bytes]:
    """Yields the body in bounded pieces. httpx's own decoders unpack a chunk whole, however large
    it becomes."""
    pieces = response.iter_raw()
    for encoding in reversed(response.headers.get_list("content-encoding", split_commas=True)[:4]):
        if encoding.lower() in ("gzip", "x-gzip", "deflate"):
            pieces = _inflated(pieces)
        elif encoding.lower() in ("br", "zstd", "compress") and next(filter(None, pieces), None):
            raise httpx.DecodingError(
                f"The body is packed with {encoding}; only gzip and deflate are unpacked"
            )
    return pieces


def copy_pieces(
    pieces: Iterator[bytes], into: Callable[[bytes], object], is_wanted: Callable[[], bool]
) -> None:
    for piece in pieces:
        if not is_wanted():
            raise httpx.ReadError("the answer is no longer wanted")
        into(piece)


def whole(response: httpx.Response, is_wanted: Callable[[], bool]) -> bytearray:
    """Reads the whole body. Raises TooLarge, or an error of httpx."""
    body = bytearray()

    def add(piece: bytes) -> None:
        body.extend(piece)
        if len(body) > limits.VALUE_BYTES:
            raise TooLarge

    copy_pieces(unpacked(response), add, is_wanted)
    return body


def as_text(body: bytearray, response: httpx.Response) -> str:
    """Decodes by the charset, or else as UTF-8. Raises ValueError, saying why, rather than change a byte."""
    # Some servers add a charset to every type, and any bytes at all read as Latin-1.
    is_binary = _BINARY_TYPE.match(response.headers.get("content-type", "").lower())
    charset = None if is_binary else response.charset_encoding
    try:
        text = body.decode(charset or "utf-8")
    except LookupError:
        charset, text = None, body.decode(errors="surrogateescape")
    except ValueError:
        text = None
    # UTF-7 can spell half of a surrogate pair, and so a stand-in.
    if text is None or not is_unicode(text):
        what = "text in the charset that it states" if charset else "UTF-8 text"
        raise ValueError(f"The body of the response is not {what}; save_to writes its bytes to a file")
    # No list has every binary type. As for Git, a NUL tells, and it matters if the bytes would change.
    if charset and "\0" in text and text.encode() != body:
        raise ValueError("The body of the response is not text; save_to writes its bytes to a file")
    return text if is_binary else text.removeprefix("\ufeff")


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    inflater = None
    for chunk in filter(None, chunks):
        while chunk:
            if inflater is None or (inflater.eof and chunk[0] == 0x1F):
                # Some servers' "deflate" lacks the header by which zlib knows it from gzip.
                has_header = chunk[0] == 0x1F or chunk[0] & 0x8F == 8
                inflater = zlib.decompressobj(zlib.MAX_WBITS + 32 if has_header else -zlib.MAX_WBITS)
            elif inflater.eof:
                break
            try:
                yield inflater.decompress(chunk, _PIECE)
            except zlib.error as error:
                raise httpx.DecodingError(f"The body cannot be unpacked: {error}") from None
            chunk = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if inflater:
        yield inflater.flush()
        if not inflater.eof:
            raise httpx.DecodingError("The packed body is cut short")
