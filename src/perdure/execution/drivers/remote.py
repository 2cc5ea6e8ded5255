"""The driver that sends steps to workers on other machines. It leaves all other steps to the live driver."""

from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from perdure import limits
from perdure.connectors import registry
from perdure.connectors.shell.process_handler import unusable_files
from perdure.definition import printed
from perdure.definition.canonical_json import JsonObject, fingerprint
from perdure.engine import streams
from perdure.engine.driver import Left, News, Placement, Returned, Up
from perdure.engine.requests import Action, Cause, Done, Outcome, StepId, Unknown
from perdure.errors import Diagnostic, WorkflowFleetError
from perdure.execution import declared_environment
from perdure.execution.directories import RunDirectories
from perdure.execution.drivers.live import LiveDriver
from perdure.execution.drivers.remote_orders import OrderContext, RemoteStep
from perdure.execution.host import Host
from perdure.execution.locations import RunLocations
from perdure.execution.sealed_values import Sealer
from perdure.execution.workspace_sync import WorkspaceSync
from perdure.journal.state import Progress
from perdure.remote.attempts import AttemptTracker, RemoteAttempt
from perdure.remote.messages import TransitError
from perdure.remote.objects import Objects
from perdure.remote.routing import Fleet
from perdure.secrets.masking import Secrets
from perdure.store.local.spool import Spool
from perdure.store.sqlite.database import RunDatabase


