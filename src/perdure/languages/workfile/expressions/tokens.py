"""The words of an expression, read one at a time, since only the parser knows where the expression ends."""

import re
from typing import Literal, NamedTuple

from perdure.definition.canonical_json import is_unicode
from perdure.lazy_regex import lazily

_TOKEN = lazily(
    r"""\s*(?:
        (?P<name>[A-Za-z_]\w*)
      | (?P<number>\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)
      | (?P<string>'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")
      | (?P<sign>[=!]==|[=!<>]=|<>|&&|\|\||\*\*|\?[?.]|//|%}|.)
      | (?P<end>\Z)
    )""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
# What follows `my` in my-step and `step` in step-1.out, but not `n` in n-1.
_HYPHENATED = lazily(r"-(?:[A-Za-z_]|\d+(?=\.[A-Za-z_]))[\w-]*", re.ASCII)
_ESCAPE = lazily(r"(?:\\u[0-9a-fA-F]{4})+|\\.", re.DOTALL)
_ESCAPED = dict(zip("\\'\"/bfnrt", "\\'\"/\b\f\n\r\t", strict=True))


class ExpressionSyntaxError(ValueError):
    def __init__(self, message: str, at: int) -> None:
        super().__init__(message)
        self.message = message
        self.at = at


class Token(NamedTuple):
    kind: Literal["name", "number", "string", "sign", "end"]
    text: str
    """The token as it is written. A string keeps its quotes, so it never equals a keyword or a sign."""
    at: int

    @property
    def end(self) -> int:
        return self.at + len(self.text)


def token_at(source: str, offset: int) -> Token:
    found = _TOKEN.match(source, offset)
    assert found and found.lastgroup
    token = Token(found.lastgroup, found[found.lastgroup], found.start(found.lastgroup))  # type: ignore[arg-type]
    if token.text in ("'", '"'):
        raise ExpressionSyntaxError(f"this string has no closing {token.text}", token.at)
    if token.kind == "name" and (rest := _HYPHENATED.match(source, token.end)):
        name = token.text + rest[0]
        advice = f"write ['{name}']" if source.endswith(".", 0, token.at) else "use _ in a step's id"
        raise ExpressionSyntaxError(
            f"{name} is not a name: {advice}, or put spaces around - to subtract", token.at
        )
    if token.kind == "number" and source[token.end : token.end + 1].isalpha():
        raise ExpressionSyntaxError("a number ends in a digit; a duration is quoted, as in '30s'", token.at)
    return token


def string_of(token: Token) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        at = token.at + 1 + escape.start()
        if len(escape[0]) > 2:
            text = bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "surrogatepass")
            if not is_unicode(text):
                raise ExpressionSyntaxError("this escape is half of a surrogate pair", at)
            return text
        if escape[0][1] not in _ESCAPED:
            raise ExpressionSyntaxError(f"{escape[0]} is not an escape; a backslash is written \\\\", at)
        return _ESCAPED[escape[0][1]]

    return _ESCAPE.sub(unescaped, token.text[1:-1])
