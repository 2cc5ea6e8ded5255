"""The messages between the executor and a worker's processes, and how they travel over a pipe.

Each message has its length in front. Several processes read one pipe in turn, so none may read ahead.
"""

import json
import os
from typing import Any

import msgspec

_LENGTH_BYTES = 8
_READ_BYTES = 1 << 16


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except (UnicodeError, TypeError):
        # A path or a variable that is not UTF-8 has lone surrogates, which only `json` can write.
        return json.dumps(value).encode()


def decode(text: bytes | bytearray | str) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return json.loads(text)


def send(descriptor: int, message: bytes) -> None:
    write_all(descriptor, len(message).to_bytes(_LENGTH_BYTES) + message)


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def receive(descriptor: int) -> bytes | None:
    """Returns None at the end of the pipe, also if the sender's death has cut a message short."""
    length = _read_exactly(descriptor, _LENGTH_BYTES)
    return length and _read_exactly(descriptor, int.from_bytes(length))


def _read_exactly(descriptor: int, count: int) -> bytes | None:
    pieces = []
    while count:
        piece = os.read(descriptor, min(count, _READ_BYTES))
        if not piece:
            return None
        pieces.append(piece)
        count -= len(piece)
    return b"".join(pieces)
