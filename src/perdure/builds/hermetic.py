"""The folder in which a hermetic node runs. It has copies of the node's declared files, and nothing else.

They are copies because a program that follows a link, as Python does for a script, would find its neighbours.
"""

import os
import shutil
from collections.abc import Container, Mapping
from pathlib import Path

from msgspec import Struct

from perdure.builds.digests import walk


class HermeticFiles(Struct, frozen=True):
    """The files that a hermetic node is given."""

    paths: tuple[str, ...]
    """Its sources, and its tools that are named by a path. All begin at the graph's folder."""
    bundled: Mapping[str, bytes]
    """What `workflow.files` lists, as the run has it."""

    def home(self, root: Path) -> Path:
        """The folder in which it runs: deep enough in `root` for a path that begins with .. to
        stay inside."""
        depth = max((path.split("/").count("..") for path in (*self.paths, *self.bundled)), default=0)
        return root.joinpath(*["folder"] * (depth + 1))

    def place(self, root: Path, folder: Path, ignored: Container[str]) -> None:
        (home := self.home(root)).mkdir(parents=True)
        for path in self.paths:
            origin, copy = folder / path, Path(os.path.normpath(home / path))
            copy.parent.mkdir(parents=True, exist_ok=True)
            if not origin.is_dir():
                _copy(origin, copy)
                continue
            copy.mkdir(exist_ok=True)
            for name, entry in walk(origin, ignored):
                if entry.is_dir():
                    (copy / name).mkdir(exist_ok=True)
                elif entry.is_file():
                    _copy(Path(entry), copy / name)
        for path, content in self.bundled.items():
            if not os.path.isabs(path) and not (copy := Path(os.path.normpath(home / path))).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
                copy.chmod(0o700)


def _copy(origin: Path, copy: Path) -> None:
    """Copies a file once, though two sources may overlap."""
    if not copy.exists():
        shutil.copy2(origin, copy)
