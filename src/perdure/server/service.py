"""The server as the web sees it: its folder, its loop and its client. The methods block, and any thread
may call them."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from perdure.definition.canonical_json import JsonObject, is_unicode, sha256
from perdure.definition.workfile_json import Value
from perdure.journal import settings
from perdure.remote.routing import Fleet
from perdure.runs.client import LocalClient
from perdure.runs.client_types import RetryChoices, StartedRun
from perdure.runs.load import Candidate
from perdure.runs.run_index import Listing, Query
from perdure.secrets.masking import Secrets
from perdure.server.enqueue import WEBHOOK, Starter
from perdure.server.loop import ServerLoop, Tuning
from perdure.server.schedules import Firings
from perdure.server.workflow_folder import Folder, Hook, Offered, ScheduleTrigger, hook_path
from perdure.store.sqlite.paths import Store

_DEFAULT_TUNING = Tuning()
_PLAIN_RETRY = RetryChoices()


class Service:
    def __init__(
        self,
        store: Store,
        folder: Path,
        environment: Mapping[str, str],
        tuning: Tuning = _DEFAULT_TUNING,
        log: Callable[[str], None] = lambda line: None,
        secret_detection: bool | None = None,
        fleet: Fleet | None = None,
        hooks: tuple[settings.Hook, ...] = (),
    ) -> None:
        self.store = store
        self.client = LocalClient(store, environment, secret_detection=secret_detection)
        self.client.keep_folds()
        self.folder = folder
        self.log = log
        self._environment = environment
        self._secret_detection = secret_detection
        self._files = Folder(folder, environment)
        self._starter = Starter(store, self._files, environment, secret_detection, fleet)
        self._loop = ServerLoop(store, self._files, self._starter, environment, tuning, log, hooks)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Runs the loop in a thread, and can be entered only once. Leaving waits for the steps under way."""
        thread = threading.Thread(target=self._loop.run, name="dispatcher")
        thread.start()
        try:
            yield
        finally:
            self._loop.stopping.set()
            thread.join()

    def stop(self) -> None:
        """Handles a signal. The second call cuts off the steps that are under way."""
        loop = self._loop
        (loop.cutting if loop.stopping.is_set() else loop.stopping).set()

    def runs(self, query: Query) -> Listing:
        is_current = self._loop.is_current and not self._loop.stopping.is_set()
        return self.client.search(query, is_watched=is_current)

    def path_of(self, file: str) -> str:
        """Returns the text by which a query selects this workflow's runs, and no other folder's."""
        path = str(self.folder / file)
        return path if is_unicode(path) else file

    def workflows(self) -> list[Offered]:
        return self._files.offered()

    def firings(self, schedule: ScheduleTrigger) -> Firings:
        return self._loop.schedules.firings(schedule, time.time())

    def candidate(self, file: str) -> Candidate:
        return self._files.candidate(file)

    def start(self, file: str, props: JsonObject, run_id: str | None, by: str) -> StartedRun:
        return self._starter.start(file, props, run_id, by)

    def hook(self, path: str) -> Hook | None:
        hooks = (hook for workflow in self._files.offered() for hook in workflow.hooks)
        return next((hook for hook in hooks if hook.path == hook_path(path)), None)

    def is_unavailable(self, path: str) -> bool:
        """Whether a file has a webhook with this path that a mistake keeps from taking deliveries."""
        return any(hook_path(path) in workflow.unavailable for workflow in self._files.offered())

    def secrets(self, hook: Hook) -> Secrets:
        """Returns the secrets that a delivery to the hook must not bring into the store."""
        offered = (
            workflow.candidate
            for workflow in self._files.offered()
            if workflow.file == hook.file and workflow.candidate
        )
        declared = (name for candidate in offered for name in candidate.workflow.requirements.secrets)
        names = {*self._loop.private_variables(), *declared}.intersection(self._environment)
        return Secrets(
            {name: self._environment[name] for name in names}, guessing=self._secret_detection is not False
        )

    def deliver(self, hook: Hook, delivery: str, payload: Value) -> StartedRun:
        """Starts a webhook's run. `delivery` identifies the request, and is the same when it is sent
        again."""
        firing = sha256(delivery.encode(errors="backslashreplace"))[:32]
        return self._starter.fire(hook.file, hook.trigger, firing, payload, WEBHOOK, may_wait=True)

    def retry(
        self,
        run_id: str,
        new_id: str | None,
        by: str,
        force: bool = False,
        choices: RetryChoices = _PLAIN_RETRY,
    ) -> StartedRun:
        return self._starter.retry(run_id, new_id, by, force=force, choices=choices)

    def resume(self, run_id: str, by: str, accept_drift: bool = False) -> None:
        self.client.acting_as(by).hand_over(run_id, accept_drift=accept_drift)

    def release(self, run_id: str) -> None:
        self.client.take_back(run_id)
