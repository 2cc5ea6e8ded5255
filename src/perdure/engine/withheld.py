"""Stand-ins for values that the journal does not hold.

On replay what was withheld of a string is replaced by a stand-in, which may be carried like any text.
Only looking inside it, or sending it to a live step, needs the real value, and that raises `Needed`. So a
resume that never touches a token does not have to fetch one.

The result of a step that an operator said was done, without saying what it gave, gets a stand-in too. That
one has a mark, since it hides no secret and so a mask cannot take its place.
"""

from collections.abc import Iterator

from perdure.definition.canonical_json import Json
from perdure.lazy_regex import lazily

# Lone low surrogates from outside the range that escaped bytes use: no decoded text contains them.
_OPEN, _CLOSE, _NOT_GIVEN = "\udf00", "\udf01", "\udf02"
_STAND_IN = lazily(f"{_OPEN}{_NOT_GIVEN}?([^{_CLOSE}]*){_CLOSE}")
_MARKED_STAND_IN = lazily(f"{_OPEN}{_NOT_GIVEN}([^{_CLOSE}]*){_CLOSE}")

MASK = "***"


class Needed(BaseException):
    """The result of the step at `path` is needed, and was withheld. No program may handle this."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


_is_any_made = False


def is_any_made() -> bool:
    """Whether this process has made a stand-in. Until it has, no value need be searched for one."""
    return _is_any_made


def stand_in(path: str) -> str:
    global _is_any_made
    _is_any_made = True
    return f"{_OPEN}{path}{_CLOSE}"


def not_given(path: str) -> str:
    """The stand-in for a result that nobody has given."""
    return stand_in(_NOT_GIVEN + path)


def is_whole(value: Json) -> bool:
    """Whether the value is one stand-in and nothing else."""
    return _is_any_made and isinstance(value, str) and bool(_STAND_IN.fullmatch(value))


def origin_not_given(value: Json) -> str | None:
    """The path of a step whose result nobody has given and stands somewhere in `value`."""
    texts = (text for text in strings(value) if not text.isascii()) if _is_any_made else ()
    return next((path for text in texts for path in _MARKED_STAND_IN.findall(text)), None)


def origins(value: Json) -> Iterator[str]:
    """The paths of the steps whose withheld results stand somewhere in `value`."""
    return (path for text in strings(value) if not text.isascii() for path in _STAND_IN.findall(text))


def origin(value: Json) -> str | None:
    return next(origins(value), None) if _is_any_made else None


def around(text: str) -> list[str]:
    """The pieces of the text between its stand-ins."""
    return _STAND_IN.split(text)[::2]


def require(value: Json) -> None:
    if _is_any_made and (path := origin(value)) is not None:
        raise Needed(path)


def masked(text: str) -> str:
    return text if text.isascii() else _STAND_IN.sub(MASK, text)


def named(text: str) -> str:
    """The text for a dry run, with each stand-in replaced by the name of its step."""
    return _STAND_IN.sub(r"<from step \1>", text)


def strings(value: Json) -> Iterator[str]:
    """Every string in `value`, keys included."""
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            stack += item
            stack += item.values()
        elif isinstance(item, list | tuple):
            stack += item
