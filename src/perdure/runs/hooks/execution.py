"""Fires a run's own hooks: while it is executed, when that stops, and when it is cancelled or found ended.

A thread fires those that fall due while the run goes on, so that a slow hook delays no step and no timer.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from perdure.errors import Diagnostic, PerdureError
from perdure.execution import assembly, sealed_values
from perdure.execution.assembly import ExecutionPlan
from perdure.execution.host import Host
from perdure.execution.locations import RunLocations
from perdure.journal.models import Status
from perdure.journal.state import Progress
from perdure.runs import env_files
from perdure.runs.hooks.firing import HookRunner
from perdure.runs.hooks.occurrences import RunFollower
from perdure.runs.hooks.report import sentence
from perdure.runs.invocation import Invocation
from perdure.runs.open_run import OpenRun
from perdure.runs.status import RunStatus
from perdure.secrets.masking import Secrets
from perdure.store.local.hook_log import FiredHook, HookLog
from perdure.store.models import ENDED
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.paths import RunFiles

_PAUSE_SECONDS = 0.1
"""How long the thread rests between two looks at the journal, however fast the run commits."""


def execute_with_hooks(plan: ExecutionPlan) -> Status:
    host = plan.host
    runner = runner_for(plan.database, plan.progress, plan.environment, plan.secrets)
    runner = replace(runner, directory=plan.locations.directory, interrupted=host.interrupted)
    hooks = _RunHooks(plan.database.files, runner, host)
    try:
        with hooks.following() as plan.writer.after_commit:
            status = assembly.execute(plan)
    except PerdureError as error:
        hooks.fire_at_stop(str(error))
        raise
    if status in ENDED and host.interrupted():
        # The signal came too late to stop the run, and nothing is going to resume it.
        hooks.runner = replace(runner, interrupted=lambda: False)
    hooks.fire_at_stop()
    return status


def fire_after_crash(run: OpenRun, invocation: Invocation) -> bool:
    """For a run that has ended, whose executor may have died before its hooks. Says whether any was due."""
    invocation = env_files.applied(invocation)
    return fire_for_ended(run, invocation.environment, invocation.host)


def fire_for_ended(run: OpenRun, environment: Mapping[str, str], host: Host) -> bool:
    runner = runner_for(run.database, run.progress, environment)
    hooks = _RunHooks(run.files, replace(runner, interrupted=host.interrupted), host)
    hooks.fire_at_stop()
    return hooks.has_fired


def runner_for(
    database: RunDatabase, progress: Progress, environment: Mapping[str, str], secrets: Secrets | None = None
) -> HookRunner:
    """Without the `secrets` of an execution, it reads the run's env files and finds its secrets itself."""
    assert progress.settings is not None
    retrieval = database.retrieval()
    locations = RunLocations.stored(retrieval and retrieval.metadata)
    if secrets is None:
        # A hook that lacks a variable is logged as failed, which is no reason to refuse a cancellation.
        with contextlib.suppress(PerdureError):
            environment = env_files.applied(
                Invocation(Host(), environment, ""), locations.env_files
            ).environment
        declared = {name: environment[name] for name in progress.settings.secrets if name in environment}
        secrets = Secrets(declared, guessing=progress.settings.secret_detection)
        sealed_values.unseal(database.files, environment, secrets, progress)
    # With the store's path, a `perdure` command in a script finds the run.
    store = {"PERDURE_RUNS": str(database.files.database.parent)} if database.files.durable else {}
    return HookRunner(
        hooks=progress.settings.hooks,
        environment={**environment, **store},
        secrets=secrets,
        directory=locations.directory,
        sources=database.bundle.sources if database.bundle else {},
    )


class _RunHooks:
    """The caller holds the executor lock. This reads the run through connections of its own, and so sees
    only what is committed."""

    def __init__(self, files: RunFiles, runner: HookRunner, host: Host) -> None:
        self.runner = runner
        self.has_fired = False
        self._files = files
        self._host = host
        self._log = HookLog(files)
        self._follower = RunFollower()
        self._committed, self._stopping = threading.Event(), threading.Event()

    @contextlib.contextmanager
    def following(self) -> Iterator[Callable[[], None] | None]:
        """Gives the function to call after each commit, if any hook can fall due before the run stops."""
        self._log.create()
        if not any(hook.callee or hook.on not in ENDED for hook in self.runner.hooks):
            yield None
            return
        thread = threading.Thread(target=self._follow, name="hooks")
        thread.start()
        try:
            yield self._committed.set
        finally:
            self._stopping.set()
            self._committed.set()
            thread.join()

    def fire_at_stop(self, fault: str | None = None) -> None:
        try:
            with open_run(self._files, None, verified=True) as database:
                self._follower.catch_up(database)
                run = RunStatus(database, executing=False, progress=self._follower.progress)
            # An error that came before the execution's first commit is a refusal, which changes nothing.
            self._fire(run, fault if run.record.status in ("interrupted", "running") else None)
        except PerdureError as error:
            self._host.warn(Diagnostic("warning", "hook.failed", f"the hooks cannot be fired: {error}"))

    def _follow(self) -> None:
        while self._committed.wait() and not self._stopping.is_set():
            self._committed.clear()
            # What an error keeps from firing here is still due when the execution stops.
            with contextlib.suppress(PerdureError):
                with open_run(self._files, None, verified=True) as database:
                    is_news = self._follower.catch_up(database)
                    run = is_news and RunStatus(database, executing=True, progress=self._follower.progress)
                if run and run.record.status not in ENDED:
                    self._fire(run)
            if self._stopping.wait(_PAUSE_SECONDS):
                return

    def _fire(self, run: RunStatus, fault: str | None = None) -> None:
        for fired in self.runner.fire(self._follower.occurrences(run, fault), self._files, self._log):
            self._report(fired)

    def _report(self, fired: FiredHook) -> None:
        self.has_fired = True
        if fired.failure:
            message = sentence(fired)
            self._host.warn(Diagnostic("warning", "hook.failed", message[0].lower() + message[1:]))
