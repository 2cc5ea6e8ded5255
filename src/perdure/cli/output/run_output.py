"""Prints what a workflow prints."""

import os
import re

from perdure.cli.output.console import console
from perdure.errors import printable
from perdure.journal.output import Piece
from perdure.lazy_regex import lazily

_TRAILING_BLANKS = lazily(r"(?<![ \t])[ \t]++\n")


class Printer:
    """Unless `raw`, tidies the blank space that tags and fences leave behind in the document's own text."""

    def __init__(self, *, raw: bool, compact: bool = False) -> None:
        """Each chunk is tidied by itself. With `compact`, or on a terminal, no two blank lines adjoin."""
        self._raw = raw
        self._after_blank_line = False
        self._renders = not raw and os.isatty(1) and os.environ.get("TERM") != "dumb"
        self._unrendered: list[str] = []
        self._compact = compact or self._renders
        self._newlines = 2

    def print(self, piece: Piece) -> None:
        if isinstance(piece, tuple):
            if piece[1]:
                self.flush()
                console.write(*piece)
                self._newlines = piece[1].endswith(b"\n")
        elif piece and self._renders:
            self._unrendered.append(self._tidied(piece))
        elif piece:
            console.write("stdout", (piece if self._raw else self._tidied(piece)).encode(errors="replace"))

    def flush(self) -> None:
        """On a terminal, text is gathered until something else happens, since a tag may split a paragraph."""
        if not self._unrendered:
            return
        text, self._unrendered = "".join(self._unrendered), []
        if text.strip():
            from perdure.cli.output.markdown import rendered

            text = rendered(printable(text))
        console.write("stdout", text.encode(errors="replace"))

    def _tidied(self, chunk: str) -> str:
        chunk = _TRAILING_BLANKS.sub("\n", chunk)
        if self._after_blank_line and chunk.startswith("\n"):
            chunk = "\n" + chunk.lstrip("\n")
        chunk = re.sub(r"\n{3,}", "\n\n", chunk)
        if self._compact:
            solid = chunk.lstrip("\n")
            chunk = "\n" * min(len(chunk) - len(solid), 2 - self._newlines) + solid
            self._newlines = len(chunk) - len(chunk.rstrip("\n")) + (0 if solid else self._newlines)
        self._after_blank_line = chunk.endswith("\n\n")
        return chunk