class FleetDriver:
    def __init__(
        self,
        local: LiveDriver,
        database: RunDatabase,
        progress: Progress,
        fleet: Fleet,
        directories: RunDirectories,
        requires: tuple[str, ...],
        workspace_sync: WorkspaceSync,
        environment: Mapping[str, str],
        secrets: Secrets,
        host: Host,
        sealer: Sealer,
    ) -> None:
        settings = progress.settings
        assert settings is not None
        self._local = local
        self._fleet = fleet
        self._workspace_sync = workspace_sync
        self._host = host
        self._is_open = True
        objects = Objects(fleet.objects, lambda: self._is_open) if fleet.objects else None
        requires = requires if fleet.takes_all else ()
        self._context = OrderContext(
            database, settings, directories, requires, environment, secrets, objects, sealer
        )
        # A retry has its source's nonce, so that its steps keep their keys, and is another run all the same.
        self._identity = [settings.nonce, database.record.run_id, database.record.created_at]
        self._placed = progress.in_flight
        before = RunLocations.stored((stored := database.retrieval()) and stored.metadata).fleet
        self._awaits_objects = bool(self._placed and before and before.objects == fleet.objects)
        self._has_local_doubts = bool(progress.doubts or progress.intents.keys() - self._placed.keys())
        self._tracker = AttemptTracker(fleet, environment, local.wake, is_patient=host.patience == "replies")
        self._under_way: dict[RemoteAttempt, tuple[Action, RemoteStep]] = {}
        self._by_step: dict[StepId, RemoteAttempt] = {}
        self._losses: Counter[str] = Counter()
        self._warned: set[str] = set()
        self._has_sent, self._has_run_here = progress.has_placed, False

    @property
    def was_needless(self) -> bool:
        """Whether steps that workers could have taken all ran here, because none named a queue."""
        return self._has_run_here and not (self._has_sent or self._fleet.takes_all)

    def close(self) -> None:
        self._is_open = False
        self._tracker.close()

    def now(self) -> float:
        return self._local.now()

    def reserve(self, action: Action) -> bool:
        return self._fleet.queue_of(action) is not None or self._local.reserve(action)

    def check(self, action: Action) -> Placement | None:
        self._local.check(action)
        if (queue := self._fleet.queue_of(action)) is None:
            context = self._context
            self._has_run_here |= registry.handler_class(action).runs_process
            declared_environment.require_mentioned(
                context.settings.secrets, action, context.sources, context.environment
            )
            return None
        self._has_sent = True
        if self._tracker.fault:
            raise self._tracker.fault
        if self._losses[action.step.untried] >= limits.LOSSES:
            raise WorkflowFleetError(f"step {action.step.path} has lost its worker {limits.LOSSES} times")
        namespace_id = self._tracker.connect()
        self._tracker.require_workers(queue)
        self._claim_objects()
        step, is_read = action.step, action.effect == "read"
        if not is_read:
            Spool(self._context.files, step).note_unsent(namespace_id)
        # A read has no intent, so an earlier execution may have made it under the same attempt.
        identity = [*self._identity, step.path, step.generation, step.attempt, self.now() if is_read else 0.0]
        self._placed[step] = Placement(queue, f"perdure-{fingerprint(identity)[:40]}")
        return self._placed[step]

    def _claim_objects(self) -> None:
        try:
            if objects := self._context.objects:
                if self._awaits_objects:
                    # An empty folder where a share is not mounted must not pass for a store that lost them.
                    objects.require()
                objects.claim()
        except TransitError as error:
            raise WorkflowFleetError(str(error)) from None
        self._awaits_objects = False

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up | None:
        if action.step not in self._placed:
            return self._local.start(action, idempotency_key)
        try:
            self._send(action, idempotency_key, is_new=True)
        except OSError as error:
            return unusable_files(error)
        return None

    def recover(self, action: Action, idempotency_key: str) -> Outcome | None:
        if action.step not in self._placed:
            return self._local.recover(action, idempotency_key)
        self._tracker.connect()
        self._claim_objects()
        self._workspace_sync.prepare(as_it_is=self._has_local_doubts)
        self._local.check(action)
        try:
            self._send(action, idempotency_key, is_new=False)
        except OSError as error:
            raise WorkflowFleetError(f"step {action.step.path}: {unusable_files(error).message}") from None
        return None

    def _send(self, action: Action, key: str, *, is_new: bool) -> None:
        remote_step = RemoteStep(self._context, action, key, self._placed[action.step].id)
        attempt = self._by_step[action.step] = RemoteAttempt(
            self._placed[action.step], remote_step, is_new=is_new
        )
        self._under_way[attempt] = action, remote_step
        self._tracker.launch(attempt)

    def cut(self, action: Action, cause: Cause) -> None:
        if attempt := self._by_step.get(action.step):
            # A server that stops leaves its steps to the next one.
            if not (cause == "signal" and self._host.retires()):
                self._tracker.cut(attempt, cause)
        else:
            self._local.cut(action, cause)

    def poll(self, until: float | None) -> list[tuple[Action, News]]:
        if self._under_way and self._host.retires():
            self._tracker.leave()
        ended: list[tuple[Action, News]] = [*self._local.poll(self.now() if self._tracker.news else until)]
        return [*ended, *self._take_news()]

    def _take_news(self) -> Iterator[tuple[Action, News]]:
        while self._tracker.news:
            if isinstance(news := self._tracker.news.popleft(), Diagnostic):
                self._host.warn(news)
                continue
            attempt, result = news
            if isinstance(result, BaseException):
                raise result
            action, remote_step = self._under_way.pop(attempt)
            del self._by_step[action.step]
            if isinstance(result, Left):
                yield action, result
                continue
            self._show_output(action, result, remote_step)
            self._losses[action.step.untried] += remote_step.is_lost
            if (graph_files := self._context.directories.graph_files) and not remote_step.was_packed:
                graph_files.staging.disown(action.step)
            yield action, Returned(result, replace(attempt.placement, worker=attempt.worker))

    def _show_output(self, action: Action, outcome: Outcome, remote_step: RemoteStep) -> None:
        members: JsonObject = {}
        if isinstance(outcome, Done):
            members = outcome.value
        elif isinstance(outcome, Unknown):
            members = outcome.partial
        routing = streams.routing(action)
        for stream in routing.shown:
            if data := printed.exact(members, stream):
                self._host.print(("stderr" if routing.aside else stream, data))
        for warning in remote_step.warnings:
            # Each of a thousand steps may give the same cause.
            if warning.code == "remote.lost" or f"{warning.code} {action.position}" not in self._warned:
                self._warned.add(f"{warning.code} {action.position}")
                self._host.warn(warning)

    def forget(self, action: Action, outcome: Outcome) -> None:
        if self._placed.pop(action.step, None):
            Spool(self._context.files, action.step).clear_unsent()
        else:
            self._local.forget(action, outcome)
