"""Renders Markdown for a terminal. Text that is not prose, such as JSON, is printed as it is."""

import io
import os
import re

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown

from perdure.lazy_regex import lazily

# rich would drop HTML, and with it List<T> and each printed error, and the text around an image.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["strikethrough", "table"])
    .disable(["reference", "image"])
)
_DATA = lazily(r"""\A\s*(?:[{"]|\[[\s"{\[\d\]])|\n[ \t]+\S""")
_PADDING = lazily(r" +((?:\x1b\[0m)?)$", re.MULTILINE)
_LONGEST = 100_000


def rendered(text: str) -> str:
    if len(text) > _LONGEST:
        return text
    lines, pieces, at = text.split("\n"), [], 0
    for token in _PARSER.parse(text):
        if token.level == 0 and token.map:
            start, end = token.map
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            source = "\n".join(lines[start:end])
            is_data = token.type == "code_block" or (token.type == "paragraph_open" and _DATA.search(source))
            pieces += [*lines[at:start], source if is_data else _block(source)]
            at = end
    return "\n".join([*pieces, *lines[at:]])


def _block(source: str) -> str:
    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    markdown.parsed = _PARSER.parse(source)
    for token in markdown.parsed:
        for child in token.children or ():
            # The lines that a loop has printed must not be joined into one.
            child.type = "hardbreak" if child.type == "softbreak" else child.type
    Console(
        file=(file := io.StringIO()),
        force_terminal=True,
        color_system=None if os.environ.get("NO_COLOR") else "standard",
        width=os.get_terminal_size(1).columns or 80,
    ).print(markdown, justify="left")
    return _PADDING.sub(r"\1", file.getvalue()).strip("\n")
