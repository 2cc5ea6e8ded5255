"""Lists the files under a graph's folder, but for those that an ignore file or a build itself leaves out."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Any

from perdure.builds.digests import NEVER_SOURCES
from perdure.builds.folder_events import FolderEvents
from perdure.languages.graph.build_section import MANIFEST

IGNORE_FILE = ".perdureignore"

_IGNORE_FILES = ".gitignore", IGNORE_FILE
# A folder with one of these is an output directory, a cache or a virtual environment.
_MARKERS = frozenset([MANIFEST, "CACHEDIR.TAG", "pyvenv.cfg"])

Rule = Callable[[str], bool | None]
"""Says of a path from the graph's folder whether one ignore file excludes it, or None if it is silent."""


class FolderWalk:
    def __init__(
        self, folder: Path, written: Container[str], declared: Container[str], outputs: Container[str] = ()
    ) -> None:
        """`written` has real paths, and `declared` has paths from the folder. Both are left out.

        `outputs` are those of `written` that the build itself writes, which no script's folder includes.
        """
        self._outputs = outputs
        self._folder = os.path.realpath(folder)
        self._written = written
        self._declared = declared
        self._events: FolderEvents | None = None
        self._watched: dict[str, tuple[str, tuple[Rule, ...]]] = {}
        """By prefix, each folder's real path and the rules that hold in it."""
        self._links: set[str] = set()
        """The files that are links, of whose changes their folder does not hear."""

    def close(self) -> None:
        if self._events:
            self._events.close()
            self._events = None

    def files(self, *, watching: bool = False) -> Iterator[tuple[str, os.stat_result]]:
        """Yields each file with its status. Links are followed, and what cannot be read is skipped.

        `watching` prepares for `changes`.
        """
        self._events = self._events or (FolderEvents() if watching else None)
        self._watched, self._links = {}, set()
        pending = [("", self._folder, self._outer_rules)]
        linked = {self._folder}
        while pending:
            prefix, real, rules = pending.pop()
            if self._events:
                self._events.watch(real, prefix)
            entries = _entries(real)
            if prefix and not _MARKERS.isdisjoint(entries):
                continue
            rules = (*rules, *(_rule(f"{real}/{n}", "", prefix) for n in _IGNORE_FILES if n in entries))
            self._watched[prefix] = real, rules
            for name, entry in entries.items():
                try:
                    path, is_link, is_folder = prefix + name, entry.is_symlink(), entry.is_dir()
                    place = os.path.realpath(entry) if is_link else entry.path
                    if place in linked or self._is_left_out(path, name, place, rules, is_folder):
                        continue
                    if is_folder:
                        pending.append((f"{path}/", place, rules))
                    elif entry.is_file():
                        yield path, entry.stat()
                    if is_link and is_folder:
                        linked.add(place)
                    elif is_link:
                        self._links.add(path)
                except OSError:
                    continue

    def under(self, folder: str) -> list[str]:
        """The files of a folder that a script names, whether or not they are declared or ignored."""
        found, pending, visited = list[str](), [folder], set[str]()
        while pending:
            real = os.path.realpath(os.path.join(self._folder, prefix := pending.pop()))
            entries = {} if real in visited or real in self._outputs else _entries(real)
            visited.add(real)
            for name, entry in entries.items() if _MARKERS.isdisjoint(entries) else ():
                if name not in NEVER_SOURCES and not name.startswith(".perdure-"):
                    (pending if os.path.isdir(entry) else found).append(f"{prefix}/{name}")
        return found

    def changes(self) -> set[str] | None:
        """The files that may have changed since the last call or walk. None if only a walk can tell."""
        if self._events is None or (events := self._events.take()) is None:
            return None
        paths = set(self._links)
        for prefix, name, is_folder in (event for event in events if event[0] in self._watched):
            real, rules = self._watched[prefix]
            if name in _IGNORE_FILES or (prefix and name in _MARKERS):
                return None
            if not self._is_left_out(path := prefix + name, name, f"{real}/{name}", rules, is_folder):
                if is_folder or f"{path}/" in self._watched or os.path.islink(f"{real}/{name}"):
                    return None
                paths.add(path)
        return paths

    def _is_left_out(
        self, path: str, name: str, place: str, rules: tuple[Rule, ...], is_folder: bool
    ) -> bool:
        if path in self._declared or place in self._written or name in NEVER_SOURCES:
            return True
        return name.startswith(".perdure-") or _excludes(rules, f"{path}/" if is_folder else path)

    def is_ignored(self, path: str) -> bool:
        """Whether any ignore file excludes one file, or a folder on the way to it."""
        rules, prefix = self._outer_rules, ""
        for name in path.split("/"):
            rules = (
                *rules,
                *(
                    _rule(f"{self._folder}/{prefix}{ignore_file}", "", prefix)
                    for ignore_file in _IGNORE_FILES
                ),
            )
            prefix += f"{name}/"
            if _excludes(rules, path if prefix == f"{path}/" else prefix):
                return True
        return False

    def is_in_own_ignore_file(self, path: str) -> bool:
        """Whether the folder's own ignore file excludes it. Git's says only that it is not to be shared."""
        return bool(self._own_rule and self._own_rule(path))

    @functools.cached_property
    def _own_rule(self) -> Rule | None:
        path = f"{self._folder}/{IGNORE_FILE}"
        return _rule(path, "", "") if os.path.exists(path) else None

    @functools.cached_property
    def _outer_rules(self) -> tuple[Rule, ...]:
        """The rules of the repository above the folder, unless it ignores the whole folder."""
        folder = Path(self._folder)
        top = next((above for above in (folder, *folder.parents) if os.path.exists(above / ".git")), folder)
        rules: list[Rule] = []
        for parent in reversed([above for above in folder.parents if above.is_relative_to(top)]):
            if os.path.exists(path := parent / ".gitignore"):
                rules.append(_rule(str(path), f"{folder.relative_to(parent)}/", ""))
        return () if _excludes(tuple(rules), "") else tuple(rules)


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as found:
        return {entry.name: entry for entry in sorted(found, key=lambda entry: entry.name)}
    return {}


def _excludes(rules: tuple[Rule, ...], path: str) -> bool:
    """As in Git, the innermost file that speaks of a path decides."""
    for rule in reversed(rules):
        if (verdict := rule(path)) is not None:
            return verdict
    return False


def _rule(file: str, added: str, removed: str) -> Rule:
    """Reads an ignore file. A path from the graph's folder loses and gains these prefixes to be one from
    there."""
    with contextlib.suppress(OSError):
        if os.path.isfile(file):
            check = _compiled(Path(file).read_bytes())
            return lambda path: check(added + path.removeprefix(removed))
    return lambda _: None


@functools.lru_cache(maxsize=256)
def _compiled(content: bytes) -> Rule:
    from pathspec import GitIgnoreSpec

    lines = os.fsdecode(content).removeprefix("\ufeff").splitlines()
    patterns: list[Any] = []
    fixed_parts = []
    for line in (text for text in lines if text.strip() and not text.startswith("#")):
        with contextlib.suppress(ValueError, re.error):  # Git too passes over a malformed pattern.
            patterns += GitIgnoreSpec.from_lines([line]).patterns
            fixed_parts.append(max(re.split(r"\[.*\]|[*?/\\!\s]", line), key=len))
    # Most paths have no pattern's fixed part in them, and one search for those is far quicker than matching.
    spec, may_match = GitIgnoreSpec(patterns), re.compile("|".join(map(re.escape, fixed_parts))).search
    return lambda path: spec.check_file(path).include if may_match(path) else None
