"""Starts the runs of a server's folder, by request or by trigger. Each is stored as queued, for whichever
server has room."""

import os
from collections.abc import Mapping

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.languages.options import Options
from perdure.remote.routing import Fleet
from perdure.runs.client import LocalClient
from perdure.runs.client_types import RetryChoices, StartedRun
from perdure.server.identity import Identity, identify
from perdure.server.workflow_folder import Folder
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import run_exists
from perdure.store.sqlite.locks import in_turn
from perdure.store.sqlite.paths import Store

SCHEDULE, WEBHOOK = "schedule", "webhook"
"""The actors that start triggers' runs."""


class Starter:
    """Gives each firing of a trigger one run ID, so that no firing starts two runs."""

    def __init__(
        self,
        store: Store,
        folder: Folder,
        environment: Mapping[str, str],
        secret_detection: bool | None = None,
        fleet: Fleet | None = None,
    ) -> None:
        self._store = store
        self._folder = folder
        self._client = LocalClient(store, environment, secret_detection=secret_detection)
        self._fleet = fleet
        # Starts take turns, so that the second of two requests for one ID finds the run and not a busy lock.
        self._start_lock = store.key_file("starts")
        self._identities: dict[tuple[str, str], Identity] = {}

    def identity(self, file: str) -> Identity:
        """The identity is the same for every server of this folder, however the file has been edited."""
        key = file, os.path.realpath(self._folder.path)
        if key not in self._identities:
            self._identities[key] = identify(self._store, self._folder.path, file)
        return self._identities[key]

    def start(self, file: str, props: JsonObject, run_id: str | None, by: str) -> StartedRun:
        """A repeated start finds its run, as it does on the command line."""
        candidate = self._folder.candidate(file)
        with in_turn(self._start_lock):
            client = self._client.acting_as(by)
            return client.enqueue(candidate, props, self._folder.path, run_id=run_id, fleet=self._fleet)

    def fire(
        self, file: str, trigger: str, firing: str, payload: Value, by: str, *, may_wait: bool = False
    ) -> StartedRun:
        """Starts a trigger's run. A firing that would not come again `may_wait` for its `workflow.lock`
        key."""
        if run_id := self.run_of(file, trigger, firing):
            return StartedRun(run_id, False)
        candidate = self._folder.candidate(file)
        options = Options(trigger=(trigger, workfile_json.encode(payload)))
        with in_turn(self._start_lock):
            if run_id := self.run_of(file, trigger, firing):
                return StartedRun(run_id, False)
            run_id = self.identity(file).run_id(trigger, firing)
            return self._client.acting_as(by).enqueue(
                candidate,
                {},
                self._folder.path,
                run_id=run_id,
                options=options,
                fleet=self._fleet,
                may_wait=may_wait,
            )

    def run_of(self, file: str, trigger: str, firing: str) -> str | None:
        """Returns the ID of the run that a firing has started, even if only its tombstone is left."""
        identity = self.identity(file)
        files = self._store.files(run_id := identity.run_id(trigger, firing))
        # In this order, since an eviction writes the tombstone before it removes the run.
        if run_exists(files) or tombstones.exists(files):
            return run_id
        earlier = identity.earlier_id(trigger, firing)
        return earlier if earlier != run_id and identity.owns_earlier(earlier) else None

    def retry(
        self, run_id: str, new_id: str | None, by: str, *, force: bool, choices: RetryChoices
    ) -> StartedRun:
        client = self._client.acting_as(by)
        return client.enqueue_retry(run_id, run_id=new_id, force=force, fleet=self._fleet, choices=choices)
