"""Guesses which parts of a text are credentials.

Only known shapes count. Entropy alone would take every hash and generated host name for one.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from perdure import limits
from perdure.lazy_regex import lazily

PRIVATE_KEY_START = "-----BEGIN "
LONGEST_WORD = 16 * limits.KIB


class SecretMatch(Struct, frozen=True):
    """The place of a secret in a text. It is a guess if only its shape says that it is one."""

    start: int
    end: int
    kind: str
    is_guess: bool = True


class _Rule(Struct, frozen=True):
    kind: str
    cues: tuple[str, ...]
    """Any match has one of these in its lower-cased text. Looking for them is far faster than matching."""
    pattern: str
    """The first group is the credential. If the match begins with it, it must begin a word."""
    loose: bool = False
    """The pattern only says where a credential would stand, so the value must look like one too."""
    outline: str | None = None
    """A quicker pattern that picks, from the lower-cased text, the lines on which `pattern` may match."""


# A word also begins after an escape, as in a URL or a JSON string, and after a terminal's colour code.
_WORD_START = lazily(
    r"(?<![A-Za-z0-9_-])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=\[m)"
)
_FIELD = (
    r"(?:api[-_ ]?key|(?:access|refresh|session|auth)[-_ ]?token|client[-_ ]?secret"
    r"|(?:secret(?:[-_ ]?access)?|private)[-_ ]?key|authorization|passw(?:or)?d)"
)
_VALUE = r"([A-Za-z0-9_+/=.~!@#%^&*-]++)(?![$({<\[])"

_RULES = (
    _Rule(
        "a private key",
        ("private key",),
        PRIVATE_KEY_START + r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])*+(?:[\w-]+: .*\s+){0,4}"
        r"([A-Za-z0-9+/]{40}(?:(?:\s|\\[rn])*+[A-Za-z0-9+/=]++)*+)",
    ),
    _Rule(
        "a GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_[A-Za-z0-9_]{40,})",
    ),
    _Rule("a GitLab token", ("glpat-",), r"(glpat-[A-Za-z0-9_-]{20,})"),
    _Rule("an AWS access key", ("akia", "asia"), r"((?:AKIA|ASIA)[A-Z0-9]{16})(?![A-Za-z0-9])"),
    _Rule("a Slack token", ("xox", "xapp-"), r"((?:xox[abpors]|xapp)-[0-9]+-[A-Za-z0-9-]{10,})"),
    _Rule("a Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    _Rule("an npm token", ("npm_",), r"(npm_[A-Za-z0-9]{36,})"),
    _Rule("a PyPI token", ("pypi-age",), r"(pypi-AgE[A-Za-z0-9_-]{40,})"),
    _Rule("a SendGrid key", ("sg.",), r"(SG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43})"),
    _Rule("a Stripe key", ("k_live_",), r"([sr]k_live_[A-Za-z0-9]{20,})"),
    _Rule("a Shopify token", ("shp",), r"(shp(?:at|ca|pa|ss)_[A-Za-z0-9]{32,})"),
    _Rule("an API key", ("sk-",), r"(sk-[A-Za-z0-9_-]{20,})"),
    _Rule("a password in a URL", ("://",), r"://[^\s:/@'\"]{0,256}+:([^\s/@'\"]{4,256}+)@[\w\[]"),
    _Rule("a bearer token", ("bearer ",), r"(?i:bearer) ++" + _VALUE, loose=True),
    _Rule(
        "a password or key",
        ("key", "token", "secret", "authorization", "passw"),
        rf"""(?i:{_FIELD})\\?["']?[ \t]*+[:=][ \t]*+\\?["']?(?:Basic |token )?{_VALUE}""",
        loose=True,
        outline=r"""[:=][ \t]*+\\?["']?(?:basic |token )?[^\s"'(),;]{16}""",
    ),
)
_PLACEHOLDER = (
    r"(?i)^[$<{%*]|\$\{|your[-_]|[-_]here$|example|placeholder|change[-_]?me|redacted|dummy|x{6}"
    r"|^(?:my|the)?(?:pass(?:wd|word)?|secret|token|test|user|admin|root|postgres|guest)$"
)
# A path, or a name in code such as settings.database_password or DATABASE_PASSWORD.
_NAME = r"(?:\.{0,2}|~)(?:/[a-z0-9_.-]+)+|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[A-Z]+(?:_[A-Z]+)+"
_USER_NAME = (
    r"""(?i:user(?:[-_]?name)?|login|access[-_]?key[-_]?id)\\*["']?[ \t]*[:=][ \t]*\\*["']?([\w.@+-]{8,})"""
)

_CUES = tuple(cue for rule in _RULES for cue in rule.cues)
_SHORTEST = len("://:word@h")


def lone_word(data: bytes) -> str | None:
    """Returns `data` as text if it is one word and nothing else, as a token or a password would be."""
    found = re.fullmatch(r"\s*([!-~]{8,})\s*", data.decode("latin-1")) if len(data) <= LONGEST_WORD else None
    return found[1] if found else None


def user_names(text: str) -> list[str]:
    """Finds the user names that are long enough to have been generated, as by a vault."""
    return re.findall(_USER_NAME, text)


def may_be_in(text: str) -> bool:
    """Makes a quick test. If it is false, `find` would find nothing."""
    lower_cased = text.lower()
    for cue in _CUES:  # This runs several times a step, and `any` takes twice as long.
        if cue in lower_cased:
            return len(text) >= _SHORTEST
    return False


def find(text: str) -> Iterator[SecretMatch]:
    lower_cased = text.lower()
    for rule in _RULES:
        if not any(map(lower_cased.__contains__, rule.cues)):
            continue
        pattern = re.compile(rule.pattern)
        for start, end in _lines_with(rule.outline, text, lower_cased) if rule.outline else [(0, len(text))]:
            for match in pattern.finditer(text, start, end):
                is_inside_word = match.start(1) == match.start() and not _WORD_START.match(
                    text, match.start()
                )
                if not is_inside_word and _is_credential(match[1], rule):
                    yield SecretMatch(*match.span(1), rule.kind)


def _lines_with(outline: str, text: str, lower_cased: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each line in which `outline` matches the lower-cased text."""
    if len(lower_cased) != len(text):  # A few letters have a longer lower case.
        yield 0, len(text)
        return
    pattern, end = re.compile(outline), 0
    while found := pattern.search(lower_cased, end):
        start = max(text.rfind("\n", end, found.start()), end)
        end = text.find("\n", found.end()) + 1 or len(text)
        yield start, end


def _is_credential(value: str, rule: _Rule) -> bool:
    """Rules out placeholders and, for a loose rule, values that are too regular or are names in code."""
    if len(value) < 256 and re.search(_PLACEHOLDER, value):
        return False
    if not rule.loose:
        return True
    classes = sum(bool(re.search(characters, value)) for characters in ("[a-z]", "[A-Z0-9]", "[^A-Za-z]"))
    return len(value) >= 16 and len(set(value)) >= 8 and classes >= 2 and not re.fullmatch(_NAME, value)
