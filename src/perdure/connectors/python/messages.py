"""Messages over a pipe that several processes read in turn, so that none may read ahead."""

import os

_LENGTH_BYTES = 8


def send(descriptor: int, message: bytes) -> None:
    rest = memoryview(len(message).to_bytes(_LENGTH_BYTES) + message)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def receive(descriptor: int) -> bytes | None:
    """None at the end of the pipe, also if the sender's death has cut a message short."""
    length = _exactly(descriptor, _LENGTH_BYTES)
    return length and _exactly(descriptor, int.from_bytes(length))


def _exactly(descriptor: int, count: int) -> bytes | None:
    pieces = []
    while count:
        pieces.append(piece := os.read(descriptor, min(count, 1 << 16)))
        if not piece:
            return None
        count -= len(piece)
    return b"".join(pieces)
