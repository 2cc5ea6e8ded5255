"""`fork` and `retry`: a new run that inherits part of another's journal, and owes it nothing afterwards."""

import contextlib
import time
import uuid
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import semantics
from perdure.errors import (
    Diagnostic,
    PerdureError,
    WorkflowEnvironmentError,
    WorkflowRequestError,
    WorkflowRunConflictError,
    WorkflowRunNotFoundError,
    WorkflowSchemaVersionError,
    WorkflowStepAliveError,
)
from perdure.execution import (
    declared_environment,
    sealed_files,
    sealed_values,
)
from perdure.execution.locations import RunLocations
from perdure.execution.orphan_processes import survivors
from perdure.execution.programs import Watch, options_of
from perdure.journal import codec, gates, writes
from perdure.journal.models import Decider, Status
from perdure.journal.payload_classes import removed_from
from perdure.journal.records import CarriedOver, Forked, RunChanged
from perdure.journal.sends import Sends
from perdure.journal.settings import Settings
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.remote.routing import chosen
from perdure.runs import create, lifecycle
from perdure.runs.admission import checked_settings
from perdure.runs.build.rebuild import refuse_to_inherit
from perdure.runs.fork import failure_cut, gate_changes, handover, inherit, inherited_keys, safety_checks
from perdure.runs.fork.copy_journal import copy_journal
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.fork.origin import Origin
from perdure.runs.fork.preflight import Frontier, preflight
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate, workflow_of
from perdure.runs.open_run import OpenRun
from perdure.runs.replay.soundness import Refusal
from perdure.runs.source_edits import find_edits
from perdure.secrets.masking import Secrets
from perdure.store.models import ENDED
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import open_run, run_exists
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import RunWriter
from perdure.store.workspace import trees
from perdure.store.workspace.contents import Contents


