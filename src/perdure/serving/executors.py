"""The processes in which a server has runs executed."""

import contextlib
import multiprocessing
import multiprocessing.forkserver
import os
import signal
from collections.abc import Collection, Mapping
from multiprocessing.process import BaseProcess

from perdure.serving import execution
from perdure.store.layout import Store


class Executors:
    """Each is forked from an idle process that has the engine loaded, and no thread or lock of ours."""

    def __init__(self, store: Store, environment: Mapping[str, str]) -> None:
        self._store = store
        self._environment = dict(environment)
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(execution.PRELOADED)
        multiprocessing.forkserver.ensure_running()
        self.processes: dict[str, BaseProcess] = {}
        """By run ID."""

    def launch(self, run_id: str, private: Collection[str]) -> None:
        arguments = self._store.root, run_id, self._environment, private
        process = self._context.Process(target=execution.execute, args=arguments)
        process.start()
        self.processes[run_id] = process

    def reap(self) -> dict[str, int]:
        """By run ID, the exit codes of those that have ended."""
        ended = {
            run_id: code for run_id, each in self.processes.items() if (code := each.exitcode) is not None
        }
        for run_id in ended:
            self.processes.pop(run_id).close()
        return ended

    def stop(self, *, cut: bool) -> None:
        for process in self.processes.values():
            with contextlib.suppress(ProcessLookupError):
                if process.pid and process.exitcode is None:
                    os.kill(process.pid, signal.SIGINT if cut else signal.SIGTERM)

    @property
    def sentinels(self) -> list[int]:
        """Each can be read once its process has ended."""
        return [each.sentinel for each in self.processes.values()]
