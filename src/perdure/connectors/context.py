"""What action handlers are given: by an execution or a worker, and by a dry run."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from perdure.connectors.shell.supervisor import Supervisor
from perdure.connectors.threads import ActionThreads
from perdure.definition.canonical_json import JsonObject
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Cause, Outcome, Step, StepId, Unknown
from perdure.secrets.masking import Secrets


class StepPaths(Struct, frozen=True):
    """Where a step's process finds its files."""

    home: str
    variables: dict[str, str]
    """The environment variables that name a node's files."""
    task: JsonObject
    """A node's `workdir`, `inputs` and `artifacts`, and more for a Python action."""

    def moved(self, move: Callable[[str], str]) -> "StepPaths":
        def move_all(paths: dict[str, str]) -> dict[str, str]:
            return {name: move(path) for name, path in paths.items()}

        task = self.task
        paths = {
            "workdir": move(task["workdir"]),
            "inputs": move_all(task["inputs"]),
            "artifacts": move_all(task["artifacts"]),
            "modules": list(map(move, task.get("modules", ()))),
        }
        return StepPaths(move(self.home), move_all(self.variables), task | paths)


class StepFiles(Protocol):
    """The files that this machine keeps for the steps under way. The store provides them."""

    def note_process(self, step: StepId, group: bytes) -> None:
        """Notes the step's encoded process group, so that a later executor can find it."""

    def spool(self, step: StepId, stream: str, data: bytes) -> None:
        """Adds masked output to what followers of the logs can read."""

    def spooled(self, step: StepId, stream: str) -> tuple[int, bytes]:
        """How many bytes of an earlier executor's spool have been dropped, and the rest."""

    def bundle_folder(self) -> str:
        """A folder with the files of the run's bundle."""


class Watcher(Protocol):
    """Whoever watches the steps run."""

    def print(self, piece: tuple[str, bytes]) -> None:
        """Shows masked output on the stream that the piece names."""

    def interrupted(self) -> bool:
        """Whether this process has been signalled to stop."""


class LiveBindings:
    """The values of services and ephemeral blocks, which are never stored. An action names its scopes."""

    def __init__(self) -> None:
        self._scopes: dict[int, JsonObject] = {}

    def seen_by(self, action: Action) -> JsonObject:
        scopes = action.arguments.get("live", ())
        return {name: value for scope in scopes for name, value in self._scopes.get(scope, {}).items()}

    def add(self, action: Action, values: JsonObject) -> None:
        self._scopes.setdefault(action.arguments["live"][-1], {}).update(values)


class ActionContext:
    """What the handlers of one execution share. On a worker, each attempt has a context of its own."""

    def __init__(
        self,
        *,
        run_id: str,
        sources: Mapping[str, bytes],
        environment: Mapping[str, str],
        secrets: Secrets,
        step_files: StepFiles,
        watcher: Watcher,
        paths_of: Callable[[Action], StepPaths],
        started_at: str = "",
        directory: Path | None = None,
        gives_up: Callable[[Action, float], bool] = lambda action, since: False,
        logs_captures: bool = True,
    ) -> None:
        self.run_id = run_id
        self.started_at = started_at
        self.sources = sources
        """The files of the run's bundle, by path."""
        self.environment = {**environment, "PERDURE_RUN_ID": run_id}
        """What every process inherits."""
        self.secrets = secrets
        self.step_files = step_files
        self.watcher = watcher
        self.paths_of = paths_of
        """Prepares the files of an action's process, or raises OSError."""
        self.directory = directory
        """Where actions on files work. A worker has none."""
        self.gives_up = gives_up
        """A handler that blocks the executor calls this often, with the time at which the action began. True
        means that it should stop waiting."""
        self.logs_captures = logs_captures
        """False on a worker if the runner has said that the action's captured streams are not logged."""
        self.supervisor = Supervisor()
        self.threads = ActionThreads(self.supervisor.wake)
        self.live = LiveBindings()
        self.reports: list[tuple[Action, Outcome | Up]] = []
        """What the next poll will return."""
        self._idle: set[StepId] = set()

    def report(self, action: Action, news: Outcome | Up) -> None:
        """Delivers news that is not the end of a process or a thread. Only the executor's thread may."""
        self.reports.append((action, news))

    def take_reports(self) -> list[tuple[Action, Outcome | Up]]:
        reports, self.reports = self.reports, []
        return reports

    def keep_values(self, action: Action, values: JsonObject) -> Up:
        """Keeps a background action up, with nothing running, until it is cut off."""
        self.live.add(action, values)
        self._idle.add(action.step)
        return Up()

    def cut(self, action: Action, cause: Cause) -> None:
        """Stops the action's process or thread, whichever it has."""
        if action.step in self._idle:
            self._idle.remove(action.step)
            self.report(action, Unknown(cause))
        self.threads.cut(action, cause)
        self.supervisor.cut(action, cause)


class DryRunContext:
    """Where a dry run shows its steps, and what it knows of the files that a real run would have by now."""

    def __init__(self, directory: Path, say: Callable[[str], None]) -> None:
        self.directory = directory
        self.say = say
        self.changed_by: str | None = None
        """The last step that may have changed any file."""
        self.written: dict[str, str] = {}
        """By path, the content that steps would have written since the last command."""

    def note_change(self, action: Action, *, any_file: bool = False) -> None:
        """A real run would have changed files by now. With `any_file`, also those that steps have written."""
        self.changed_by = action.step.path
        if any_file:
            self.written.clear()

    def note_write(self, path: str, content: str | None) -> None:
        """A real run would have written the file by now or, without `content`, have removed it."""
        if content is None:
            self.written.pop(path, None)
        else:
            self.written[path] = content

    def show_step(self, step: Step, summary: str, detail: str = "") -> None:
        lines = [f"# step {step.step.path} ({step.position}): {summary}", detail.strip("\n")]
        self.say("\n".join(filter(None, lines)) + "\n")
