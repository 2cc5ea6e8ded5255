"""A source file as text. A BOM and the kind of line end change nothing but offsets."""

import re
from bisect import bisect_left, bisect_right

from perdure.errors import Position, WorkflowCandidateError


class Source:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        try:
            exact = content.decode()
        except UnicodeDecodeError as error:
            raise _not_text(path, content[: error.start].decode()) from None
        if "\0" in exact:
            raise _not_text(path, exact[: exact.index("\0")])

        body = exact.removeprefix("\ufeff")
        self.text = body.replace("\r\n", "\n").replace("\r", "\n")
        self._bom = len(exact) - len(body)
        self._starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        self._returns = [found.start() - count for count, found in enumerate(re.finditer("\r\n", body))]
        self._wide = [] if body.isascii() else [at for at, char in enumerate(self.text) if char > "\uffff"]

    def position(self, index: int) -> Position:
        line = bisect_right(self._starts, index)
        offset = self._bom + index + bisect_left(self._returns, index) + bisect_left(self._wide, index)
        return Position(self.path, offset, line, index - self._starts[line - 1] + 1)

    def index(self, line: int, column: int = 0) -> int:
        """Returns the index in `text` of a line and column, both counted from 0."""
        return self._starts[line] + column if line < len(self._starts) else len(self.text)

    def error(self, code: str, message: str, index: int) -> WorkflowCandidateError:
        return WorkflowCandidateError(code, message, self.position(index))


def _not_text(path: str, before: str) -> WorkflowCandidateError:
    position = Source(path, before.replace("\0", " ").encode()).position(len(before.replace("\r\n", "\n")))
    message = "this is not UTF-8 text; if the file is UTF-16 or in a Windows code page, save it as UTF-8"
    return WorkflowCandidateError("source.encoding", message, position)
