"""Filters of strings. Lengths and positions count code points."""

from collections.abc import Callable

from perdure.languages.common.equality import CHARACTERS
from perdure.languages.common.types import BOOL, INT, STRING
from perdure.languages.workfile.expressions.filters.shapes import list_of
from perdure.languages.workfile.expressions.meter import Meter
from perdure.languages.workfile.expressions.signatures import Fault, Filter, FilterParameter
from perdure.lazy_regex import lazily

_TEXT = (STRING,)
_PREFIX, _SUFFIX = (FilterParameter("prefix", STRING),), (FilterParameter("suffix", STRING),)
_PADDING = FilterParameter("width", INT), FilterParameter("fill", STRING, is_optional=True)
_LATER_LINE = lazily(r"\n(?=[^\r\n])")


def _split(meter: Meter, text: str, separator: str | None = None) -> list[str]:
    if separator == "":
        raise Fault("fault.argument", "the separator of split cannot be empty")
    meter.spend(2 * text.count(separator) if separator else len(text) // 2)
    return text.split(separator)


def _lines(meter: Meter, text: str) -> list[str]:
    """str.splitlines is not used, because it also breaks at form feeds and Unicode's separators."""
    lines = _split(meter, text.replace("\r\n", "\n"), "\n")
    return lines if lines[-1] else lines[:-1]


def _replace(meter: Meter, text: str, old: str, new: str) -> str:
    if not old:
        raise Fault("fault.argument", "replace cannot look for an empty string")
    meter.make(text.count(old) * len(new) // CHARACTERS)
    return text.replace(old, new)


def _padding(pad: Callable[[str, int, str], str]) -> Callable[..., str]:
    def apply(meter: Meter, text: str, width: int, fill: str = " ") -> str:
        if len(fill) != 1:
            raise Fault("fault.argument", "the fill must be one character")
        meter.make(max(0, width) // CHARACTERS)
        return pad(text, max(0, width), fill)

    return apply


def _truncate(text: str, length: int, ending: str = "...") -> str:
    if length < len(ending):
        raise Fault("fault.argument", "the length for truncate must be at least that of the ending")
    return text if len(text) <= length else text[: length - len(ending)] + ending


def _indent(meter: Meter, text: str, width: int) -> str:
    if width < 0:
        raise Fault("fault.argument", "the width of an indent cannot be negative")
    meter.make((1 + text.count("\n")) * (1 + width // CHARACTERS))
    return _LATER_LINE.sub("\n" + " " * width, text)


FILTERS = (
    Filter("upper", _TEXT, (), STRING, str.upper, "In upper case"),
    Filter("lower", _TEXT, (), STRING, str.lower, "In lower case"),
    Filter("trim", _TEXT, (), STRING, str.strip, "Without whitespace at either end"),
    Filter("starts_with", _TEXT, _PREFIX, BOOL, str.startswith, "Whether it begins so"),
    Filter("ends_with", _TEXT, _SUFFIX, BOOL, str.endswith, "Whether it ends so"),
    Filter("remove_prefix", _TEXT, _PREFIX, STRING, str.removeprefix, "Without that beginning, if it has it"),
    Filter("remove_suffix", _TEXT, _SUFFIX, STRING, str.removesuffix, "Without that ending, if it has it"),
    Filter(
        "split",
        _TEXT,
        (FilterParameter("separator", STRING, is_optional=True),),
        list_of(STRING),
        _split,
        "The parts between separators, or else the words between whitespace",
        is_metered=True,
    ),
    Filter(
        "lines",
        _TEXT,
        (),
        list_of(STRING),
        _lines,
        "The lines, without their LF or CRLF. A final line ending adds no line",
        is_metered=True,
    ),
    Filter(
        "replace",
        _TEXT,
        (FilterParameter("old", STRING), FilterParameter("new", STRING)),
        STRING,
        _replace,
        "With `new` for every `old`, which is plain text",
        is_metered=True,
    ),
    Filter(
        "pad_start",
        _TEXT,
        _PADDING,
        STRING,
        _padding(str.rjust),
        "Filled at the start to `width`, with spaces unless `fill` is given",
        is_metered=True,
    ),
    Filter("pad_end", _TEXT, _PADDING, STRING, _padding(str.ljust), "Filled at the end", is_metered=True),
    Filter(
        "truncate",
        _TEXT,
        (FilterParameter("length", INT), FilterParameter("ending", STRING, is_optional=True)),
        STRING,
        _truncate,
        "Cut to at most `length`, which includes the `ending` (`...`) that marks a cut",
    ),
    Filter(
        "indent",
        _TEXT,
        (FilterParameter("width", INT),),
        STRING,
        _indent,
        "With spaces before each line but the first and the empty ones",
        is_metered=True,
    ),
)
