"""Goes on with a run: as itself, or as a successor that reuses the steps that fit another source."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError, WorkflowRunBusyError
from perdure.execution import declared_environment
from perdure.execution.programs import Watch, options_of
from perdure.journal import xmd
from perdure.journal.boundaries import INVOCATIONS
from perdure.journal.models import Status
from perdure.journal.records import OfStep, Record
from perdure.runs import lifecycle
from perdure.runs.fork import repeated_writes, required_versions
from perdure.runs.fork.fork import Fork
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.fork.origin import Origin
from perdure.runs.fork.preflight import preflight
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate, workflow_of
from perdure.runs.replay import compatibility, reuse_summary, soundness, successor
from perdure.runs.replay.recorded_state import State
from perdure.runs.replay.reevaluate import secrets_of
from perdure.runs.replay.reuse import ReuseTrace
from perdure.runs.replay.soundness import DEPENDENCY, Refusal
from perdure.runs.replay.successor import SuccessorPlan
from perdure.secrets.masking import Secrets
from perdure.store.models import ENDED
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.inbox import Inbox, about_hold
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store

_UNRESOLVED = {"dependency.invalid": "invalid-artifact", DEPENDENCY: "content-unavailable"}
"""The reason for a refusal, by the code of a diagnostic which says that a dependency cannot be resolved."""


class Changes(Struct, frozen=True, kw_only=True):
    """What a successor is to have in place of its source run's."""

    candidate: Candidate
    props: JsonObject = {}
    run_id: str | None = None
    dry_run: bool | None = None
    """None keeps the source's mode."""
    required: Sequence[tuple[str, str]] = ()


