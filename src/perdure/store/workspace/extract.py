"""Writes a Workspace's tree into a directory, and never outside it."""

import os
from collections.abc import Iterable
from pathlib import Path

from perdure.errors import WorkflowRequestError
from perdure.journal.file_changes import Entry
from perdure.store.workspace.contents import Contents
from perdure.store.workspace.trees import Tree


def extract(tree: Tree, contents: Contents, directory: Path) -> None:
    """Writes the tree into a new or empty directory, where no existing link can lead outside."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if any(directory.iterdir()):
            raise WorkflowRequestError(f"{directory} is not empty")
        entries = [entry for entry in tree.values() if entry.path != "/"]
        create(entries, contents, directory, permissions=0o777)
    except (OSError, ValueError) as error:
        raise WorkflowRequestError(
            f"cannot write in {directory}: {getattr(error, 'strerror', error)}"
        ) from None


def create(
    entries: Iterable[Entry], contents: Contents, directory: Path, *, permissions: int = 0o7777
) -> None:
    """Creates the entries. None may exist yet, and each one's parent is a real directory or among them."""
    ordered = sorted(entries, key=lambda entry: entry.path)
    for entry in ordered:
        path = f"{directory}{entry.path}"
        if entry.kind == "directory":
            os.mkdir(path, 0o700)
        elif entry.kind == "symlink":
            os.symlink(entry.target or "", path)
        else:
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.writelines(contents.chunks(entry.manifest or ""))
    # Modes and times are set last, and from the inside out, since a folder may be read-only and writing in
    # it changes its time.
    for entry in reversed(ordered):
        path = f"{directory}{entry.path}"
        os.utime(path, ns=(entry.mtime * 10**6,) * 2, follow_symlinks=False)
        if entry.kind != "symlink":
            os.chmod(path, entry.mode & permissions)
