"""Reads a Workspace's files together with those that are sealed beside the run."""

from collections.abc import Callable, Iterator

from perdure.errors import WorkflowEnvironmentError
from perdure.store.sealed import Unopenable
from perdure.store.workspace.contents import Contents

_ITEM = "file-"
"""How the name of a sealed file's item begins. It stands in the place of the file's manifest."""


class ContentsWithSealed(Contents):
    def __init__(self, contents: Contents, read_item: Callable[[str], Iterator[bytes]]) -> None:
        super().__init__(contents.connection)
        self._read_item = read_item

    def chunks(self, manifest: str) -> Iterator[bytes]:
        read = self._read_item if manifest.startswith(_ITEM) else super().chunks
        try:
            yield from read(manifest)
        except Unopenable:
            raise WorkflowEnvironmentError("a sealed file of the run is damaged") from None
