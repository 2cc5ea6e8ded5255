"""Plans a fork: what it inherits from its origin, and which settings and locations the new run gets."""

import enum
import time
import uuid
from functools import cached_property

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import semantics, step_path
from perdure.errors import (
    Diagnostic,
    PerdureError,
    WorkflowEnvironmentError,
    WorkflowRequestError,
    WorkflowSchemaVersionError,
)
from perdure.execution import declared_environment, sealed_values
from perdure.execution.locations import RunLocations
from perdure.execution.programs import options_of
from perdure.journal import gates
from perdure.journal.payload_classes import removed_from
from perdure.journal.records import RunChanged
from perdure.journal.settings import Settings
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.next_commands import command
from perdure.remote.routing import Fleet
from perdure.runs.admission import checked_settings
from perdure.runs.build.rebuild import refuse_to_inherit
from perdure.runs.fork import gate_changes, inherit, inherited_keys, retry_choices
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.fork.origin import Origin
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate, workflow_of
from perdure.secrets.masking import Secrets
from perdure.store.sqlite.paths import RunFiles, Store


class ForkKind(enum.Enum):
    FORK = enum.auto()
    """It inherits everything up to an event that the user names."""
    RETRY = enum.auto()
    """It goes on from a failure, and its steps keep their idempotency keys."""
    SUCCESSOR = enum.auto()
    """It inherits as much as fits its source. `replay.successor` works that out, and heeds the objections."""
    RETRYING_SUCCESSOR = enum.auto()
    """It is the successor of a failed run, and inherits what a retry would."""

    @property
    def is_retry(self) -> bool:
        return self in (ForkKind.RETRY, ForkKind.RETRYING_SUCCESSOR)

    @property
    def is_successor(self) -> bool:
        return self in (ForkKind.SUCCESSOR, ForkKind.RETRYING_SUCCESSOR)


def check_origin(origin: Origin, kind: ForkKind) -> None:
    """Refuses a run from which no fork of this kind can be made, whatever that would inherit."""
    progress, record = origin.progress, origin.database.record
    if progress.settings and progress.settings.semantics > semantics.CURRENT:
        raise WorkflowSchemaVersionError("a newer perdure began this run; upgrade to fork it")
    refuse_to_inherit(origin.database, progress.settings)
    if not kind.is_retry:
        progress.require("inputs")
        return
    if progress.ending() != "failed":
        advice = "fork it at an event" if record.status in ("completed", "cancelled") else "resume it"
        if record.status == "running":
            advice = f"see {command('status', record.run_id)}"
        raise WorkflowRequestError(
            f"run {record.run_id} is {record.status}, and only a failed run is retried; {advice}"
        )
    # A retry also reads the steps that it does not inherit, to tell whether it is safe.
    progress.require("inputs", "arguments", "results")


