"""Finds what a script may depend on, from its words alone: files, programs and variables.

No reading of a script can be exact. This one takes too much rather than too little, since a word that names
nothing costs nothing, and one that names the wrong thing costs only a rerun.
"""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Literal

from perdure.lazy_regex import lazily

Use = Literal["reads", "writes", "appends", "tests", "names"]
"""How a path is used. `names` is for any use that says nothing about the direction."""

_NAME = lazily(r"[A-Za-z_]\w*")
_WORD = lazily(r"[\w$@%+./*?~-]+")
_BRACED = lazily(r"\$\{(\w+)\}")
_IN_VARIABLE = lazily(r"(?:\$(\w+)|~)/(.+)")
_LITERAL = lazily(r"""["']([\w @%+./*?~-]{1,200})["'](?=\s*,\s*(?:mode=)?["']([aw])[bt]?["']|)""")
_BEFORE: tuple[tuple[Use, str], ...] = (
    ("appends", r">>|\btee\s+-a"),
    ("writes", r">\|?|\btee|\btouch|\bmkdir(?:\s+-p)?|\s-o|\s--out[\w-]*=?"),
    ("tests", r"(?:\[|\btest)\s+(?:!\s+)?-[efs]"),
    ("reads", r"<|(?:^|[\s;&|({])(?:\.|source|cat)\s"),
)
_USE = lazily("(?:" + "|".join(f"(?P<{use}>{before})" for use, before in _BEFORE) + r")\s*$")
_ENTERED = lazily(r"""(?:\bcd|\bpushd|\bmake\s+-C)\s+["']?([\w$@%+./~-]+)""")
_SEARCHED = lazily(r"""\bPYTHONPATH=["']?([\w$@%+./~:-]+)""")
_ONLY_TEXT = lazily(r"(?m)(?:^|\s)#.*|\b(?:echo|printf)\s[^;&|<>(`\n]*")
_LISTED = lazily(r"""(?:Path|listdir|scandir|walk|copytree|join|readdirSync)\(\s*["']([^"'\n]+)["']""")
_MODES: dict[str, Use] = {"a": "appends", "w": "writes", "": "names"}
_SCRIPTS = ".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".lua", ".awk", ".r", ".mk"


def is_script(path: str) -> bool:
    return path.lower().endswith(_SCRIPTS)


def variables(text: str) -> set[str]:
    """Returns every word that could be a variable's name, since `$MODE` is only one way
    to read a variable.
    """
    return set(_NAME.findall(text))


def shell_words(text: str) -> Iterator[tuple[str, Use]]:
    text = _BRACED.sub(r"$\1", text).replace('"', "").replace("'", "")
    for found in _WORD.finditer(text):
        use = _USE.search(text[max(found.start() - 24, 0) : found.start()])
        yield found[0], next((name for name, _ in _BEFORE if use and use[name]), "names")
        if found[0] == "make":
            yield "Makefile", "reads"


def literals(text: str) -> Iterator[tuple[str, Use]]:
    """Yields the short strings of a program in another language, where `open("x", "w")` is a write."""
    return ((word, _MODES[mode]) for word, mode in _LITERAL.findall(text))


def entered(script: str) -> list[str]:
    """Returns the folders in which the script runs commands."""
    return _ENTERED.findall(_BRACED.sub(r"$\1", script))


def python_path(script: str) -> list[str]:
    return [folder for found in _SEARCHED.findall(_BRACED.sub(r"$\1", script)) for folder in found.split(":")]


def folder_words(text: str, *, is_shell: bool) -> list[str]:
    """Returns the words that may name a folder whose files the script reads. Such a name
    is often a common word too.
    """
    if not is_shell:
        return [*_LISTED.findall(text), *(word for word, _ in literals(text) if "/" in word)]
    for pattern in _ONLY_TEXT, _ENTERED, _SEARCHED:
        text = pattern.sub(" ", text)
    return [word.removeprefix("-I") for word, use in shell_words(text) if use in ("names", "reads")]


def paths(word: str, beside: str, environment: Mapping[str, str]) -> set[str]:
    """Returns the paths that a word may name, from the graph's folder. `beside` is the
    script's own folder.
    """
    found = [word]
    if within := _IN_VARIABLE.fullmatch(word):
        name, rest = within[1] or "HOME", within[2]
        is_known = name != "PWD" and name in environment
        found = [f"{environment[name]}/{rest}"] if is_known else [] if is_pattern(rest) else [rest]
    elif word.startswith("$"):
        found = [value] if (value := environment.get(word[1:], "")).startswith("/") else []
    elif word.startswith("/"):
        found.append(word.lstrip("/"))  # As at the end of "$(dirname "$0")/lib.sh".
    usable = (path for path in found if "$" not in path and _NAME.search(path) and path[0] != "-")
    return {posixpath.normpath(posixpath.join(start, path)) for path in usable for start in ("", beside)}


def is_pattern(word: str) -> bool:
    return "*" in word or "?" in word
