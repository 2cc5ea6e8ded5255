"""What a build reads and must never write over."""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from perdure.builds.digests import walk


class Originals:
    def __init__(self, folder: Path, paths: Iterable[str], ignored: Collection[str]) -> None:
        """`paths` are of files and folders. What is `ignored` is no part of a folder around it."""
        self._ignored = ignored
        self._places: set[str] = set()
        for path in (folder / each for each in paths):
            # Where it is a link, the link is as much the source as what it leads to.
            self._places |= {
                os.path.realpath(path),
                os.path.normpath(Path(os.path.realpath(path.parent), path.name)),
            }
            with contextlib.suppress(OSError):
                links = (
                    (each for _, each in walk(path, ignored) if each.is_symlink()) if path.is_dir() else ()
                )
                self._places.update(map(os.path.realpath, links))

    def __contains__(self, real: object) -> bool:
        path = Path(str(real))
        for each in map(str, (path, *path.parents)):
            if each in self._places or each in self._ignored:
                return each in self._places
        return False
