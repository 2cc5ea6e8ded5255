"""The driver whose outcomes come from the world."""

import functools
import os
import time
from collections.abc import Mapping, Sequence

from perdure.connectors import files, threads
from perdure.definition.canonical_json import SAFE_INTEGER, JsonObject, plain
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Cause, Done, Failed, Outcome, StepError, StepId, Unknown
from perdure.errors import WorkflowEnvironmentError, WorkflowStepAliveError
from perdure.execution.directories import Site, unusable_files
from perdure.execution.drivers.processes import Commands, LiveBindings
from perdure.execution.edited_files import EditedFiles
from perdure.execution.host import Busy, Host
from perdure.execution.orphan_processes import Survivor
from perdure.execution.workspace_sync import Retention
from perdure.secrets.masking import Secrets
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.inbox import CANCEL, Inbox


def clock_reading() -> JsonObject:
    return {"now": int(time.time() * 1000), "seed": int.from_bytes(os.urandom(8)) & SAFE_INTEGER}


def carry_out_work(action: Action, given: JsonObject) -> Outcome:
    assert action.work is not None and action.timeout is not None
    deadline = time.monotonic() + action.timeout
    try:
        return Done({"clock": given["clock"]} | action.work(given, lambda: deadline - time.monotonic()))
    except TimeoutError:
        return Unknown("timeout")
    except StepError as error:
        return Failed(error.code, error.message)


_ON_FILES = "lookup", "measure", "collect", "screen", "publish"


class LiveDriver:
    def __init__(
        self,
        database: RunDatabase,
        site: Site,
        retention: Retention,
        environment: Mapping[str, str],
        secrets: Secrets,
        host: Host,
        survivors: Sequence[Survivor],
    ) -> None:
        self._inbox = Inbox(database.files)
        self._record = database.record
        self._environment = environment
        self._site = site
        self._directory = site.directory
        self._retention = retention
        self._secrets = secrets
        self._host = host
        self._survivors = survivors
        self._live = LiveBindings()
        self._edited = EditedFiles(database, site.where)
        sources = database.bundle.sources if database.bundle else {}
        run = database.files, database.record.run_id, sources
        self._commands = Commands(*run, environment, secrets, host, self._live, has_survivors=bool(survivors))
        self.wake = self._commands.shell.wake
        self._jobs = threads.Jobs(self.wake)
        self._idle: set[StepId] = set()
        """The background actions that are up, and have nothing running."""
        self._ended: list[tuple[Action, Outcome | Up]] = []
        host.while_blocked = self._supervise

    def close(self) -> None:
        """Ends whatever is still running."""
        self._commands.close()

    def now(self) -> float:
        return time.time()

    def reserve(self, action: Action) -> bool:
        return True

    def check(self, action: Action) -> None:
        for each in self._survivors:
            # Nor can anything find out what became of a command that has not ended.
            is_about_it = f"{action.step.path}.(reconcile)".startswith(f"{each.step.path}.(reconcile)")
            if is_about_it and each.group.may_be_alive():
                raise WorkflowStepAliveError(
                    f"an earlier attempt at step {each.step.path} may still be running"
                )
        needs_directory = (
            action.type == "workspace_file"
            or "streams" in action.arguments
            or action.type in _ON_FILES
            or action.uses_files
        )
        if needs_directory:
            self._retention.prepare()
        if needs_directory and not (self._directory and self._directory.is_dir()):
            raise WorkflowEnvironmentError(
                f"step {action.step.path} ({action.position}) needs the run's directory, which is gone;"
                " resume with --dir to name another"
            )
        if self._site.home:
            self._edited.refuse_use(action, self._site.home)

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up | None:
        if action.work:
            return self._work(action)
        if action.type == "clock":
            return Done(clock_reading())
        if action.type == "run":
            return Done({"value": plain({"id": self._record.run_id, "started_at": self._record.created_at})})
        if action.type in ("http", "fetch", "agent"):
            from perdure.execution.drivers import http_exchanges

            given = action, idempotency_key, self._environment
            work = functools.partial(
                http_exchanges.perform, *given, secrets=self._secrets, directory=self._directory
            )
            self._jobs.start(action, work)
            return None
        assert self._directory is not None
        if action.type == "workspace_file":
            return Done(files.perform(action.arguments, self._directory, idempotency_key))
        if (workshop := self._site.workshop) and action.type in _ON_FILES:
            self._jobs.start(action, functools.partial(workshop.perform, action))
            return None
        try:
            place, _ = self._site.circumstances(action)
        except OSError as error:
            return unusable_files(error)
        return self._commands.start(action, idempotency_key, place)

    def cut(self, action: Action, cause: Cause) -> None:
        if action.step in self._idle:
            self._idle.remove(action.step)
            self._ended.append((action, Unknown(cause)))
        self._jobs.cut(action, cause)
        self._commands.cut(action, cause)

    def poll(self, until: float | None) -> list[tuple[Action, Outcome | Up]]:
        ended, self._ended = [*self._ended, *self._jobs.collect()], []
        seconds = 0 if ended else float("inf") if until is None else until - self.now()
        for action, outcome in self._commands.poll(seconds):
            ended.append((action, outcome))
            if isinstance(outcome, Up) and action.type == "eval":
                self._idle.add(action.step)
        return [*ended, *self._jobs.collect()]

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        for survivor in self._survivors:
            # It would never end by itself, and nothing depends on how it ends.
            if action.background and survivor.step == action.step:
                survivor.kill()
        return self._commands.recover(action, idempotency_key)

    def forget(self, action: Action, outcome: Outcome) -> None:
        if self._site.workshop and isinstance(outcome, Done):
            self._site.workshop.forget(action)
        self._commands.forget(action)

    def _work(self, action: Action) -> Outcome | Up:
        given, busy = (
            {"clock": clock_reading(), "live": self._live.seen_by(action)},
            Busy.of(action, self.now()),
        )

        def gives_up() -> bool:
            self._host.working([busy])
            return self._supervise() or self._host.interrupted()

        outcome: Outcome = threads.alone(lambda: carry_out_work(action, given), gives_up)
        if not isinstance(outcome, Done):
            return outcome
        if action.background:
            self._host.print(("stderr", self._secrets.mask(outcome.value["logs"]).encode(errors="replace")))
            self._live.add(action, outcome.value["live"])
            self._idle.add(action.step)
            return Up()
        # The values are only for people, and no mask would find a secret that the block has worked on.
        if self._secrets.spellings:
            return Done({"clock": given["clock"], "withheld": True})
        return Done(self._secrets.mask_json(outcome.value))

    def _supervise(self) -> bool:
        self._commands.shell.keep_deadlines()
        return self._inbox.has(CANCEL)
