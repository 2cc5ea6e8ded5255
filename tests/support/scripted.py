"""A driver with a scripted clock, under the real executor and store."""

from perdure.engine.requests import Action, Done, StepId, Unknown
from perdure.engine.run_dirs import RunFolders
from perdure.execution.executor import Executor
from perdure.execution.sealed_values import Sealer
from perdure.execution.workspace_sync import WorkspaceSync
from perdure.runs.open_run import locked_run
from perdure.secrets.masking import Secrets
from support.project import Execution


def action(name, seconds=1, effect="write"):
    return Action(StepId(name), "scripted", name, {"seconds": seconds}, effect)


class Crash(BaseException):
    """Nothing handles it, so whatever was not committed is lost."""


class ScriptedDriver:
    """Each action takes the seconds that it names, and gives its own name."""

    def __init__(self, now=0.0, crash_at=None):
        self.time = now
        self.started = []
        self._crash_at = crash_at
        self._due = {}

    def now(self):
        return self.time

    def reserve(self, action):
        return True

    def check(self, action):
        pass

    def start(self, action, idempotency_key):
        self.started.append((action.name, self.time))
        self._due[action.step] = self.time + action.arguments["seconds"], action, Done(action.name)

    def cut(self, action, cause):
        self._due[action.step] = self.time, action, Unknown(cause)

    def poll(self, until):
        self.time = min([due for due, _, _ in self._due.values()] + ([] if until is None else [until]))
        if self._crash_at is not None and self.time >= self._crash_at:
            raise Crash
        ended = [step for step, (due, _, _) in self._due.items() if due <= self.time]
        return [self._due.pop(step)[1:] for step in ended]

    def recover(self, action, idempotency_key):
        return Unknown("crash")

    def forget(self, action, outcome):
        pass


def execute(project, program, driver):
    """Executes `program` as the run "r", whose own runbook is never read."""
    if not project.store.files("r").database.exists():
        project.start("<Approve>never asked</Approve>", interrupted=True)
    host, secrets = Execution(), Secrets({}, guessing=True)
    with locked_run(project.store, "r") as run:
        run.writer.begin_execution("2026-01-01T00:00:00.000Z")
        sealer = Sealer(run.files, project.env)
        executor = Executor(
            run.database,
            run.writer,
            run.progress,
            secrets,
            driver,
            host,
            RunFolders("", ""),
            WorkspaceSync(run.writer.workspace, secrets, sealer),
            sealer,
        )
        host.status = executor.execute(program)
    return host
