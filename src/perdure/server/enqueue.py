"""Makes the runs that a server starts. Each is stored as queued, for whichever server has room."""

import os
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.execution.host import Host
from perdure.languages.options import Options
from perdure.remote.routing import Fleet
from perdure.runs import lifecycle
from perdure.runs.create import Serving
from perdure.runs.fork.fork import Fork, Origin
from perdure.runs.load import Candidate
from perdure.server.identity import Identity, identify
from perdure.server.workflow_folder import Folder
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import open_run, run_exists
from perdure.store.sqlite.locks import in_turn
from perdure.store.sqlite.paths import Store

SCHEDULE, WEBHOOK = "schedule", "webhook"
"""The actors that start triggers' runs."""


class Started(Struct, frozen=True, rename="camel"):
    run_id: str
    is_new: bool


class Starter:
    def __init__(
        self,
        store: Store,
        folder: Folder,
        environment: Mapping[str, str],
        guessing: bool | None = None,
        fleet: Fleet | None = None,
    ) -> None:
        self._store = store
        self._folder = folder
        self._plain = lifecycle.Invocation(
            Host(), environment, "", secret_detection=guessing, serving="queued", fleet=fleet
        )
        # Of two requests for one ID, the second is to find the run rather than its lock.
        self._turn = store.key_file("starts")
        self._identities: dict[tuple[str, str], Identity] = {}

    def identity(self, file: str) -> Identity:
        """The same for every server of this folder, and however the file has been edited."""
        key = file, os.path.realpath(self._folder.path)
        if key not in self._identities:
            self._identities[key] = identify(self._store, self._folder.path, file)
        return self._identities[key]

    def start(self, file: str, props: JsonObject, run_id: str | None, by: str) -> Started:
        """A repeated start finds its run, as on the command line."""
        candidate = self._folder.candidate(file)
        with in_turn(self._turn):
            if run_id is None or not run_exists(files := self._store.files(run_id)):
                return self._create(candidate, props, run_id, by, Options())
            with open_run(files, run_id) as database:
                lifecycle.check_reuse(database.record, candidate.definition, candidate.retained, props)
            return Started(run_id, False)

    def fire(
        self, file: str, trigger: str, firing: str, payload: Value, by: str, *, may_wait: bool = False
    ) -> Started:
        """A firing that would not come again `may_wait` for its `workflow.lock` key."""
        if run_id := self.run_of(file, trigger, firing):
            return Started(run_id, False)
        candidate, options = (
            self._folder.candidate(file),
            Options(trigger=(trigger, workfile_json.encode(payload))),
        )
        with in_turn(self._turn):
            if run_id := self.run_of(file, trigger, firing):
                return Started(run_id, False)
            run_id = self.identity(file).run_id(trigger, firing)
            return self._create(candidate, {}, run_id, by, options, "in turn" if may_wait else "queued")

    def run_of(self, file: str, trigger: str, firing: str) -> str | None:
        """The ID of the run that a firing has had, though only its tombstone be left."""
        identity = self.identity(file)
        files = self._store.files(run_id := identity.run_id(trigger, firing))
        # In this order, since an eviction writes the tombstone before it removes the run.
        if run_exists(files) or tombstones.exists(files):
            return run_id
        earlier = identity.earlier_id(trigger, firing)
        return earlier if earlier != run_id and identity.owns_earlier(earlier) else None

    def retry(self, run_id: str, new_id: str | None, by: str, *, force: bool) -> Started:
        """With the run's own source, in its own directory."""
        invocation = replace(self._plain, actor=by)
        with open_run(self._store.files(run_id), run_id) as database:
            origin = Origin(database)
            candidate = origin.retained(invocation)
            fork = Fork(self._store, origin, candidate, {}, invocation, new_id, is_retry=True, force=force)
            if fork.exists():
                return Started(fork.run_id, False)
            with fork.admitted() as (_, is_new):
                return Started(fork.run_id, is_new)

    def _create(
        self,
        candidate: Candidate,
        props: JsonObject,
        run_id: str | None,
        by: str,
        options: Options,
        serving: Serving = "queued",
    ) -> Started:
        invocation = replace(
            self._plain, actor=by, directory=self._folder.path, options=options, serving=serving
        )
        with lifecycle.begun(self._store, candidate, props, invocation, run_id) as (run, is_new):
            return Started(run.record.run_id, is_new)
