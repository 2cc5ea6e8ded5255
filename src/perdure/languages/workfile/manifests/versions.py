"""Semantic versions, and constraints on them in npm's notation."""

import operator
import re
from typing import Any

from msgspec import Struct

from perdure.lazy_regex import lazily

_NUMBER = r"0|[1-9][0-9]{0,17}"
_LABEL = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SUFFIX = rf"(?:-({_LABEL}(?:\.{_LABEL})*))?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
_VERSION = lazily(rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER}){_SUFFIX}")
_PARTIAL = lazily(rf"(?:{_NUMBER})(?:\.(?:{_NUMBER}))?(?:\.[x*]){{0,2}}|[x*]")
_TERM = lazily(r"(\^|~|>=|<=|>|<|=|)(.+)")
_TESTS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_LONGEST = 256


class Version(Struct, frozen=True, order=True):
    """The fields are in order of precedence. A build's label has no part in that."""

    numbers: tuple[int, ...]
    is_release: bool = True
    labels: tuple[tuple[bool, Any], ...] = ()
    """Each is a number, or True and a word."""

    def __str__(self) -> str:
        labels = ".".join(str(label) for _, label in self.labels)
        return ".".join(map(str, self.numbers)) + (f"-{labels}" if labels else "")


Bounds = tuple[tuple[str, Version], ...]


class Constraint(Struct, frozen=True):
    text: str
    alternatives: tuple[Bounds, ...]

    def allows(self, version: Version) -> bool:
        """A pre-release is allowed only if the constraint names a pre-release of the same version."""
        return any(
            all(_TESTS[sign](version, bound) for sign, bound in bounds)
            and (version.is_release or any(b.labels and b.numbers == version.numbers for _, b in bounds))
            for bounds in self.alternatives
        )

    @property
    def is_contradictory(self) -> bool:
        return not any(map(_leaves_room, self.alternatives))


def version(text: str) -> Version | None:
    if len(text) > _LONGEST or not (found := _VERSION.fullmatch(text)):
        return None
    words = found[4].split(".") if found[4] else []
    labels = tuple((False, int(word)) if word.isdigit() else (True, word) for word in words)
    return Version((int(found[1]), int(found[2]), int(found[3])), not labels, labels)


def loose(text: str) -> Version | None:
    """Also accepts 1 and 1.2, which plug-ins use."""
    return version(text) or version(f"{text}.0") or version(f"{text}.0.0")


def constraint(text: str) -> Constraint | None:
    alternatives = []
    for alternative in text.split("||") if len(text) <= _LONGEST else [""]:
        terms = re.sub(r"(?<=[<>=^~])\s+", "", alternative).replace(",", " ").split()
        read = [bounds for term in terms if (bounds := _bounds(term)) is not None]
        if not terms or len(read) < len(terms):
            return None
        alternatives.append(tuple(bound for bounds in read for bound in bounds))
    return Constraint(text, tuple(alternatives))


def _bounds(term: str) -> Bounds | None:
    found = _TERM.fullmatch(term)
    sign, rest = found.groups() if found else ("", "")
    if low := version(rest):
        given = low.numbers
    elif _PARTIAL.fullmatch(rest) and rest.count(".") < 3:
        given = tuple(int(part) for part in rest.split(".") if part.isdigit())
        low = Version((*given, 0, 0, 0)[:3])
    else:
        return None
    if not given:
        return None if sign in ("<", ">") else ()
    if sign in ("^", "~"):
        leading = next((n + 1 for n, number in enumerate(given) if number), len(given))
        return (">=", low), ("<", _after(given[: leading if sign == "^" else 2]))
    if len(given) == 3 or sign in (">=", "<"):
        return ((sign, low),) if sign in _TESTS else ((">=", low), ("<=", low))
    above, below = (">=", _after(given)), ("<", _after(given))
    return {">": (above,), "<=": (below,)}.get(sign, ((">=", low), below))


def _after(prefix: tuple[int, ...]) -> Version:
    """Returns the least version beyond all that begin with the prefix."""
    return Version((*prefix[:-1], prefix[-1] + 1, 0, 0)[:3], is_release=False)


def _leaves_room(bounds: Bounds) -> bool:
    return all(
        low < high or (low == high and (lower, upper) == (">=", "<="))
        for lower, low in bounds
        for upper, high in bounds
        if lower[0] == ">" and upper[0] == "<"
    )
