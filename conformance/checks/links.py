"""Each link within the project leads to a file, and to a heading or an anchor if it names one."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from conformance.checks import pages


def faults(suite: Path) -> Iterator[str]:
    for path in pages.manual(suite):
        for link in pages.read(path).links:
            if lacking := _lacking(path, link):
                yield f"{pages.name_of(path, suite)}: the link {link} leads to no {lacking}"


def _lacking(source: Path, link: str) -> str | None:
    parts = urlsplit(link)
    if parts.scheme or parts.netloc:
        return None
    target = source.parent / unquote(parts.path) if parts.path else source
    if not target.exists():
        return "file"
    if parts.fragment and target.suffix == ".md":
        page = pages.read(target)
        if unquote(parts.fragment) not in (*page.headings, *page.anchors):
            return "heading or anchor"
    return None