class Fork:
    """Planned on construction, from one snapshot of its origin. Nothing is stored until it is `admitted`.

    A *retry* goes on from a failure, and its steps keep their idempotency keys. A *successor* is given its
    plan, which may be a retry's. A *plain* fork is neither, and inherits all up to an event.
    """

    def __init__(
        self,
        store: Store,
        origin: Origin,
        candidate: Candidate,
        props: JsonObject,
        invocation: Invocation,
        run_id: str | None,
        *,
        at: str | None = None,
        is_retry: bool = False,
        force: bool = False,
        plan: Inheritance | None = None,
        dry_run: bool | None = None,
    ) -> None:
        """`props` override the origin's, key by key. A successor's `plan` stands in place of `at`, and it is
        for its maker to heed the `objections`."""
        self._store, self._origin, self._source = store, origin, origin.database
        self._candidate, self._invocation, self._dry_run = candidate, invocation, dry_run
        self._is_retry, self._is_successor = is_retry, plan is not None
        self._sealed = store.files(self._source.record.run_id)
        """Where the source's sealed items are. An artifact's run may still be in this store."""
        self._force, self._generated_id = force, run_id is None
        self.run_id = str(uuid.uuid4()) if run_id is None else run_id
        self._props = self._source.record.props | props
        self._fleet = chosen(self._origin.whereabouts.fleet, invocation.fleet)
        self._progress = progress = origin.progress
        self._events = events = origin.events
        if progress.settings and progress.settings.semantics > semantics.CURRENT:
            raise WorkflowSchemaVersionError("a newer perdure began this run; upgrade to fork it")
        refuse_to_inherit(self._source, progress.settings)
        if is_retry and progress.ending() != "failed":
            name, status = self._source.record.run_id, self._source.record.status
            advice = "fork it at an event" if status in ("completed", "cancelled") else "resume it"
            raise WorkflowRequestError(f"run {name} is {status}, and only a failed run is retried; {advice}")
        # A retry also reads the steps that it does not inherit, to tell whether it is safe.
        progress.require("inputs", *(("arguments", "results") if is_retry else ()))
        self._plan: Inheritance = plan or (
            inherit.before_failure(events) if is_retry else inherit.up_to(events, at)
        )
        progress.require(*{name for event in self._plan.events for name in removed_from(event)})
        candidate.workflow.checked_props(self._props)

    def run(self, watch: Watch | None = None) -> Status:
        invocation = replace(self._invocation, watch=watch)
        with self.admitted() as (run, is_new):
            if is_new:
                return lifecycle.execute_new(run, self._candidate.workflow, invocation)
            return lifecycle.go_on(run, invocation, replayed=("completed", "failed"))

    def objections(self) -> Iterator[Refusal]:
        """Yields the reasons not to make the new run, all of which `force` overrides."""
        plan = self._plan
        if overtaken := safety_checks.overtaking(self._store, self._source):
            yield Refusal("source-ahead", "root", f"{overtaken}. Go on from that run, or pass --force")
        if not self._is_plain:
            yield from self._objections_to_taking_over()
        if not plan.undone_by:
            yield from handover.lost_folders(plan, self._source.files if self._source.is_stored else None)
        yield from handover.changed_sources(plan, self._whereabouts.folder, self._store.root)

    def _objections_to_taking_over(self) -> Iterator[Refusal]:
        record, plan = self._source.record, self._plan
        if self._is_marked:
            yield from safety_checks.repetition(self._store, record)
        yield from safety_checks.clean_up(record, self._events, self._origin.writes, plan)
        if not self._is_successor:
            yield from safety_checks.doubts(plan)
        if self._is_retry:
            yield from safety_checks.failed_step(plan, is_same=self._is_same, keeps_paths=self._keeps_paths)

    def exists(self) -> bool:
        """Whether this very fork has been made before. Refuses an ID that is taken otherwise."""
        if not run_exists(destination := self._store.files(self.run_id)):
            tombstones.refuse_if_evicted(destination)
            return False
        with open_run(destination, self.run_id) as database:
            self._check_reuse(OpenRun(database))
        return True

    def check(self, watch: Watch | None = None, *, looks_ahead: bool = False) -> tuple[Settings, Frontier]:
        """Raises whatever refuses the fork, and changes nothing."""
        self._refuse_unfit_plan()
        self._refuse_while_steps_run()
        settings = self._settings()
        secrets = self._secrets(settings)
        given = self._candidate.workflow, self._props, settings, self._plan.events, secrets, self._source
        return settings, preflight(*given, watch, looks_ahead=looks_ahead)

    def _secrets(self, settings: Settings) -> Secrets:
        needed = sorted(self._plan.progress.referenced) if self._fleet else None
        secrets = declared_environment.secrets_at_hand(
            settings.secrets, self._invocation.environment, needed, guessing=settings.secret_detection
        )
        sealed_values.unseal(self._sealed, self._invocation.environment, secrets, self._plan.progress)
        return secrets

    def stale_gates(self) -> list[str]:
        """The paths of the gates that the new run asks again."""
        inherited = Progress(self._plan.events).gates
        inherited.changes += self._changes(self._settings())
        return [each.path for each in inherited.stale() if each.answer]

    def _changes(self, settings: Settings) -> list[gates.Change]:
        """How the new run differs from its source, as that was at the last inherited event."""
        if not self._plan.progress.all_waits:
            return []
        kept, before = {each.id for each in self._plan.events}, self._origin.whereabouts
        left = (each for each in self._events if isinstance(each, RunChanged) and each.id not in kept)
        found = [change for each in left for change in gates.changed_by(each).changes]
        if not self._is_same:
            found += gate_changes.in_workflow(
                lambda: self._origin.retained(self._invocation),
                self._source.record.props,
                self._candidate,
                self._props,
            )
        found += gate_changes.in_pinned(self._progress.pinned, settings.env)
        return [*found, *gate_changes.in_whereabouts(before, self._whereabouts, isolated=settings.isolated)]

    def _refuse_unfit_plan(self) -> None:
        plan, inherited = self._plan, self._progress.settings
        if not (self._force or self._is_successor):
            for objection in self.objections():
                raise WorkflowRequestError(objection.diagnostic["message"])
        if self._is_plain:
            self._refuse_to_inherit_undone()
        if not self._is_retry and self._is_same and self._progress.ending() == "failed":
            self._refuse_to_inherit_failure()
        if (
            inherited
            and inherited.isolated != self._candidate.workflow.requirements.isolated
            and plan.has_writes
        ):
            raise WorkflowRequestError(
                "workflow.workspace has changed, so the inherited steps' files would be missing"
            )

    def _refuse_while_steps_run(self) -> None:
        if not self._source.is_stored:
            return
        for survivor in survivors(self._source.files, self._progress):
            raise WorkflowStepAliveError(f"in the earlier run, {survivor}; let it end first")
        for step in self._progress.in_flight if self._source.record.status not in ENDED else ():
            raise WorkflowStepAliveError(
                f"in the earlier run, step {step.path} is with a worker; resume or cancel that run first"
            )

    def _settings(self) -> Settings:
        """Returns the new run's settings. Refuses a pinned variable that has drifted."""
        plan, inherited = self._plan, self._progress.settings
        settings = checked_settings(
            self._candidate, self._props, self._inherited_invocation(), self._generated_id
        )
        if inherited and not self._invocation.accept_drift:
            pinned = {name: value for name, value in self._progress.pinned.items() if name in settings.env}
            if any(settings.env[name] != value for name, value in pinned.items()):
                raise declared_environment.drift(pinned, settings.env)
        # A step that was cut off may be corrected, if it is sure to be the same step.
        correctable = [event.id for event in plan.unsettled if self._keeps_paths or inherit.is_named(event)]
        return replace(
            inherited_keys.with_keys(settings, self._origin, plan, is_retry=self._is_retry),
            secrets=tuple(dict.fromkeys([*settings.secrets, *sorted(plan.progress.referenced)])),
            unsettled=(*(inherited.unsettled if inherited else ()), *correctable, *plan.superseded),
        )

    @property
    def _is_plain(self) -> bool:
        return not (self._is_retry or self._is_successor)

    @property
    def _is_marked(self) -> bool:
        """Whether it takes over the work that the source has left, which only one run should."""
        takes_over = self._is_retry or (self._is_successor and self._progress.ending() != "completed")
        return takes_over and not self._dry_run

    @property
    def _is_same(self) -> bool:
        record = self._source.record
        return (record.descriptor, record.props) == (self._candidate.definition, self._props)

    @cached_property
    def _keeps_paths(self) -> bool:
        try:
            return self._is_same or bool(
                (bundle := self._source.bundle)
                and self._candidate.workflow.keeps_paths_of(workflow_of(bundle))
            )
        except PerdureError:
            return False

    def _refuse_to_inherit_undone(self) -> None:
        if undone := [step for step, _ in writes.forgotten_undos(self._origin.writes, self._plan.events)]:
            undone.sort(key=lambda each: each.sequence)
            at = inherit.preceding(self._events, undone[0]).id
            raise WorkflowRequestError(
                "the fork would take these steps as done, and a recovery has run their undo since:\n"
                f"{inherit.listing(undone)}\nFork after that recovery, or before them with: --at {at}"
            )

    def _refuse_to_inherit_failure(self) -> None:
        if self._plan.checkpoint.sequence >= failure_cut.failure(self._events).sequence:
            raise WorkflowRequestError(
                "the fork would inherit the run's failure, and fail again at once;"
                " use `retry` to go on from the step that failed, or fork at an earlier event"
            )

    @contextlib.contextmanager
    def admitted(self) -> Iterator[tuple[OpenRun, bool]]:
        """Holds the new run's executor lock. Also says whether the run is new, or was there already."""
        destination = self._store.files(self.run_id)
        checked = None if run_exists(destination) else self.check()
        with executor_lock(destination):
            with (
                contextlib.suppress(WorkflowRunNotFoundError),
                open_run(destination, self.run_id, writable=True) as database,
            ):
                self._check_reuse(run := OpenRun(database))
                self._source.close()
                yield run, False
                return
            self._create(*(checked or self.check()))
            self._source.close()
            with open_run(destination, self.run_id, writable=True) as database:
                yield OpenRun(database), True

    def _inherited_invocation(self) -> Invocation:
        invocation, settings = replace(self._invocation, fleet=self._fleet), self._progress.settings
        if settings is None:
            return invocation
        given = {k: v for k, v in msgspec.to_builtins(invocation.options).items() if k != "verbose"}
        given |= {} if self._dry_run is None else {"dryRun": self._dry_run}
        options = options_of(replace(settings, options=settings.options | given | {"legacy": False}))
        guessing = (
            settings.secret_detection if invocation.secret_detection is None else invocation.secret_detection
        )
        return replace(invocation, options=options, secret_detection=guessing)

    def _check_reuse(self, run: OpenRun) -> None:
        run.progress.require("inputs")
        lifecycle.check_reuse(run.record, self._candidate.definition, self._candidate.retained, self._props)
        lineage = run.database.lineage()
        if not lineage or lineage.source_run_id != self._source.record.run_id:
            raise WorkflowRunConflictError(f"run {self.run_id} exists, and differs in its source run")
        if lineage.checkpoint_event_id != self._plan.checkpoint.id:
            raise WorkflowRunConflictError(f"run {self.run_id} exists, and differs in its checkpoint")

    def _create(self, settings: Settings, frontier: Frontier) -> None:
        invocation, plan, record = self._invocation, self._plan, self._source.record
        source, before = self._source.contents, self._origin.whereabouts
        retrieval = self._retrieval(before)
        tree = source.tree(plan.root, plan.changes)
        changed = gate_changes.masked(self._changes(settings), self._secrets(settings))

        def fill(writer: RunWriter) -> None:
            copy_journal(plan, tree, source, writer, record.run_id)
            old = self._source.files if self._source.is_stored else None
            handover.prepare_folders(self._store.files(self.run_id), old, plan, tree, source)
            at = timestamp(time.time())
            writer.set_lineage(record.run_id, plan.checkpoint.id, at)
            sends, inherited = Sends(self._events), Sends(plan.events)
            carried = CarriedOver(
                notes=frontier.notes if plan.notes is None else plan.notes,
                forced=self._force,
                sent=sends.key_uses_beyond(inherited),
                unsettled=None if self._is_plain else sends.unsettled_beyond(inherited),
            )
            forked = Forked(
                at=at,
                by=Decider(invocation.actor, at),
                name="retry" if self._is_retry else "fork",
                emitted=frontier.emitted,
                carried=carried,
            )
            writer.append(codec.encode(forked))
            if changed:
                writer.append(gate_changes.record(changed, Decider(invocation.actor, at)))

        marking = safety_checks.marking(self._store, record, self.run_id, force=self._force)
        with marking if self._is_marked else contextlib.nullcontext():
            identity = self._store, self.run_id, self._candidate, self._props
            create.create(
                *identity, settings, retrieval, invocation.actor, fill, invocation.serving, self._sealed
            )

        warnings = [
            *([] if settings.isolated else self._bring_files(tree, source, before.directory, retrieval)),
            *self._cautions(retrieval, frontier),
        ]
        for warning in warnings:
            invocation.host.warn(warning)

    @cached_property
    def _whereabouts(self) -> RunLocations:
        return RunLocations.stored(self._retrieval(self._origin.whereabouts))

    def _retrieval(self, before: RunLocations) -> Json:
        """The new run has its source's directory, unless another is given. An artifact has none."""
        stored, is_isolated = before.directory, self._candidate.workflow.requirements.isolated
        if stored and not (self._invocation.directory or is_isolated or stored.is_dir()):
            raise WorkflowEnvironmentError(
                f"the run's directory, {stored}, is gone; name the one in which to go on with --dir"
            )
        directory = self._invocation.directory or (stored if stored and stored.is_dir() else None)
        where = RunLocations.new(directory, self._candidate.folder, file=self._candidate.file or before.file)
        folder = {key: path for key, path in where.beside.items() if key == "folder"}
        return (
            self._candidate.retrieval
            or replace(where, beside=where.beside | before.beside | folder, fleet=self._fleet).to_json()
        )

    def _bring_files(
        self, tree: trees.Tree, source: Contents, stored: Path | None, retrieval: Json
    ) -> Iterator[Diagnostic]:
        """Brings them if the new run's directory is not the `stored` one of its source."""
        home = retrieval.get("directory") if isinstance(retrieval, dict) else None
        if home and Path(home) != stored:
            sealer = sealed_values.Sealer(self._store.files(self.run_id), self._invocation.environment)
            with contextlib.suppress(WorkflowEnvironmentError):  # No key at hand opens them.
                tree, source, _ = sealed_files.with_sealed(tree, source, self._plan.progress, sealer)
            yield from handover.bring_files(tree, source, Path(home))

    def _cautions(self, retrieval: Json, frontier: Frontier) -> Iterator[Diagnostic]:
        plan, progress = self._plan, self._progress
        is_open_end = progress.ending() is None and plan.checkpoint.id == self._events[-1].id
        may_repeat = is_open_end and progress.settings is None and not progress.waits
        old = self._store.files(self._source.record.run_id)
        yield from handover.cautions(plan, old, is_fork=self._is_plain, may_repeat=may_repeat)
        keeps_source = self._candidate.file is None and self._source.is_stored
        if keeps_source and (edits := find_edits(self._candidate.definition, RunLocations.stored(retrieval))):
            yield edits.warning(self.run_id)
        if frontier.unchecked:
            message = f"the rest is checked once the withheld value of step {frontier.unchecked} is known"
            yield Diagnostic("warning", "fork.unchecked", message)
