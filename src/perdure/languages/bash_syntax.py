"""Finds the quoting context of each hole in a bash script.

A hole is a NUL, which no source contains. A value that is not a plain word only ever fills one through
a variable, so misjudging the quotes cannot make bash run it. Missing a place that bash evaluates can.

tree-sitter-bash was tried and misreads here-documents: it takes $((…)) there for a command, misses
expansions on indented lines, and ends `<<E` at any line that starts with E.
"""

import re
from typing import Literal

from msgspec import Struct

from perdure.patterns import lazily

HOLE = "\0"

Quoting = Literal["bare", "double", "single", "ansi", "heredoc", "comment"]


class Heredoc(Struct, eq=False):
    delimiter: str
    quoted: bool
    strips_tabs: bool
    word: slice
    body: slice | None = None
    terminator: slice | None = None


class Hole(Struct):
    index: int
    quoting: Quoting
    evaluated_by: str | None = None
    """What would treat the value as code, however it is quoted."""
    heredoc: Heredoc | None = None


class _Word(Struct):
    text: str
    holes: list[Hole]


_ARITHMETIC = "arithmetic"
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_REDIRECTION = re.compile(r"[0-9]*(?:<<<|<<-?|&>>?|>>|[<>]&|>\||<>|[<>](?!\())")
_PARAMETER = re.compile(r"[#!]?(?:\w+|[@*#?$!-])?")
_ASSIGNMENT = lazily(r"\w+(\[.*\])?\+?=", re.DOTALL)
_SUBSCRIPT = lazily(r"\w*\[([^\]]*)\]\+?=")
_PREFIXES = {"if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "command", "builtin"}
_PREFIXES |= {"-p", "--", "coproc"}
_DECLARATIONS = {"declare", "typeset", "local", "readonly", "export"}
_COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}


def holes(script: str) -> list[Hole]:
    lexer = _Lexer(script)
    lexer.commands(None)
    return sorted(lexer.found, key=lambda hole: hole.index)


