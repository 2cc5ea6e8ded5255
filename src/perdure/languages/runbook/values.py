"""What a built-in's props must be. A run asks when it has a value, and `validate` where that is literal."""

import posixpath
import re
from collections.abc import Callable

from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.lazy_regex import lazily

_URL = lazily(r"\s*https?://[^\s/?#]", re.IGNORECASE)
_HEADER_NAME = lazily(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


def fault(element: str, key: str, value: Json) -> str | None:
    rule = _RULES.get((element, key))
    return f"{key} {found}" if rule and (found := rule(value)) else None


def _path(path: Json) -> str | None:
    is_text = (
        isinstance(path, str)
        and path
        and "\0" not in path
        and canonical_json.is_unicode(withheld.masked(path))
    )
    return None if is_text else "must be text that is not empty"


def _contained(path: Json) -> str | None:
    if not _path(path) and posixpath.normpath(path).split("/")[0] in ("", ".."):
        return f"{path} must be relative, and stay inside the directory"
    return _path(path)


def _patterns(patterns: Json) -> str | None:
    if not isinstance(patterns, list) or not all(isinstance(each, str) for each in patterns):
        return 'must be an array of patterns, such as {["**/*.md"]}'
    bad = (each for each in patterns if _path(each) or each.startswith("/") or ".." in each.split("/"))
    return next(
        (f"has the pattern {each!r}, which must be relative, not empty, and without .." for each in bad), None
    )


def _positive(value: Json) -> str | None:
    is_positive = type(value) in (int, float) and value >= 1 and value == int(value)
    return None if is_positive else "must be a positive integer in braces, such as {3}"


def _factor(value: Json) -> str | None:
    is_number = type(value) in (int, float) or (
        isinstance(value, str) and re.fullmatch(r"\d{1,9}(\.\d+)?", value)
    )
    return None if is_number and float(value) >= 1 else "must be a number of at least 1, such as {2}"


def _headers(headers: Json) -> str | None:
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        return "must be an object whose values are text"
    if len({name.lower() for name in headers}) < len(headers):
        return "has two names that differ only in case"
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\r\n\0]", value.strip()):
            return f"has in {name!r} a character that a header cannot"
    return None


def _selector(selector: Json) -> str | None:
    from perdure.languages.runbook.css_select import select

    try:
        select(str(selector), "")
    except ValueError as error:
        return f"is not a usable selector: {error}"
    return None


def _unless(holds: Callable[[Json], object], message: str) -> Callable[[Json], str | None]:
    return lambda value: None if holds(value) else message


_RULES: dict[tuple[str, str], Callable[[Json], str | None]] = {
    **dict.fromkeys(
        [("Action", "idempotent"), ("Action", "refresh")],
        _unless(lambda value: isinstance(value, bool), "stands alone, or is {true} or {false}"),
    ),
    **dict.fromkeys(
        [("Action", "with"), ("Call", "with")],
        _unless(lambda value: isinstance(value, dict), 'must be an object, as in {{path: "a.txt"}}'),
    ),
    ("AssertMatch", "expected"): lambda _: "must be a regex in braces, such as {/text/}",
    ("AssertNotMatch", "expected"): lambda _: "must be a regex in braces, such as {/text/}",
    ("Answer", "template"): _unless(
        lambda text: not re.search(r"\{\?\w+\}\{\??\w|\w\}\{\?", text), "has a {?x} that touches another hole"
    ),
    ("Answers", "delegate"): _unless(lambda value: isinstance(value, bool), "is {true} or {false}"),
    ("CodeBlock", "language"): _unless(
        lambda text: not re.search(r"[`\s]", str(text)), "is one word, without backticks"
    ),
    ("Dir", "path"): _path,
    ("Each", "in"): _unless(lambda value: isinstance(value, list), "must be an array"),
    ("Execution", "host"): _unless(
        lambda value: value == "run", 'can only be "run"; others are not supported'
    ),
    ("Execution", "props"): _unless(lambda value: isinstance(value, dict), "must be an object"),
    ("Fetch", "headers"): _headers,
    ("Fetch", "method"): _unless(lambda value: value in ("GET", "HEAD"), "is GET or HEAD"),
    ("Fetch", "save_to"): lambda path: None if path is None else _contained(path),
    ("Fetch", "url"): _unless(
        lambda value: _URL.match(str(value)), "must be absolute, and start with http:// or https://"
    ),
    ("File", "path"): _contained,
    ("File.Delete", "path"): _contained,
    ("Glob", "exclude"): _patterns,
    ("Glob", "include"): lambda value: _patterns(value) or (None if value else "needs at least one pattern"),
    ("Let", "select"): _selector,
    ("Loop", "max"): _positive,
    ("Retry", "attempts"): _positive,
    ("Retry", "backoff"): _factor,
}
