"""What a record says that its step did to the files of the Workspace."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from perdure.definition.descriptor import Hash

Mode = Annotated[int, Meta(ge=0, le=0o7777)]


ItemName = Annotated[str, Meta(pattern=r"\A[a-z]+-[0-9a-f]{32}\Z")]
"""Of a sealed item. It becomes the name of a file, and an artifact may say anything."""


class Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Member order is part of a root's identity, and `kind` comes second, so this is no tagged union."""

    path: str
    kind: Literal["directory", "file", "symlink"]
    mode: Mode
    mtime: int
    size: int | None = None
    manifest: Hash | None = None
    hardlink: str | msgspec.UnsetType | None = msgspec.UNSET
    target: str | None = None

    @property
    def is_whole(self) -> bool:
        has = self.manifest is not None, self.size is not None, bool(self.target)
        return (
            has == (self.kind == "file", self.kind == "file", self.kind == "symlink")
            and abs(self.mtime) < 2**53
        )


class Change(Struct, frozen=True, omit_defaults=True):
    """What one event does to its base root. Without an entry, the tree no longer has the path."""

    path: str
    entry: Entry | None = None
    withheld: bool = False
    """There is such a file, but the tree does not have it."""
    sealed: ItemName | None = None
    """The sealed item that has the withheld file."""
    removed: bool = False
    """There was such a file, and a reduction has removed its content."""

    def __post_init__(self) -> None:
        entry = self.entry
        if not is_below_root(self.path) or (entry and (entry.path != self.path or not entry.is_whole)):
            raise ValueError("a change is malformed")


def is_below_root(path: str) -> bool:
    first, *segments = path.split("/")
    return not first and bool(segments) and "\0" not in path and not {"", ".", ".."} & set(segments)
