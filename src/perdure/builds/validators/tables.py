"""Validates CSV and TSV.

The csv module is not used: it holds each field whole, under a limit that is set for the whole process.
"""

import re
from collections.abc import Iterator
from typing import IO

from perdure.builds.validators import text
from perdure.builds.validators.faults import InvalidContent
from perdure.builds.validators.reading import BLOCK, File

_END = "\r"
"""Marks the end of a block. Reading has turned every real one into a line feed."""


def check_csv(file: File) -> None:
    _check(file, ",")


def check_tsv(file: File) -> None:
    _check(file, "\t")


def _check(file: File, delimiter: str) -> None:
    first, row, earlier, begun = 0, 0, 0, False
    with text.opened(file, None) as stream:
        for block in _unquoted(stream, delimiter):
            if block is None:
                raise InvalidContent(f"a quote that opens in row {row + 1} is never closed")
            *lines, rest = block.split("\n")
            for line in lines:
                if line or begun:
                    row, fields = row + 1, earlier + line.count(delimiter) + 1
                    if fields != (first := first or fields):
                        raise InvalidContent(
                            f"the number of fields is {fields} in row {row}, but {first} in row 1"
                        )
                    earlier, begun = 0, False
            earlier, begun = earlier + rest.count(delimiter), begun or bool(rest)
    if not row:
        raise InvalidContent("it is empty")


def _unquoted(stream: IO[str], delimiter: str) -> Iterator[str | None]:
    """The text with a letter for each quoted field and a last line end. None ends it if a quote is open."""
    quoted = re.compile(rf'"(?<![^{delimiter}\n]")(?:[^"]++|"")*+"?')
    state = quotes = ""
    while True:
        block = stream.read(BLOCK)
        data = state + quotes + (block or "\n")
        # What quotes at the end of a block mean depends on what follows, and on whether they are odd.
        count = len(data) - max(len(data.rstrip('"')), len(state))
        quotes = '"' * min(count, 2 + count % 2)
        plain = quoted.sub("q", data[: len(data) - count] + _END)
        yield plain.removesuffix(_END)
        # A stand-in for the field that the block ends in.
        state = '"' if not plain.endswith(_END) else "" if plain[-2:-1] in ("", "\n", delimiter) else "q"
        if not block:
            break
    if state:
        yield None
