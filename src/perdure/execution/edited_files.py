"""Keeps a command from using a file of the bundle that someone has edited on disk since the run began.

A command that names such a file by its own path, and not under $PERDURE_BUNDLE, gets the one on disk. That is
harmless while the two are the same, or if the run's own steps have made the difference.
"""

import os
import posixpath
import re
import time
from collections.abc import Iterator
from pathlib import Path

from perdure.engine import withheld
from perdure.engine.requests import Action, StepId
from perdure.errors import WorkflowEnvironmentError
from perdure.execution.locations import RunLocations
from perdure.journal.records import ActionEnded, Closing, Intent
from perdure.journal.timestamps import seconds_of
from perdure.next_commands import command
from perdure.store.sqlite.database import RunDatabase

_CLOCK_SLACK = 0.02
"""A file's time comes from a clock that lags by a tick."""


class EditedFiles:
    def __init__(self, database: RunDatabase, where: RunLocations) -> None:
        self._database = database
        self._where = where
        self._began = time.time()
        bundle = database.bundle
        self._sources = bundle.sources if bundle else {}
        self._by_name: dict[str, list[str]] = {}
        for path in self._sources.keys() - {bundle.definition.entrypoint} if bundle else ():
            self._by_name.setdefault(posixpath.basename(path), []).append(path)

    def refuse_use(self, action: Action, directory: Path) -> None:
        if not self._by_name:
            return
        arguments, file = action.arguments, self._where.file
        texts = withheld.strings([arguments.get(name) for name in ("command", "source", "argv", "variables")])
        home = file.parent if file else self._where.folder
        for word in {word for text in texts for word in re.findall(r"[-+@%$}\w./]+", text)}:
            for path in self._by_name.get(posixpath.basename(word), ()):
                named = directory / arguments.get("directory", ".") / word
                if self._is_edited(named, home / path, self._sources[path]):
                    raise WorkflowEnvironmentError(self._refusal(action, path))

    def _is_edited(self, named: Path, original: Path, kept: bytes) -> bool:
        try:
            status = os.stat(original)
            if not os.path.samestat(os.stat(named), status):
                return False
            if status.st_size == len(kept) and original.read_bytes() == kept:
                return False
        except OSError:
            return False
        return not any(
            start - _CLOCK_SLACK <= status.st_ctime <= end for start, end in self._times_of_writes()
        )

    def _times_of_writes(self) -> Iterator[tuple[float, float]]:
        """When steps were under way. The end of one that an executor died under is not known."""
        begun: dict[StepId, float] = {}
        for record in self._database.events(light=True):
            if isinstance(record, Intent) and not record.background:
                begun[record.step] = seconds_of(record.at)
            elif isinstance(record, Closing) and record.kind == "action" and record.step in begun:
                start = begun.pop(record.step)
                has_crashed = isinstance(record, ActionEnded) and record.cause == "crash"
                yield start, start if has_crashed else seconds_of(record.at) + 0.001
        yield from ((start, time.time()) for start in begun.values() if start >= self._began - _CLOCK_SLACK)

    def _refusal(self, action: Action, path: str) -> str:
        run_id = self._database.record.run_id
        return (
            f"step {action.step.path} ({action.position}) names {path}, which has been edited on disk"
            f" since the run began. Put it back and resume, or go on with the edit by:"
            f" {command('replay', run_id, 'FILE', options=('--continue',))}."
            f' A command always gets the run\'s own copy as "$PERDURE_BUNDLE/{path}"'
        )
