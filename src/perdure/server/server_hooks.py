"""Fires a server's own hooks for all its runs, and those of a run's hooks that no executor is left to fire.

The server's loop only leaves files: the name of a run to watch, or a notice of a death or a skip. Threads
carry the hooks out and then remove the file, so a slow hook holds no run up, and a restart loses none.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import msgspec
from msgspec.structs import replace

from perdure.definition.canonical_json import fingerprint
from perdure.errors import PerdureError, WorkflowRequestError, WorkflowRunNotFoundError
from perdure.journal.settings import Hook
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.hooks import EVENTS, read_hooks
from perdure.languages.common.source import Source
from perdure.languages.common.yaml import nodes
from perdure.languages.common.yaml.loader import load
from perdure.next_commands import command
from perdure.runs.hooks.checks import check_urls, url_variables
from perdure.runs.hooks.execution import runner_for
from perdure.runs.hooks.firing import HookRunner
from perdure.runs.hooks.occurrences import Occurrence, RunFollower, occurrence_of
from perdure.runs.hooks.report import sentence
from perdure.runs.status import look_at, status
from perdure.runs.summaries import summary
from perdure.secrets.masking import Secrets
from perdure.store.local import disk
from perdure.store.local.hook_log import FiredHook, HookLog
from perdure.store.local.watched_runs import ANY_SERVER, WatchedRuns
from perdure.store.models import ENDED
from perdure.store.sqlite.database import RunDatabase, open_run, run_exists
from perdure.store.sqlite.locks import has_executor, in_turn
from perdure.store.sqlite.paths import RunFiles, Store

SERVER_EVENTS = *EVENTS, "died", "skipped"
_THREADS = 4


def read_server_hooks(path: Path, environment: Mapping[str, str]) -> tuple[Hook, ...]:
    """Reads the file of `serve --hooks`, and refuses hooks that could not fire."""
    try:
        source = Source(str(path), path.read_bytes())
    except OSError as error:
        raise WorkflowRequestError(f"cannot read {path}: {error.strerror}") from None
    document = load(source, 0, len(source.text), Report())
    if not isinstance(document, nodes.Mapping) or list(document) != ["on"]:
        raise WorkflowRequestError(
            f"{path} must have only the key on, as in on: {{failed: [{{notify: URL}}]}}"
        )
    hooks = read_hooks(document, SERVER_EVENTS)
    check_urls(hooks, environment)
    return hooks


class ServerHooks:
    def __init__(
        self,
        store: Store,
        folder: Path,
        hooks: tuple[Hook, ...],
        environment: Mapping[str, str],
        private: Callable[[], Collection[str]],
        log: Callable[[str], None],
        interrupted: Callable[[], bool],
    ) -> None:
        """`private` gives the server's own variables, which a hook gets only if they are declared for it."""
        self.hooks = hooks
        self.watched = WatchedRuns(store, str(folder))
        self._left_to_any = WatchedRuns(store, ANY_SERVER)
        self._notices = self.watched.path.with_suffix(".notices")
        self._store = store
        self._folder = folder
        self._environment = environment
        self._private = private
        self._log = log
        self._interrupted = interrupted
        self._pool = ThreadPoolExecutor(_THREADS, "hooks")
        self._under_way: dict[str, Future[None]] = {}
        self._seen: dict[str, object] = {}
        """For each watched run, how its files looked when its hooks were last seen to."""
        self._errors: set[str] = set()
        self._logging = threading.Lock()

    # What the loop tells it

    def launching(self, run_id: str) -> None:
        if self.hooks:
            self.watched.add(self._store.files(run_id))
            self._note_death(run_id, None)

    def executor_ended(self, run_id: str, crash: str | None, *, has_fault: bool) -> None:
        if crash or has_fault:
            self.watched.add(self._store.files(run_id))
        if crash:
            self._note_death(run_id, crash)

    def skipped(self, file: str, run_id: str, why: str) -> None:
        """`run_id` is the ID that the instant's run would have had."""
        self._leave_notice(
            Occurrence(
                event="skipped",
                key=f"skipped:{why}",
                run_id=run_id,
                workflow=file,
                headline="was not started by its schedule",
                detail=why,
                next_command=command("list"),
            )
        )

    def look(self) -> None:
        """Has the threads see to each notice, and to each watched run that has changed."""
        self._under_way = {name: work for name, work in self._under_way.items() if not work.done()}
        for files in self._left_to_any.all():
            self.watched.add(files)
            self._left_to_any.remove(files)
        with contextlib.suppress(FileNotFoundError):
            for name in os.listdir(self._notices):
                if name.endswith(".json") and name not in self._under_way:
                    self._under_way[name] = self._pool.submit(self._guarded, self._deliver, name)
        for files in self.watched.all():
            if files.stem not in self._under_way and self._seen.get(files.stem) != _signature(files):
                self._under_way[files.stem] = self._pool.submit(self._guarded, self._see_to, files.stem)

    def close(self) -> None:
        """Waits for the hooks under way. The rest stay due for the next server."""
        self._pool.shutdown(cancel_futures=True)

    def _note_death(self, run_id: str, crash: str | None) -> None:
        """Without a `crash`, the executor may still have died, along with the server that watched it."""
        if not any(hook.on == "died" for hook in self.hooks):
            return
        with contextlib.suppress(PerdureError):
            run = status(self._store, run_id)
            if crash or run.state == "abandoned":
                is_midway = run.state == "abandoned" and run.executions
                which = run.executions[-1].execution_id if is_midway else timestamp(time.time())
                self._leave_notice(
                    occurrence_of(
                        run,
                        event="died",
                        key=f"died:{which}",
                        headline="has lost its executor",
                        detail=f"The process died, since {crash}." if crash else "",
                        next_command=command("status", run_id),
                    )
                )

    def _leave_notice(self, occurrence: Occurrence) -> None:
        path = self._notices / f"{fingerprint([occurrence.run_id, occurrence.key])}.json"
        if any(hook.on == occurrence.event for hook in self.hooks) and not path.exists():
            with disk.storage_errors():
                disk.replace_private(path, msgspec.json.encode(occurrence))

    # What the threads do

    def _guarded(self, work: Callable[[str], None], name: str) -> None:
        """Work that fails is tried again at the next look, and its error is logged once."""
        try:
            work(name)
        except Exception as error:
            # The message of an error that is not ours may quote a secret.
            why = str(error) if isinstance(error, PerdureError) else f"it met a {type(error).__name__}"
            with self._logging:
                if why not in self._errors:
                    self._errors.add(why)
                    self._log(f"warning: the server cannot fire a hook: {why}")

    def _deliver(self, name: str) -> None:
        # Another server of this folder may have found the same notice.
        with in_turn(self._notices.with_suffix(f".{name[0]}.lock")):
            if not (path := self._notices / name).exists():
                return
            occurrence = msgspec.json.decode(path.read_bytes(), type=Occurrence)
            runner, files = self._own_runner(), self._store.files(occurrence.run_id)
            if run_exists(files):
                self._report(occurrence.run_id, runner.fire([occurrence], files, HookLog(files)))
            else:
                fired = (
                    runner.entry(hook, occurrence, runner.carry_out(hook, occurrence))
                    for hook in runner.hooks_for(occurrence)
                )
                self._report(occurrence.run_id, fired)
            if not self._interrupted():
                path.unlink()

    def _see_to(self, stem: str) -> None:
        files = RunFiles(self._store.root, stem)
        signature, is_free, follower = _signature(files), not has_executor(files), RunFollower()
        runners = [self._own_runner()]
        try:
            with open_run(files, None) as database:
                run = look_at(database, lambda database: _caught_up(follower, database))
                if (settings := run.progress.settings) and settings.hooks and is_free:
                    environment = self._without_private((*settings.secrets, *settings.env))
                    runner = runner_for(database, run.progress, environment)
                    runners.insert(0, replace(runner, interrupted=self._interrupted))
        except WorkflowRunNotFoundError:
            self._forget(files)
            return
        if settings:
            # What a hook of the server's prints may hold any secret that the server has for the run.
            runners[-1].secrets.learn(*(self._environment.get(name, "") for name in settings.secrets))
        if not summary(run).dry_run:
            for runner in runners:
                self._report(run.record.run_id, runner.fire(follower.occurrences(run), files, HookLog(files)))
        self._seen[stem] = signature
        has_hooks = bool(self.hooks or (settings and settings.hooks))
        is_over = run.record.status in ENDED or run.served is None or not has_hooks
        if is_free and is_over and not self._interrupted():
            self._forget(files)

    def _forget(self, files: RunFiles) -> None:
        self.watched.remove(files)
        self._seen.pop(files.stem, None)

    def _own_runner(self) -> HookRunner:
        environment = self._without_private(url_variables(self.hooks))
        hidden = {name: self._environment[name] for name in self._private() if name in self._environment}
        return HookRunner(
            hooks=self.hooks,
            environment=environment | {"PERDURE_RUNS": str(self._store.root)},
            secrets=Secrets(hidden, guessing=True),
            directory=self._folder,
            by_server=True,
            interrupted=self._interrupted,
        )

    def _without_private(self, declared: Collection[str]) -> dict[str, str]:
        private = set(self._private()).difference(declared)
        return {name: value for name, value in self._environment.items() if name not in private}

    def _report(self, run_id: str, fired: Iterator[FiredHook]) -> None:
        for each in fired:
            if each.failure:
                self._log(f"{run_id}: {sentence(each)}")


def _caught_up(follower: RunFollower, database: RunDatabase) -> Progress:
    follower.catch_up(database)
    return follower.progress


def _signature(files: RunFiles) -> object:
    """Changes with the run's journal, its served marker and its executor."""
    found: list[object] = [has_executor(files)]
    for path in (files.database, files.companions()[0], files.served):
        # A reader makes an empty log, which is no change.
        with contextlib.suppress(OSError):
            if (stat := path.stat()).st_size:
                found.append((stat.st_mtime_ns, stat.st_size))
    return found
