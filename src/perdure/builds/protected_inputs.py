"""Tells which paths a build reads, and so must never publish over."""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from perdure.builds.digests import walk


class ProtectedInputs:
    def __init__(self, folder: Path, paths: Iterable[str], ignored: Collection[str]) -> None:
        """`paths` are of files and folders. What is `ignored` is no part of a folder around it."""
        self._ignored = ignored
        self._folders: set[str] = set()
        for path in (folder / given for given in paths):
            # Where it is a link, the link is as much the source as what it leads to.
            self._folders |= {
                os.path.realpath(path),
                os.path.normpath(Path(os.path.realpath(path.parent), path.name)),
            }
            with contextlib.suppress(OSError):
                links = (
                    (entry for _, entry in walk(path, ignored) if entry.is_symlink()) if path.is_dir() else ()
                )
                self._folders.update(map(os.path.realpath, links))

    def __contains__(self, real: object) -> bool:
        path = Path(str(real))
        for place in map(str, (path, *path.parents)):
            if place in self._folders or place in self._ignored:
                return place in self._folders
        return False
