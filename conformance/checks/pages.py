"""What the checks need of a Markdown page. Code, fenced or inline, holds no link and no anchor."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

_MARKDOWN = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Page:
    anchors: list[str]
    """Of each `<a id>`."""
    headings: list[str]
    """As a link names them."""
    links: list[str]
    examples: list[tuple[int, str]]
    """The line and the text of each fenced YAML block."""


def reference(suite: Path) -> list[Path]:
    return sorted((suite.parent / "docs").glob("*.md"))


def manual(suite: Path) -> list[Path]:
    """The project's prose. Its other Markdown files are workflows, and the data of workflows."""
    root = suite.parent
    return sorted({*root.glob("*.md"), *(root / "docs").rglob("*.md"), *suite.rglob("*.md")})


def name_of(path: Path, suite: Path) -> str:
    return path.relative_to(suite.parent).as_posix()


def read(path: Path) -> Page:
    return _parse(path.read_text("utf-8"))


@cache
def _parse(text: str) -> Page:
    blocks = _MARKDOWN.parse(text)
    tokens = [each for block in blocks for each in (block, *(block.children or ()))]
    markup = (each.content for each in tokens if each.type in ("html_inline", "html_block"))
    fences = (each for each in blocks if each.type == "fence" and each.info.split()[:1] == ["yaml"])
    return Page(
        anchors=[anchor for each in markup for anchor in re.findall(r'<a id="([^"]*)"', each)],
        headings=list(_headings(blocks)),
        links=[str(each.attrs[key]) for each in tokens for key in ("href", "src") if key in each.attrs],
        examples=[(each.map[0] + 1, each.content) for each in fences if each.map],
    )


def _headings(blocks: list[Token]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for title in (blocks[n + 1] for n, each in enumerate(blocks) if each.type == "heading_open"):
        words = "".join(each.content for each in title.children or () if each.type in ("text", "code_inline"))
        slug = re.sub(r"[^\w -]", "", words).replace(" ", "-").lower()
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1
