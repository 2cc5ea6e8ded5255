"""Reads a bash script: its simple commands, the variables that it reads, and the context of each hole.

A hole is a NUL, which no source contains. A value that is not a plain word only ever fills one through
a variable, so misjudging the quotes cannot make bash run it. Missing a place that bash evaluates can.

tree-sitter-bash was tried and misreads here-documents: it takes $((…)) there for a command, misses
expansions on indented lines, and ends `<<E` at any line that starts with E.
"""

import re
from typing import Literal

from msgspec import Struct

from perdure.lazy_regex import lazily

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
    command: "SimpleCommand | None" = None
    """The command in whose words it stands."""


class Word(Struct):
    text: str
    holes: list[Hole]
    start: int

    @property
    def unquoted(self) -> str:
        return re.sub(r"""['"\\]""", "", self.text)


class SimpleCommand(Struct, eq=False):
    words: list[Word]
    """They include the keywords and assignments before its name, but not its redirections."""
    files: list[Word]
    """The files that it is redirected to or from."""
    start: int
    end: int
    in_subshell: bool
    in_function: bool
    name: str
    """It is empty if the command only assigns variables."""
    assignments: list[Word]
    arguments: list[Word]


class Variable(Struct, frozen=True):
    name: str
    index: int
    has_default: bool = False


class Syntax(Struct):
    """Everything that the scanner finds in a script."""

    holes: list[Hole] = []
    commands: list[SimpleCommand] = []
    """In the order in which they end, so a substitution comes before the command that it is in."""
    reads: list[Variable] = []
    assigned: list[Variable] = []
    """The variables that are set by arithmetic, or by an expansion such as ${name:=default}."""
    functions: list[Word] = []
    heredocs: list[Heredoc] = []
    has_background_job: bool = False
    awaits_command: bool = False
    """Whether it ends in &&, || or a pipe."""


_ARITHMETIC = "arithmetic"
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_REDIRECTION = re.compile(r"[0-9]*(?:<<<|<<-?|&>>?|>>|[<>]&|>\||<>|[<>](?!\())")
_PARAMETER = re.compile(r"[#!]?(?:\w+|[@*#?$!-])?")
_ASSIGNMENT = lazily(r"\w+(\[.*\])?\+?=", re.DOTALL)
_SUBSCRIPT = lazily(r"\w*\[([^\]]*)\]\+?=")
_PREFIXES = {"if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "command", "builtin"}
_PREFIXES |= {"-p", "--", "coproc"}
_DECLARATIONS = {"declare", "typeset", "local", "readonly", "export"}
_PLAIN_RUN = re.compile(r"[\w./:,=+@%-]+")
_READ = re.compile(r"\$(?:\{[#!]?(?=\w))?([A-Za-z_]\w*|[?!])")
_DEFAULT = re.compile(r"(?:\[[^\]]*\])?:?([-=+])")
_IN_ARITHMETIC = lazily(r"(?<![\w$#{])([A-Za-z_]\w*)(\s*=(?!=))?")
_EMPTY_PARENTHESES = re.compile(r"\([ \t]*\)")
COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}


def read(script: str) -> Syntax:
    """Raises RecursionError for a script that nests too deeply."""
    lexer = _Lexer(script)
    lexer.commands(None)
    lexer.syntax.holes.sort(key=lambda hole: hole.index)
    return lexer.syntax


def holes(script: str) -> list[Hole]:
    return read(script).holes


