"""Puts an execution together: its directories, its driver and its executor. Tidies up after it."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from perdure import limits
from perdure.definition.descriptor import workflow_run
from perdure.engine.driver import Director, Driver
from perdure.engine.run_dirs import RunFolders
from perdure.errors import (
    Diagnostic,
)
from perdure.execution import temp_dirs
from perdure.execution.current_run import installed
from perdure.execution.directories import RunDirectories
from perdure.execution.drivers.live import LiveDriver
from perdure.execution.executor import Executor
from perdure.execution.host import Host
from perdure.execution.isolation import IsolatedWorkspaceSync
from perdure.execution.job_queue import JobLimits
from perdure.execution.locations import RunLocations
from perdure.execution.orphan_processes import Survivor, survivors
from perdure.execution.programs import Watch, options_of, program_of
from perdure.execution.sealed_values import Sealer
from perdure.execution.workspace_sync import WorkspaceSync
from perdure.journal.models import Status
from perdure.journal.state import Progress
from perdure.languages.workflow import Workflow
from perdure.remote.routing import require_extra
from perdure.secrets.masking import Secrets
from perdure.store.keys import without_key
from perdure.store.models import ENDED
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.writer import RunWriter, tidy

if TYPE_CHECKING:
    from perdure.builds.build_context import BuildContext
    from perdure.builds.handler import GraphFiles


class GraphHooks(Struct, frozen=True):
    """What an execution of graphs needs from its caller, who knows of the store's other runs."""

    open_files: Callable[[Path, Path], "GraphFiles"]
    """Is given the run's directory and its scratch folder."""
    conclude: Callable[["BuildContext"], None]
    """Is called when a build has stopped, while its files are still there."""


class ExecutionPlan(Struct, frozen=True, kw_only=True):
    """An execution that has been admitted. The caller holds the run's executor lock."""

    database: RunDatabase
    writer: RunWriter
    progress: Progress
    workflow: Workflow
    locations: RunLocations
    secrets: Secrets
    environment: Mapping[str, str]
    host: Host
    jobs: int | None
    """In place of the number that the run was started with."""
    graphs: GraphHooks | None
    make_director: Callable[[], Director] | None
    watch: Watch | None


def execute(plan: ExecutionPlan) -> Status:
    return _Assembly(plan).execute()


class _Assembly:
    def __init__(self, plan: ExecutionPlan) -> None:
        assert plan.progress.settings is not None
        self._plan = plan
        self._options = options_of(plan.progress.settings)
        self._jobs = plan.jobs or self._options.jobs
        self._files = plan.database.files
        self._scratch = Path(os.path.realpath(self._files.scratch))
        self._sealer = Sealer(self._files, plan.environment, plan.host.warn)
        self._sealer.unseal(plan.progress, plan.secrets)

        sync = plan.writer.workspace, plan.secrets, self._sealer
        self._directory = plan.locations.directory
        self._workspace_sync = WorkspaceSync(*sync)
        if plan.workflow.requirements.isolated or self._options.legacy:
            self._directory = self._scratch / "workspace"
            self._workspace_sync = IsolatedWorkspaceSync(
                *sync, self._directory, plan.progress, plan.host.warn
            )
        # xmd's commands cannot see the Workspace.
        self._home = Path("/") if self._options.legacy else self._directory
        self._was_fleet_needless: Callable[[], bool] = lambda: False

    def execute(self) -> Status:
        plan, record = self._plan, self._plan.database.record
        graph_files = plan.graphs.open_files(self._home or Path("/"), self._scratch) if plan.graphs else None
        directories = RunDirectories(
            self._directory, self._home, plan.locations, graph_files, self._jobs or 1
        )
        alive, folders = (
            survivors(self._files, plan.progress),
            RunFolders(str(self._home), str(self._scratch)),
        )
        with contextlib.ExitStack() as stack:
            stack.enter_context(
                temp_dirs.opened(self._scratch, plan.secrets, self._sealer, is_in_use=bool(alive))
            )
            if graph_files:
                stack.callback(graph_files.close)
            director = plan.make_director() if plan.make_director else None
            driver = director or self._open_driver(stack, directories, alive)
            stack.enter_context(installed(workflow_run(record.run_id, record.descriptor, record.base)))
            executor = Executor(
                plan.database,
                plan.writer,
                plan.progress,
                plan.secrets,
                driver,
                plan.host,
                folders,
                self._workspace_sync,
                self._sealer,
                self._job_limits(),
                director,
            )
            status = executor.execute(
                lambda: program_of(plan.workflow, record.props, self._options, folders, plan.watch)
            )
            if status == "completed" and self._was_fleet_needless():
                message = "no step went to a worker; give steps a runs_on, or the run a --runs-on"
                plan.host.warn(Diagnostic("warning", "fleet.unused", message))
            if plan.graphs and graph_files and graph_files.build:
                plan.graphs.conclude(graph_files.build)
        self._tidy_up(status)
        return status

    def _open_driver(
        self, stack: contextlib.ExitStack, directories: RunDirectories, alive: Sequence[Survivor]
    ) -> Driver:
        plan, environment = self._plan, without_key(self._plan.environment)
        live = LiveDriver(
            plan.database, directories, self._workspace_sync, environment, plan.secrets, plan.host, alive
        )
        stack.callback(live.close)
        if plan.locations.fleet is None:
            return live
        require_extra()
        from perdure.execution.drivers.remote import FleetDriver

        remote = FleetDriver(
            live,
            plan.database,
            plan.progress,
            plan.locations.fleet,
            directories,
            plan.workflow.requirements.requires,
            self._workspace_sync,
            environment,
            plan.secrets,
            plan.host,
            self._sealer,
        )
        stack.callback(remote.close)
        self._was_fleet_needless = lambda: remote.was_needless
        return remote

    def _job_limits(self) -> JobLimits:
        if (fleet := self._plan.locations.fleet) is None or self._plan.make_director:
            return JobLimits(self._jobs or 1)
        return JobLimits(self._jobs or 1, self._jobs or limits.IN_FLIGHT, fleet.queue_of)

    def _tidy_up(self, status: Status) -> None:
        if status in ENDED:
            tidy(self._files)
        elif isinstance(self._workspace_sync, IsolatedWorkspaceSync) and self._sealer.items.names("file"):
            progress = self._plan.progress
            for record in self._plan.database.events(after=progress.last.sequence if progress.last else 0):
                progress.add(record)
            if not (progress.intents or progress.doubts):
                self._workspace_sync.put_away()
        if status in ("completed", "cancelled"):
            self._sealer.items.erase_values()