class ForkPlan(Struct, frozen=True, kw_only=True, dict=True):
    """Describes the new run, from one snapshot of its origin. Nothing here changes the store."""

    kind: ForkKind
    store: Store
    origin: Origin
    inherited: Inheritance
    candidate: Candidate
    props: JsonObject
    """All of the new run's props, including those that it has from its origin."""
    invocation: Invocation
    fleet: Fleet | None
    requested_id: str | None
    force: bool
    dry_run: bool | None
    """None keeps the origin's mode."""
    skip: tuple[str, ...] = ()
    from_step: str | None = None
    reason: str | None = None
    """This and the two before it are what an operator has decided for a retry. The steps are paths."""

    def check_inputs(self) -> None:
        """Refuses inherited records that a reduction has emptied, and props that do not fit the source."""
        self.origin.progress.require(
            *{name for event in self.inherited.events for name in removed_from(event)}
        )
        self.candidate.workflow.checked_props(self.props)
        numbered = (
            path for path in self.skip if any(part.name.isdigit() for part in step_path.segments(path))
        )
        if (path := next(numbered, None)) and not self.keeps_paths:
            raise WorkflowRequestError(
                f"step {path} is known by a number, and other steps have changed, so another step might be"
                " skipped; retry without the file, or take the step out of it"
            )

    def repeats_warning(self) -> Diagnostic | None:
        """Lists the writes that a retry makes again because it goes back."""
        if not (self.from_step and self.inherited.repeats):
            return None
        headline = f"going back to step {self.from_step} makes these writes again, if they are reached:"
        return Diagnostic(
            "warning", "retry.repeats", f"{headline}\n{inherit.listing(self.inherited.repeats)}"
        )

    @cached_property
    def run_id(self) -> str:
        return str(uuid.uuid4()) if self.requested_id is None else self.requested_id

    @property
    def files(self) -> RunFiles:
        return self.store.files(self.run_id)

    @property
    def origin_files(self) -> RunFiles:
        """The files under the origin's ID in this store. The run of an artifact may still be there too."""
        return self.store.files(self.origin.database.record.run_id)

    @property
    def origin_files_if_stored(self) -> RunFiles | None:
        database = self.origin.database
        return database.files if database.is_stored else None

    @property
    def takes_over(self) -> bool:
        """Whether the new run does the work that its origin has left, which only one run should."""
        if self.dry_run or self.kind is ForkKind.FORK:
            return False
        return self.kind.is_retry or self.origin.progress.ending() != "completed"

    @property
    def is_unchanged(self) -> bool:
        """Whether the new run has its origin's source and props."""
        record = self.origin.database.record
        return (record.descriptor, record.props) == (self.candidate.definition, self.props)

    @cached_property
    def keeps_paths(self) -> bool:
        """Whether the steps of the new source have the paths that they had in the origin's."""
        if self.is_unchanged:
            return True
        bundle = self.origin.database.bundle
        try:
            return bool(bundle and self.candidate.workflow.keeps_paths_of(workflow_of(bundle)))
        except PerdureError:
            return False

    def settings(self) -> Settings:
        """Returns the new run's settings. Refuses a pinned variable that has drifted."""
        inherited, progress = self.inherited, self.origin.progress
        is_generated_id = self.requested_id is None
        settings = checked_settings(self.candidate, self.props, self._merged_invocation(), is_generated_id)
        if progress.settings and not self.invocation.accept_drift:
            pinned = {name: value for name, value in progress.pinned.items() if name in settings.env}
            if any(settings.env[name] != value for name, value in pinned.items()):
                raise declared_environment.drift(pinned, settings.env)
        # A step that was cut off may be corrected, if it is sure to be the same step.
        correctable = [
            event.id for event in inherited.unsettled if self.keeps_paths or inherit.is_named(event)
        ]
        unsettled_before = progress.settings.unsettled if progress.settings else ()
        repeated = retry_choices.repeated_writes(self.origin, inherited) if self.from_step else []
        return replace(
            inherited_keys.with_keys(settings, self.origin, inherited, repeated, is_retry=self.kind.is_retry),
            secrets=tuple(dict.fromkeys([*settings.secrets, *sorted(inherited.progress.referenced)])),
            unsettled=(*unsettled_before, *correctable, *inherited.superseded),
        )

    def _merged_invocation(self) -> Invocation:
        """Returns the invocation, with the origin's options wherever it gives none of its own."""
        invocation, settings = replace(self.invocation, fleet=self.fleet), self.origin.progress.settings
        if settings is None:
            return invocation
        given = msgspec.to_builtins(invocation.options)
        given.pop("verbose", None)
        if self.dry_run is not None:
            given["dryRun"] = self.dry_run
        options = options_of(replace(settings, options=settings.options | given | {"legacy": False}))
        if invocation.secret_detection is None:
            return replace(invocation, options=options, secret_detection=settings.secret_detection)
        return replace(invocation, options=options)

    def secrets(self, settings: Settings) -> Secrets:
        """Returns the declared secrets, together with those that the inherited steps have sealed."""
        environment, progress = self.invocation.environment, self.inherited.progress
        needed = sorted(progress.referenced) if self.fleet else None
        secrets = declared_environment.secrets_at_hand(
            settings.secrets, environment, needed, guessing=settings.secret_detection
        )
        sealed_values.unseal(self.origin_files, environment, secrets, progress)
        return secrets

    def changes(self, settings: Settings) -> list[gates.GateChange]:
        """Lists how the new run differs from its origin, as that was at the last inherited event."""
        if not self.inherited.progress.all_waits:
            return []
        origin, kept = self.origin, {event.id for event in self.inherited.events}
        changes: list[gates.GateChange] = []
        for event in origin.events:
            if isinstance(event, RunChanged) and event.id not in kept:
                changes += gates.changed_by(event).changes
        if not self.is_unchanged:
            changes += gate_changes.in_workflow(
                lambda: origin.retained(self.invocation),
                origin.database.record.props,
                self.candidate,
                self.props,
            )
        if self.from_step:
            changes += retry_choices.gate_changes(origin, self.inherited, self.from_step)
        # An approval of "back up, then drop" does not cover the drop alone.
        changes += (gates.GateChange(f"step {path}", "to be run", "skipped") for path in self.skip)
        changes += gate_changes.in_pinned(origin.progress.pinned, settings.env)
        changes += gate_changes.in_locations(origin.locations, self.locations, isolated=settings.isolated)
        return changes

    def stale_gates(self, settings: Settings) -> list[gates.Gate]:
        """Returns the inherited gates that the new run asks again."""
        if not self.inherited.progress.all_waits:
            return []
        folded = Progress(self.inherited.events).gates
        folded.add_changes(self.changes(settings))
        folded.lapse(timestamp(time.time()))
        return [gate for gate in folded.stale() if gate.answer]

    @cached_property
    def locations(self) -> RunLocations:
        return RunLocations.stored(self.retrieval())

    def retrieval(self) -> Json:
        """Returns the new run's locations, in the form in which they are stored.

        The new run has its origin's directory, unless another is given. An artifact has no directory.
        """
        before, candidate, directory = self.origin.locations, self.candidate, self.invocation.directory
        if before.directory and not directory:
            if before.directory.is_dir():
                directory = before.directory
            elif not candidate.workflow.requirements.isolated:
                raise WorkflowEnvironmentError(
                    f"the run's directory, {before.directory}, is gone;"
                    " name the one in which to go on with --dir"
                )
        new = RunLocations.new(directory, candidate.folder, file=candidate.file or before.file)
        folder = {key: path for key, path in new.beside.items() if key == "folder"}
        beside = new.beside | before.beside | folder
        return (
            candidate.retrieval
            or replace(new, beside=beside, fleet=self.fleet, env_files=self.invocation.env_files).to_json()
        )