class Continuation:
    """Resumes a run or makes its successor, and reports what it reuses.

    The constructor makes the plan, or raises a Refusal if there can be none. Nothing is stored until `run`,
    which raises the first of the `refusals` if there are any.
    """

    def __init__(
        self,
        store: Store,
        origin: Origin,
        invocation: Invocation,
        changes: Changes | None,
        *,
        force: bool = False,
        again: bool = False,
    ) -> None:
        """Without `changes` the same run goes on, if it can. `again` lets a write that took effect run again,
        and `force` overrides every other objection."""
        self._store, self._origin, self._invocation = store, origin, invocation
        self._force, self._again = force, again
        self._state = state = source_state(origin)
        if not changes and (state.run.status in ("failed", "cancelled") or not origin.database.is_stored):
            changes = Changes(candidate=origin.retained(invocation))
        self.run_id = state.run.run_id
        self.reason: str | None = None
        self.refusals: list[Refusal] = []
        self.repeats: list[Record] = []
        """The intents of the writes that took effect, and run again if they are reached."""
        self.asked_again: list[str] = []
        """The paths of the gates that a successor asks again, before any new step."""
        self._fork: Fork | None = None
        self._status: Status | None = None
        self._has_begun = False
        self._findings: list[JsonObject] = []
        self._planned: list[JsonObject] = []
        self._lineage: JsonObject = {}
        self._secrets = _secrets(state, invocation, changes)
        kept = self._plan(changes).events if changes else state.events
        is_open = bool(changes and origin.database.is_stored and state.run.status not in ENDED)
        self.leaves_source_open = is_open
        self.reuse = ReuseTrace(state.boundaries, kept, self._secrets, self._actor_of)
        self.summary = reuse_summary.summarise(
            state, kept, reuse_summary.untaken(origin.database) if is_open else []
        )

    def check(self) -> None:
        """Raises what else would keep `run` from beginning. A successor was checked as it was planned."""
        state, database, environment = self._state, self._origin.database, self._invocation.environment
        if self._fork or state.run.status in ENDED:
            return
        if has_executor(database.files):
            raise WorkflowRunBusyError("another process is already executing this run")
        settings, pinned = state.settings, state.progress.pinned
        secrets = declared_environment.read_secrets(
            settings.secrets, environment, guessing=settings.secret_detection
        )
        if database.bundle:
            workflow = workflow_of(database.bundle, legacy=options_of(settings).legacy)
            declared_environment.check_programs(workflow.requirements.requires, environment)
        current = declared_environment.pin(pinned, environment, secrets)
        if current != pinned and not self._invocation.accept_drift:
            raise declared_environment.drift(pinned, current)

    def run(self) -> Status:
        if self.refusals:
            raise self.refusals[0]
        self._has_begun = True
        # xmd's records do not say which steps they are of.
        is_ours = not any(map(xmd.is_effect, self._state.events))
        watch = self.reuse.watch if is_ours else None
        self._status = self._fork.run(watch) if self._fork else self._resume(watch)
        return self._status

    def _resume(self, watch: Watch | None) -> Status:
        state, database = self._state, self._origin.database
        if state.run.status == "completed" and database.bundle and watch:
            workflow = workflow_of(database.bundle, legacy=options_of(state.settings).legacy)
            secrets = secrets_of(state, self._invocation.environment)
            preflight(workflow, state.run.props, state.settings, state.events, secrets, database, watch)
        database.close()
        if soundness.first_removed(state, lambda _: True):  # It has completed, and has nothing to print.
            self._invocation.host.admitted(self.run_id)
            return state.run.status
        return lifecycle.resume(self._store, self.run_id, replace(self._invocation, watch=watch))

    def to_json(self) -> JsonObject:
        """Reports what it did or, if it has not been run, what it would do."""
        self.reuse.finish()
        findings: list[JsonObject] = []
        for boundary in self._state.boundaries.all:
            if boundary.superseded and boundary.kind in INVOCATIONS:
                findings += compatibility.findings(boundary, {"generation": False})
        order = {boundary.name: place for place, boundary in enumerate(self._state.boundaries.all)}
        report: JsonObject = msgspec.to_builtins(self.summary) | {
            "repeated": [
                write.step.path if isinstance(write, OfStep) else write.name for write in self.repeats
            ],
            "reason": self.reason,
            "askedAgain": self.asked_again,
            "compatibility": sorted(findings + self._findings, key=lambda found: order[found["boundary"]]),
            "decisions": self.reuse.decisions,
            "evaluations": self.reuse.evaluations or self._planned,
        }
        report |= self._lineage
        if refusals := [refusal.diagnostic for refusal in self.refusals]:
            refused = {"status": "refused", "runId": self._state.run.run_id, "diagnostic": refusals[0]}
            return refused | {"refusals": refusals} | report
        if self._status is None:
            return {
                "status": "interrupted" if self._has_begun else "planned",
                "runId": self.run_id if self._has_begun else None,
            } | report
        with open_run(self._store.files(self.run_id), self.run_id) as database:
            state = State(database).to_json()
        status = "held" if state["facts"]["runs"]["root"] == "held" else "continued"
        return {"status": status} | state | report

    def _plan(self, changes: Changes) -> Inheritance:
        state, workflow = self._state, changes.candidate.workflow
        for fault in workflow.all_diagnostics:
            if fault.code in _UNRESOLVED:
                raise Refusal(_UNRESOLVED[fault.code], "root", str(fault), code=fault.code)
        required_versions.check(workflow, changes.required)
        dry_run = state.dry_run if changes.dry_run is None else changes.dry_run
        if dry_run and not workflow.suppresses:
            raise WorkflowRequestError("only a Workfile's successor can be a dry run")

        def make_fork(plan: Inheritance, is_retry: bool) -> Fork:
            return Fork(
                self._store,
                self._origin,
                changes.candidate,
                changes.props,
                self._invocation,
                changes.run_id,
                is_retry=is_retry,
                force=self._force,
                plan=plan,
                dry_run=dry_run,
            )

        planned = successor.plan_successor(state, make_fork, self._secrets, dry_run=dry_run)
        self._fork = fork = make_fork(planned.plan, planned.is_retry)
        self.repeats = [] if dry_run else repeated_writes.repeats(state, planned)
        if not (fork.exists() or dry_run):
            self.refusals = list(self._objections(fork, planned))
        self.asked_again = fork.stale_gates()
        self.run_id, self.reason = fork.run_id, planned.reason
        self._findings, self._planned = planned.findings, planned.evaluations
        self._lineage = {
            "lineage": {"sourceRunId": state.run.run_id, "checkpointEventId": planned.plan.checkpoint.id}
        }
        return planned.plan

    def _objections(self, fork: Fork, planned: SuccessorPlan) -> Iterator[Refusal]:
        if not self._force:
            yield from fork.objections()
            yield from repeated_writes.to_doubts(
                self._state, planned, is_stored=self._origin.database.is_stored
            )
        if not self._again:
            yield from repeated_writes.to_repeats(self._state, self.repeats)

    def _actor_of(self, hold: StepId) -> str | None:
        """Returns who decided a hold. The decision stays in the inbox until its record is committed."""
        message = Inbox(self._store.files(self.run_id)).read(about_hold(hold))
        return message.by.actor if message else None


def source_state(origin: Origin) -> State:
    """Returns the origin's recorded state. Refuses a history that nothing can go on from."""
    state = soundness.sound_state(origin.database, needs_source=True)
    if removed := soundness.first_removed(state, lambda payload: payload.of_class != "outputs"):
        raise soundness.missing(removed)
    return state


def _secrets(state: State, invocation: Invocation, changes: Changes | None) -> Secrets:
    """Returns the secrets to keep out of the report. The execution checks whether any is missing."""
    declared = (
        *state.settings.secrets,
        *(changes.candidate.workflow.requirements.secrets if changes else ()),
    )
    names = sorted(set(declared) & invocation.environment.keys())
    return declared_environment.read_secrets(
        names, invocation.environment, guessing=state.settings.secret_detection
    )
