"""Copies the changes that steps make to a run's files into its Workspace."""

import os
import posixpath
from collections.abc import Iterator

from perdure.connectors import files
from perdure.definition.canonical_json import JsonObject, is_unicode, sha256
from perdure.execution import sealed_files
from perdure.execution.sealed_files import SealedFile
from perdure.execution.sealed_values import Sealer
from perdure.journal.file_changes import Change, Entry
from perdure.secrets.masking import Secrets
from perdure.store.workspace import trees
from perdure.store.workspace.workspace import Workspace

Changes = tuple[Change, ...]


class WorkspaceSync:
    """In a directory that is shared with the rest of the world, only what <File> writes is the run's."""

    def __init__(self, workspace: Workspace, secrets: Secrets, sealer: Sealer) -> None:
        self._workspace = workspace
        self._secrets = secrets
        self._sealer = sealer

    @property
    def awaits_decisions(self) -> bool:
        """Whether no step may use the directory while another is held."""
        return False

    def prepare(self, *, as_it_is: bool = False) -> None:
        """A live step is about to use the directory."""

    def after_process(self, *, is_secret: bool = False) -> Changes:
        """A step's process has ended. If it `is_secret`, so is every file that it has written."""
        return ()

    def after_resolved_done(self, *, is_secret: bool) -> Changes:
        """An operator has said that a step which was cut off did its work."""
        return ()

    def after_file(self, arguments: JsonObject, now: float) -> Changes:
        if (path := _workspace_path(arguments)) is None or arguments.get("operation", "delete") != "delete":
            return ()
        if "content" not in arguments:
            return self._applied([Change(self._shown(path))])
        data, milliseconds = files.encoded(arguments["content"]), int(now * 1000)
        found_secrets = self._secrets.found_in(data) | self._secrets.found_in(os.fsencode(path))
        if not (found_secrets or self._secrets.sealed.unopened):
            entry = self._workspace.file(path, _chunks(data), trees.FILE_MODE, milliseconds)
            return self._applied([Change(path, entry)])
        entry = Entry(path, "file", trees.FILE_MODE, milliseconds, len(data))
        file = SealedFile(entry, self._shown(path), sha256(data), tuple(sorted(found_secrets)))
        stored = sealed_files.seal(file, _chunks(data), self._sealer)
        return self._applied([Change(file.shown, withheld=True, sealed=stored.item if stored else None)])

    def _shown(self, path: str) -> str:
        """The path for the journal. A keyed digest tells apart two paths that are masked alike."""
        if path in self._workspace.tree or (is_unicode(path) and not self._secrets.found_in(path.encode())):
            return path
        masked, key = self._secrets.mask(path).encode(errors="replace").decode(), self._sealer.key
        return f"{masked}~{key.digest(os.fsencode(path))[:12]}" if key else masked

    def _applied(self, changes: list[Change]) -> Changes:
        self._workspace.apply(changes)
        return tuple(changes)


def _chunks(data: bytes) -> Iterator[bytes]:
    return (data[at : at + trees.CHUNK_BYTES] for at in range(0, len(data), trees.CHUNK_BYTES))


def _workspace_path(arguments: JsonObject) -> str | None:
    path = posixpath.normpath(posixpath.join(arguments.get("directory", "."), arguments["path"]))
    return None if path.split("/")[0] in ("", "..") else "/" + path
