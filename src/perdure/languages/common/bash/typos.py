"""Finds typos in a bash script that bash does not report. Most are left by a web page or an editor."""

import re
from collections.abc import Iterator

from perdure.languages.common import typography
from perdure.languages.common.bash import scanner
from perdure.languages.common.bash.scanner import Syntax
from perdure.lazy_regex import lazily

_MAY_HAVE_ONE = lazily(r"[^\x00-\x7f]|<<|\\[ \t]+\n|\$\?")
_QUOTED = lazily(r""""(?:[^"\\]|\\.)*"|'[^']*'|\\.""", re.DOTALL)
_CURLY_WORD = lazily(rf"(?:^|=)[{typography.OPEN}]")
_DASHED_OPTION = lazily(r"-?[\u2013\u2014\u2212]-?[A-Za-z]")
_ONLY_COMMENTS = lazily(r"(?:\s|#.*\n)*+")
_LINE_END = lazily(r"[ \t]*\n")


def first_in(script: str) -> tuple[int, str] | None:
    """Returns the index of the first typo and a message, or None."""
    try:
        syntax = scanner.read(script) if _MAY_HAVE_ONE.search(script) else Syntax()
    except RecursionError:
        return None
    return min(
        [*_in_words(script, syntax), *_in_heredocs(script, syntax), *_of_status(script, syntax)], default=None
    )


def _in_words(script: str, syntax: Syntax) -> Iterator[tuple[int, str]]:
    for command in syntax.commands:
        # A message that is only printed may well have any character.
        is_message = command.name in ("echo", "printf") and not command.files and not command.in_subshell
        for word in (*command.words, *command.files):
            # The commands of a substitution are checked on their own.
            bare = "" if is_message else _QUOTED.sub("_", word.text).partition("$(")[0]
            if word.text in ("\\ ", "\\\t") and _LINE_END.match(script, word.start + 2):
                yield word.start, "a space follows this \\, so the command ends here; remove the space"
            elif _CURLY_WORD.search(bare):
                yield word.start, typography.CURLY
            elif _DASHED_OPTION.match(bare):
                yield word.start, "this dash is not the - of an option; type a plain one"
            elif character := typography.first_unusual(bare):
                yield (
                    word.start,
                    f"bash takes {character} for part of a word; type a plain space, or quote it",
                )


def _in_heredocs(script: str, syntax: Syntax) -> Iterator[tuple[int, str]]:
    for heredoc in syntax.heredocs:
        if heredoc.body and not heredoc.terminator and heredoc.delimiter:
            line = re.compile(rf"^[^\S\n]*{re.escape(heredoc.delimiter)}[^\S\n]*$", re.MULTILINE)
            if found := line.search(script, heredoc.body.start, heredoc.body.stop):
                message = "the space around this word keeps it from ending its here-document; remove it"
                yield found.start(), message


def _of_status(script: str, syntax: Syntax) -> Iterator[tuple[int, str]]:
    for first in syntax.commands[:1]:
        if _ONLY_COMMENTS.fullmatch(script, 0, first.start):
            for read in (read for read in syntax.reads if read.name == "?" and read.index < first.end):
                yield read.index, "$? is always 0 at the start of a script, which has a shell of its own"
