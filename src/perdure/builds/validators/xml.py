"""Checks that XML is well-formed.

Expat fetches nothing unless it is given a handler that does, and stops entity bombs itself.
"""

from collections.abc import Callable
from xml.parsers import expat

from perdure import limits
from perdure.builds.validators.faults import CannotValidate, InvalidContent
from perdure.builds.validators.reading import File, blocks

OnElement = Callable[[str, dict[str, str]], None]


def check(file: File, on_element: OnElement | None = None) -> None:
    names: dict[str, str] = {}
    parser = expat.ParserCreate(intern=names)
    _follow(parser, on_element)
    position = stalled = 0
    try:
        for block in blocks(file):
            parser.Parse(block, False)
            moved = parser.CurrentByteIndex not in (position, -1)
            position, stalled = (parser.CurrentByteIndex, 0) if moved else (position, stalled + len(block))
            if stalled > limits.TOKEN_BYTES:
                raise CannotValidate(f"a tag or comment is longer than {limits.size(limits.TOKEN_BYTES)}")
            if len(names) > limits.MARKUP_NAMES:
                raise CannotValidate(f"it has more than {limits.MARKUP_NAMES:,} different names")
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        if cause == expat.errors.XML_ERROR_NO_ELEMENTS:
            cause = "it ends before a root element does"
        raise InvalidContent(f"{cause}, on line {error.lineno}, column {error.offset + 1}") from None
    except (LookupError, ValueError):
        raise CannotValidate("it declares an encoding that expat cannot read; write it as UTF-8") from None


def _follow(parser: expat.XMLParserType, on_element: OnElement | None) -> None:
    """Expat keeps every open element and every name. It tells of names only by passing them to a handler."""
    depth = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > limits.MARKUP_DEPTH:
            raise CannotValidate(f"it nests more than {limits.MARKUP_DEPTH:,} deep")
        if on_element:
            on_element(name, attributes)

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = start, end
