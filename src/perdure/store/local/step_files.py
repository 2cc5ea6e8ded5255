"""The files that this machine keeps for the steps of one execution while they run."""

import contextlib
from collections.abc import Mapping

from perdure.engine.requests import StepId
from perdure.store.local import disk
from perdure.store.local.process_log import ProcessLog
from perdure.store.local.spool import Spool
from perdure.store.sqlite.paths import RunFiles
from perdure.temporary import remove_tree


class LocalStepFiles:
    """The process log, the spools and a copy of the bundle. Each is made when it is first needed."""

    def __init__(self, files: RunFiles, sources: Mapping[str, bytes], *, has_survivors: bool = False) -> None:
        self._files = files
        self._sources = sources
        self._processes = ProcessLog(files, has_survivors=has_survivors)
        self.note_process = self._processes.note
        self._spools: dict[StepId, Spool] = {}
        self._is_unpacked = False

    def spool(self, step: StepId, stream: str, data: bytes) -> None:
        self._spool_of(step).write(stream, data)

    def spooled(self, step: StepId, stream: str) -> tuple[int, bytes]:
        return self._spool_of(step).read(stream, 0)

    def _spool_of(self, step: StepId) -> Spool:
        if step not in self._spools:
            self._spools[step] = Spool(self._files, step)
        return self._spools[step]

    def forget(self, step: StepId) -> None:
        """The step's outcome is committed."""
        self._processes.forget(step)
        if step in self._spools:
            self._spools.pop(step).discard()

    def bundle_folder(self) -> str:
        """Each execution writes it afresh, whatever has become of the last copy."""
        folder = self._files.bundle
        if not self._is_unpacked:
            with contextlib.suppress(FileNotFoundError):
                remove_tree(folder)
            for path, content in self._sources.items():
                disk.make_folder((folder / path).parent, durable=False)
                disk.write_private(folder / path, content)
                (folder / path).chmod(0o500)
            self._is_unpacked = True
        return str(folder)

    def close(self) -> None:
        self._processes.close()
