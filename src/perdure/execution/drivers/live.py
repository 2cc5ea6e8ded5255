"""The driver whose outcomes come from this machine. It gives the action handlers the run's directory, store
and host, and refuses a step that cannot safely begin here."""

import os
import time
from collections.abc import Mapping, Sequence

from perdure.connectors.context import ActionContext
from perdure.connectors.registry import WORK
from perdure.connectors.runner import ActionRunner
from perdure.engine import step_path
from perdure.engine.requests import Action, Done, Outcome
from perdure.engine.step_path import Role
from perdure.errors import WorkflowEnvironmentError, WorkflowStepAliveError
from perdure.execution.directories import RunDirectories
from perdure.execution.edited_files import EditedFiles
from perdure.execution.host import BusyStep, Host
from perdure.execution.orphan_processes import Survivor, remove_bindings_file
from perdure.execution.workspace_sync import WorkspaceSync
from perdure.secrets.masking import Secrets
from perdure.store.keys import without_key
from perdure.store.local.step_files import LocalStepFiles
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.inbox import CANCEL, Inbox


class LiveDriver(ActionRunner):
    def __init__(
        self,
        database: RunDatabase,
        directories: RunDirectories,
        workspace_sync: WorkspaceSync,
        environment: Mapping[str, str],
        secrets: Secrets,
        host: Host,
        survivors: Sequence[Survivor],
    ) -> None:
        sources = database.bundle.sources if database.bundle else {}
        self._step_files = LocalStepFiles(database.files, sources, has_survivors=bool(survivors))
        context = ActionContext(
            run_id=database.record.run_id,
            started_at=database.record.created_at,
            sources=sources,
            environment=without_key(environment),
            secrets=secrets,
            step_files=self._step_files,
            watcher=host,
            paths_of=directories.paths_of,
            directory=directories.directory,
            gives_up=self._gives_up,
        )
        super().__init__(context)
        self.now = time.time
        self._inbox = Inbox(database.files)
        self._directories = directories
        # With the dot, one system call says that it exists and is a directory.
        self._directory = f"{directories.directory}/." if directories.directory else ""
        self._workspace_sync = workspace_sync
        self._host = host
        self._survivors = survivors
        self._edited = EditedFiles(database, directories.where)
        if directories.graph_files:
            directories.graph_files.install_in(self, context)
        host.call_while_blocked(self._supervise)

    def check(self, action: Action) -> None:
        if self._survivors:
            self._refuse_beside_survivor(action)
        handler = self._handlers[WORK if action.work else action.type]
        if handler.runs_process or handler.needs_directory(action):
            self._workspace_sync.prepare()
            if not os.access(self._directory, os.F_OK):
                raise WorkflowEnvironmentError(
                    f"step {action.step.path} ({action.position}) needs the run's directory, which is gone;"
                    " resume with --dir to name another"
                )
        if handler.runs_script and self._directories.home:
            self._edited.refuse_use(action, self._directories.home)

    def _refuse_beside_survivor(self, action: Action) -> None:
        """While a command lives on, its step may be neither taken again nor reconciled."""
        path = action.step.path
        for survivor in self._survivors:
            reconcile = step_path.join(survivor.step.path, Role.RECONCILE)
            is_about_it = path == survivor.step.path or path.startswith(reconcile)
            if is_about_it and survivor.group.may_be_alive():
                raise WorkflowStepAliveError(
                    f"an earlier attempt at step {survivor.step.path} may still be running"
                )

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        for survivor in self._survivors:
            # A daemon would never end by itself, and nothing depends on how it ends.
            if action.background and survivor.step == action.step:
                survivor.kill()
        if "bindings" in action.arguments:
            remove_bindings_file(action.step, idempotency_key)
        return super().recover(action, idempotency_key)

    def forget(self, action: Action, outcome: Outcome) -> None:
        handler = self._handlers[WORK if action.work else action.type]
        handler.committed(action, outcome)
        if handler.runs_process:
            self._step_files.forget(action.step)
            if self._directories.graph_files and isinstance(outcome, Done):
                self._directories.graph_files.process_ended(action.step)

    def close(self) -> None:
        super().close()
        self._step_files.close()

    def _gives_up(self, action: Action, since: float) -> bool:
        self._host.working([BusyStep.of(action, since)])
        return self._supervise() or self._host.interrupted()

    def _supervise(self) -> bool:
        """Runs while the executor is blocked. Returns whether the run has been cancelled."""
        self._context.supervisor.keep_deadlines()
        return self._inbox.has(CANCEL)
