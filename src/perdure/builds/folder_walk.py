"""Lists the files under a graph's folder, but for those that an ignore file or a build itself leaves out."""

import contextlib
import functools
import os
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Any

from perdure.builds.digests import NEVER_SOURCES
from perdure.languages.graph.build_section import MANIFEST

IGNORE_FILE = ".perdureignore"

_IGNORE_FILES = ".gitignore", IGNORE_FILE
# A folder with one of these is an output directory, a cache or a virtual environment.
_MARKERS = frozenset([MANIFEST, "CACHEDIR.TAG", "pyvenv.cfg"])

Rule = Callable[[str], bool | None]
"""Says of a path from the graph's folder whether one ignore file excludes it, or None if it is silent."""


class FolderWalk:
    def __init__(self, folder: Path, written: Container[str], declared: Container[str]) -> None:
        """`written` has real paths, and `declared` has paths from the folder. Both are left out."""
        self._folder = os.path.realpath(folder)
        self._written = written
        self._declared = declared

    def files(self) -> Iterator[tuple[str, os.stat_result]]:
        """Links are followed, and what cannot be read is passed over."""
        pending = [("", self._folder, self._outer_rules)]
        linked = {self._folder}
        while pending:
            prefix, real, rules = pending.pop()
            entries = _entries(real)
            if prefix and not _MARKERS.isdisjoint(entries):
                continue
            rules = (*rules, *(_rule(f"{real}/{n}", "", prefix) for n in _IGNORE_FILES if n in entries))
            for name, entry in entries.items():
                if (path := prefix + name) in self._declared or name in NEVER_SOURCES:
                    continue
                try:
                    place = os.path.realpath(entry) if entry.is_symlink() else entry.path
                    if place in self._written or name.startswith(".perdure-"):
                        continue
                    if entry.is_dir():
                        if place not in linked and not _excludes(rules, f"{path}/"):
                            linked.update([place] if entry.is_symlink() else [])
                            pending.append((f"{path}/", place, rules))
                    elif entry.is_file() and not _excludes(rules, path):
                        yield path, entry.stat()
                except OSError:
                    continue

    def is_ignored(self, path: str) -> bool:
        """Whether any ignore file excludes one file, or a folder on the way to it."""
        rules, prefix = self._outer_rules, ""
        for name in path.split("/"):
            rules = (*rules, *(_rule(f"{self._folder}/{prefix}{each}", "", prefix) for each in _IGNORE_FILES))
            prefix += f"{name}/"
            if _excludes(rules, path if prefix == f"{path}/" else prefix):
                return True
        return False

    def is_disowned(self, path: str) -> bool:
        """Whether the folder's own ignore file excludes it. Git's says only that it is not to be shared."""
        return bool(self._own_rule and self._own_rule(path))

    @functools.cached_property
    def _own_rule(self) -> Rule | None:
        path = f"{self._folder}/{IGNORE_FILE}"
        return _rule(path, "", "") if os.path.exists(path) else None

    @functools.cached_property
    def _outer_rules(self) -> tuple[Rule, ...]:
        """Those of the repository above the folder, unless it ignores the whole folder."""
        folder = Path(self._folder)
        top = next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), folder)
        rules: list[Rule] = []
        for parent in reversed([each for each in folder.parents if each.is_relative_to(top)]):
            if os.path.exists(path := parent / ".gitignore"):
                rules.append(_rule(str(path), f"{folder.relative_to(parent)}/", ""))
        return () if _excludes(tuple(rules), "") else tuple(rules)


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as found:
        return {each.name: each for each in sorted(found, key=lambda each: each.name)}
    return {}


def _excludes(rules: tuple[Rule, ...], path: str) -> bool:
    """As in Git, the innermost file that speaks of a path decides."""
    for rule in reversed(rules):
        if (verdict := rule(path)) is not None:
            return verdict
    return False


def _rule(file: str, added: str, removed: str) -> Rule:
    """A path from the graph's folder is one from the file's once it has lost and gained these prefixes."""
    with contextlib.suppress(OSError):
        if os.path.isfile(file):
            check = _compiled(Path(file).read_bytes())
            return lambda path: check(added + path.removeprefix(removed))
    return lambda _: None


@functools.lru_cache(maxsize=256)
def _compiled(content: bytes) -> Rule:
    import re

    from pathspec import GitIgnoreSpec

    lines: list[Any] = []
    for line in os.fsdecode(content).removeprefix("\ufeff").splitlines():
        with contextlib.suppress(ValueError, re.error):  # Git too passes over a malformed pattern.
            lines += GitIgnoreSpec.from_lines([line]).patterns
    spec = GitIgnoreSpec(lines)
    return functools.cache(lambda path: spec.check_file(path).include)