class _Lexer:
    """Each method consumes one construct, and returns the holes that expand straight into it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.end = len(text)
        self.syntax = Syntax()
        self._groups: list[bool] = []
        """For each open brace, whether it began a function's body."""
        self._awaits_body = False
        self._heredocs: list[Heredoc] = []
        self._inside: Heredoc | None = None

    def commands(self, closer: str | None) -> None:
        words: list[Word] = []
        files: list[Word] = []
        cases, in_pattern = 0, False

        def end_command() -> None:
            nonlocal words, files
            if any(word.holes for word in words):
                _mark_evaluated_holes(words)
            if (words or files) and not in_pattern:
                self._record(words, files, in_subshell=closer is not None)
            words, files = [], []

        name = ""
        while self._skip(_BLANKS) is not None and (char := self._peek()):
            name = name if words else ""
            testing = name == "[["
            self.syntax.awaits_command &= char in "#\n"
            if char == closer and not (char == ")" and cases):
                self.at += 1
                break
            if char == "#":
                self._literal("comment", self._find("\n"))
            elif self._take("(("):
                _evaluated(self._arithmetic("(", ")", 2), _ARITHMETIC)
            elif not testing and (operator := self._skip(_REDIRECTION)):
                files += self._redirection(operator.lstrip("0123456789"), closer)
            elif char == "(" and _is_function_name(words) and self._skip(_EMPTY_PARENTHESES):
                self._define(words[-1])
                words = []
            elif char in "\n;&|()<>":
                self.at += 1
                if char in "&|" and (self._take(char) or (char == "|" and self._take("&"))):
                    char *= 2
                self.syntax.has_background_job |= char == "&"
                self.syntax.awaits_command |= char in ("&&", "||", "|")
                if not testing:
                    opens_case = name == "case" and char != ")"
                    end_command()
                    ends_clause = char == ";" and self._peek() in (";", "&")
                    in_pattern = bool(cases) and char != ")" and (in_pattern or opens_case or ends_clause)
                if char == "(":
                    self.commands(")")
                elif char == "\n":
                    self._heredoc_bodies()
            else:
                words.append(self._word(closer))
                name, text = name or _command_name(words), words[-1].text
                if (name, text) == ("[[", "]]"):
                    end_command()
                elif name == "function" and len(words) > 2 and text == "{":
                    _mark_evaluated_holes(words)
                    self._define(words[-2])
                    self._group(text)
                    words = []
                elif text in ("case", "esac", "{", "}") and all(
                    word.text in _PREFIXES for word in words[:-1]
                ):
                    self._group(text)
                    cases = max(cases + (text == "case") - (text == "esac"), 0)
                    in_pattern &= text != "esac"
        end_command()

    def _record(self, words: list[Word], files: list[Word], *, in_subshell: bool) -> None:
        if len(words) == 2 and words[0].text == "function":
            self._define(words[1])
            return
        start = min(group[0].start for group in (words, files) if group)
        at = _command_at(words)
        assignments = [word for word in words[:at] if word.text not in _PREFIXES]
        place = start, self.at, in_subshell, any(self._groups)
        command = SimpleCommand(words, files, *place, _command_name(words), assignments, words[at + 1 :])
        self.syntax.commands.append(command)
        for hole in (hole for word in (*words, *files) for hole in word.holes):
            hole.command = command

    def _define(self, name: Word) -> None:
        self.syntax.functions.append(name)
        self._awaits_body = True

    def _group(self, word: str) -> None:
        if word == "{":
            self._groups.append(self._awaits_body)
            self._awaits_body = False
        elif word == "}" and self._groups:
            self._groups.pop()

    def _word(self, closer: str | None) -> Word:
        start = self.at
        direct: list[Hole] = []
        while (char := self._peek()) and char not in " \t\n;&|()<>" and char != closer:
            direct += self._piece("bare")
        return Word(self.text[start : self.at], direct, start)

    def _note_read(self) -> None:
        if found := _READ.match(self.text, self.at, self.end):
            default = _DEFAULT.match(self.text, found.end(), self.end) if "{" in found[0] else None
            self.syntax.reads.append(variable := Variable(found[1], self.at, bool(default)))
            if default and default[1] == "=":
                self.syntax.assigned.append(variable)

    def _piece(self, quoting: Quoting, *, single_quotes: bool = True) -> list[Hole]:
        """Consumes one escape, quoted string, expansion, or run of other characters."""
        if self._skip(_PLAIN_RUN):
            return []
        self._note_read()
        if self._take(HOLE):
            self.syntax.holes.append(Hole(self.at - 1, quoting, heredoc=self._inside))
            return [self.syntax.holes[-1]]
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
        start, is_subscript = self.at, not self.text.endswith(("((", "$["), 0, self.at)
        while depth and (char := self._peek()):
            depth += (char == opener) - (char == closer)
            direct += self._piece("bare")
        # A subscript may be an associative array's key, and a substitution has words of its own.
        if not is_subscript and self.text.find("$(", start, self.at) < 0:
            for found in _IN_ARITHMETIC.finditer(self.text, start, self.at):
                variables = self.syntax.assigned if found[2] else self.syntax.reads
                variables.append(Variable(found[1], found.start()))
        return direct

    def _redirection(self, operator: str, closer: str | None) -> list[Word]:
        """Returns the file that it names, if it names one."""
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
        return [] if operator.startswith("<<") or operator.endswith("&") else [word]

    def _heredoc_bodies(self) -> None:
        waiting, self._heredocs = self._heredocs, []
        self.syntax.heredocs += waiting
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
        self.syntax.holes += direct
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


def _command_at(words: list[Word]) -> int:
    before = (word.text in _PREFIXES or bool(_ASSIGNMENT.match(word.text)) for word in words)
    return next((index for index, skipped in enumerate(before) if not skipped), len(words))


def _command_name(words: list[Word]) -> str:
    index = _command_at(words)
    return words[index].unquoted if index < len(words) else ""


def _is_function_name(words: list[Word]) -> bool:
    """Whether a () after these words defines a function, rather than being the empty array of `name=()`."""
    if not words or any(word.text not in (*_PREFIXES, "function") for word in words[:-1]):
        return False
    return not words[-1].holes and not words[-1].text.endswith(("=", "[["))


def _mark_evaluated_holes(words: list[Word]) -> None:
    """Marks the holes of a simple command that bash itself would evaluate."""
    name, arguments = _command_name(words), words[_command_at(words) + 1 :]
    texts = ["", *(word.text for word in arguments), ""]
    typed = name in _DECLARATIONS and any(re.fullmatch(r"-\w*[inaA]\w*", text) for text in texts)
    for word in words:
        if subscript := _SUBSCRIPT.match(word.text):
            _evaluated(word.holes[: subscript[1].count(HOLE)], "an array subscript")
    for word, before, after in zip(arguments, texts, texts[2:], strict=False):
        if name in ("eval", "let", "trap", "alias", "unset") or typed:
            _evaluated(word.holes, name)
        elif name == "[[" and {before, after} & COMPARISONS:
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
