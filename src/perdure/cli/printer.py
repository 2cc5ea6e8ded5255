"""Prints what a workflow prints."""

import re

from perdure.cli.console import console
from perdure.evidence.transcript import Piece

_TRAILING_BLANKS = re.compile(r"(?<![ \t])[ \t]++\n")


class Printer:
    """Unless `raw`, tidies the blank space that tags and fences leave behind in the document's own text."""

    def __init__(self, *, raw: bool) -> None:
        self._raw = raw
        self._after_blank_line = False

    def print(self, piece: Piece) -> None:
        if isinstance(piece, tuple):
            console.write(*piece)
        elif piece:
            console.write("stdout", (piece if self._raw else self._tidied(piece)).encode(errors="replace"))

    def _tidied(self, chunk: str) -> str:
        chunk = _TRAILING_BLANKS.sub("\n", chunk)
        if self._after_blank_line and chunk.startswith("\n"):
            chunk = "\n" + chunk.lstrip("\n")
        chunk = re.sub(r"\n{3,}", "\n\n", chunk)
        self._after_blank_line = chunk.endswith("\n\n")
        return chunk