class _Lexer:
    """Each method consumes one construct, and returns the holes that expand straight into it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.end = len(text)
        self.found: list[Hole] = []
        self._heredocs: list[Heredoc] = []
        self._inside: Heredoc | None = None

    def commands(self, closer: str | None) -> None:
        words: list[_Word] = []
        cases = 0
        while self._skip(_BLANKS) is not None and (char := self._peek()):
            testing = _named(words) == "[["
            if char == closer and not (char == ")" and cases):
                self.at += 1
                break
            if char == "#":
                self._literal("comment", self._find("\n"))
            elif self._take("(("):
                _evaluated(self._arithmetic("(", ")", 2), _ARITHMETIC)
            elif not testing and (operator := self._skip(_REDIRECTION)):
                self._redirection(operator.lstrip("0123456789"), closer)
            elif char in "\n;&|()<>":
                self.at += 1
                if not testing:
                    _judge(words)
                    words = []
                if char == "(":
                    self.commands(")")
                elif char == "\n":
                    self._heredoc_bodies()
            else:
                words.append(self._word(closer))
                if (_named(words), words[-1].text) in (("[[", "]]"), ("function", "{")):
                    _judge(words)
                    words = []
                elif words[-1].text in ("case", "esac") and all(
                    each.text in _PREFIXES for each in words[:-1]
                ):
                    cases = max(cases + (1 if words[-1].text == "case" else -1), 0)
        _judge(words)

    def _word(self, closer: str | None) -> _Word:
        start = self.at
        direct: list[Hole] = []
        while (char := self._peek()) and char not in " \t\n;&|()<>" and char != closer:
            direct += self._piece("bare")
        return _Word(self.text[start : self.at], direct)

    def _piece(self, quoting: Quoting, *, single_quotes: bool = True) -> list[Hole]:
        """One character, escape, quoted string or expansion."""
        if self._take(HOLE):
            self.found.append(Hole(self.at - 1, quoting, heredoc=self._inside))
            return [self.found[-1]]
        if self._take("$(("):
            _evaluated(self._arithmetic("(", ")", 2), _ARITHMETIC)
        elif self._take("$["):
            _evaluated(self._arithmetic("[", "]", 1), _ARITHMETIC)
        elif self._take("$("):
            self.commands(")")
        elif self._take("`"):
            self.commands("`")
        elif self._take("${"):
            return self._expansion(quoted=quoting != "bare" or not single_quotes)
        elif quoting == "bare" and self._take('"'):
            return self._until('"', "double")
        elif quoting == "bare" and single_quotes and self._take("'"):
            return self._literal("single", self._find("'"), closing=1)
        elif quoting == "bare" and single_quotes and self._take("$'"):
            body = re.compile(r"(?:[^'\\]|\\.)*+", re.DOTALL).match(self.text, self.at, self.end)
            return self._literal("ansi", body.end() if body else self.end, closing=1)
        elif not self._take("$$"):
            self.at += 2 if self._peek() == "\\" and self.text[self.at + 1 : self.at + 2] != HOLE else 1
        return []

    def _until(self, closer: str, quoting: Quoting, *, single_quotes: bool = True) -> list[Hole]:
        direct: list[Hole] = []
        while self._peek() and not (closer and self._take(closer)):
            direct += self._piece(quoting, single_quotes=single_quotes)
        return direct

    def _expansion(self, *, quoted: bool) -> list[Hole]:
        self._skip(_PARAMETER)
        if self._peek() == HOLE:
            _evaluated(self._piece("bare"), "a variable's name")
        if self._take("["):
            _evaluated(self._arithmetic("[", "]", 1), "an array subscript")
        if self._skip(re.compile(r":?[-=?+]")):
            return self._until("}", "bare", single_quotes=not quoted)
        is_offset = self._peek() == ":"
        direct = self._until("}", "bare")
        return _evaluated(direct, _ARITHMETIC) if is_offset else direct

    def _arithmetic(self, opener: str, closer: str, depth: int) -> list[Hole]:
        direct: list[Hole] = []
        while depth and (char := self._peek()):
            depth += (char == opener) - (char == closer)
            direct += self._piece("bare")
        return direct

    def _redirection(self, operator: str, closer: str | None) -> None:
        self._skip(_BLANKS)
        start, word = self.at, self._word(closer)
        if operator == ">&":
            _evaluated(word.holes, "the word after >&")
        elif operator in ("<<", "<<-"):
            _evaluated(word.holes, "a here-document's delimiter")
            delimiter = re.sub(r"""\\(.)|['"]""", lambda found: found[1] or "", word.text)
            self._heredocs.append(
                Heredoc(delimiter, delimiter != word.text, operator == "<<-", slice(start, self.at))
            )

    def _heredoc_bodies(self) -> None:
        waiting, self._heredocs = self._heredocs, []
        for heredoc in waiting:
            margin = r"\t*" if heredoc.strips_tabs else ""
            line = re.compile(rf"^{margin}({re.escape(heredoc.delimiter)})(?:\n|\Z)", re.MULTILINE)
            found = line.search(self.text, self.at, self.end)
            stop, after = found.span() if found else (self.end, self.end)
            heredoc.body = slice(self.at, stop)
            heredoc.terminator = slice(*found.span(1)) if found else None
            outer = self.end, self._inside
            self.end, self._inside = stop, heredoc
            self._literal("heredoc", stop) if heredoc.quoted else self._until("", "heredoc")
            self.at, (self.end, self._inside) = stop, outer
            _evaluated(self._literal("heredoc", after), "a here-document's delimiter")

    def _literal(self, quoting: Quoting, stop: int, closing: int = 0) -> list[Hole]:
        matches = re.compile(HOLE).finditer(self.text, self.at, stop)
        direct = [Hole(found.start(), quoting, heredoc=self._inside) for found in matches]
        self.found += direct
        self.at = stop + closing
        return direct

    def _peek(self) -> str:
        return self.text[self.at] if self.at < self.end else ""

    def _take(self, token: str) -> bool:
        if taken := self.text.startswith(token, self.at, self.end):
            self.at += len(token)
        return taken

    def _skip(self, pattern: re.Pattern[str]) -> str | None:
        if self.at > self.end or not (found := pattern.match(self.text, self.at, self.end)):
            return None
        self.at = found.end()
        return found[0]

    def _find(self, token: str) -> int:
        index = self.text.find(token, self.at, self.end)
        return self.end if index < 0 else index


def _command_at(words: list[_Word]) -> int:
    before = (word.text in _PREFIXES or bool(_ASSIGNMENT.match(word.text)) for word in words)
    return next((index for index, skipped in enumerate(before) if not skipped), len(words))


def _named(words: list[_Word]) -> str:
    index = _command_at(words)
    return re.sub(r"""['"\\]""", "", words[index].text) if index < len(words) else ""


def _judge(words: list[_Word]) -> None:
    """Marks the holes of a simple command that bash itself would evaluate."""
    name, arguments = _named(words), words[_command_at(words) + 1 :]
    texts = ["", *(word.text for word in arguments), ""]
    typed = name in _DECLARATIONS and any(re.fullmatch(r"-\w*[inaA]\w*", text) for text in texts)
    for word in words:
        if subscript := _SUBSCRIPT.match(word.text):
            _evaluated(word.holes[: subscript[1].count(HOLE)], "an array subscript")
    for word, before, after in zip(arguments, texts, texts[2:], strict=False):
        if name in ("eval", "let", "trap", "alias", "unset") or typed:
            _evaluated(word.holes, name)
        elif name == "[[" and {before, after} & _COMPARISONS:
            _evaluated(word.holes, _ARITHMETIC)
        elif name in _DECLARATIONS:
            _evaluated(word.holes[: word.text.partition("=")[0].count(HOLE)], "a variable's name")
        elif (name in ("printf", "test", "[", "[[") and before == "-v") or (
            name == "read" and not re.fullmatch(r"-\w*[dipnNtu]", before)
        ):
            _evaluated(word.holes, "a variable's name")


def _evaluated(direct: list[Hole], by: str) -> list[Hole]:
    for hole in direct:
        hole.evaluated_by = hole.evaluated_by or by
    return direct
