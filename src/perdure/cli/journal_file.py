"""`--journal`: copies a run's records to a file, one a line. Nothing reads that file back."""

import os
from pathlib import Path

from perdure.cli.output.console import console
from perdure.definition.canonical_json import plain
from perdure.errors import WorkflowRequestError
from perdure.journal import codec
from perdure.store.local import disk
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store


class JournalFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._copied: set[str] = set()
        self._is_broken = False

    def __enter__(self) -> None:
        try:
            self._file = open(disk.open_private(self._path, os.O_EXCL), "wb", buffering=0)
        except OSError as error:
            fault = "it must not exist yet" if isinstance(error, FileExistsError) else error.strerror
            raise WorkflowRequestError(f"cannot write the journal to {self._path}: {fault}") from None

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if not self._copied:
            self._path.unlink(missing_ok=True)

    def catch_up(self, store: Store, run_id: str) -> None:
        with open_run(store.files(run_id), run_id) as database:
            for event in database.events():
                self.add(event.id, plain(codec.as_json(event)) + "\n")
                self._copied.add(event.id)

    def add(self, event_id: str, record: str) -> None:
        """The run does not depend on its copy, so a failure here does not cut a step off."""
        try:
            if event_id not in self._copied and not self._is_broken:
                self._file.write(record.encode())
        except OSError as error:
            self._is_broken = True
            console.say(f"warning: the journal in {self._path} ends here: {error.strerror}")
