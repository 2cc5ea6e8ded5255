"""Going on with a run: as itself, or as a successor that reuses what fits another source."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical import JsonObject
from perdure.engine.requests import StepId
from perdure.evidence import soundness
from perdure.evidence.boundaries import INVOCATIONS
from perdure.evidence.soundness import DEPENDENCY, Refusal
from perdure.evidence.state import State
from perdure.runs import compatibility, foreign, lifecycle, requirements, succession, surroundings
from perdure.runs.candidate import Candidate, workflow_of
from perdure.runs.forking import Fork, Origin
from perdure.runs.inheritance import Inheritance
from perdure.runs.lifecycle import Invocation, Watch
from perdure.runs.preflight import preflight
from perdure.runs.reevaluating import secrets_of
from perdure.runs.reuse import Reuse
from perdure.secrets.masking import Secrets
from perdure.store.database import open_run
from perdure.store.inbox import Inbox, about_hold
from perdure.store.layout import Store
from perdure.store.rows import ENDED, Status

_UNRESOLVED = {"dependency.invalid": "invalid-artifact", DEPENDENCY: "content-unavailable"}


class Changes(Struct, frozen=True, kw_only=True):
    """What is asked of a successor."""

    candidate: Candidate
    props: JsonObject = {}
    run_id: str | None = None
    dry_run: bool | None = None
    """None keeps the source's mode."""
    required: Sequence[tuple[str, str]] = ()
    force: bool = False


class Continuation:
    """Planned on construction, which may raise a Refusal. Nothing is stored until it is `run`."""

    def __init__(self, store: Store, origin: Origin, invocation: Invocation, changes: Changes | None) -> None:
        """Without `changes` the same run goes on, if it can."""
        self._store, self._origin, self._invocation = store, origin, invocation
        self._state = state = source_state(origin)
        if not changes and (state.run.status in ("failed", "cancelled") or not origin.database.is_stored):
            changes = Changes(candidate=origin.retained(invocation))
        self.run_id = state.run.run_id
        self.reason: str | None = None
        self._fork: Fork | None = None
        self._status: Status | None = None
        self._has_begun = False
        self._findings: list[JsonObject] = []
        self._planned: list[JsonObject] = []
        self._lineage: JsonObject = {}
        self._secrets = _secrets(state, invocation, changes)
        kept = self._plan(changes).events if changes else state.events
        self.leaves_source_open = bool(
            changes and origin.database.is_stored and state.run.status not in ENDED
        )
        self.trail = Reuse(state.boundaries, kept, self._secrets, self._actor_of)

    def run(self) -> Status:
        self._has_begun = True
        # xmd's records do not say which steps they are of.
        is_ours = all(each.facts or each.type not in foreign.EFFECTS for each in self._state.events)
        watch = self.trail.watch if is_ours else None
        self._status = self._fork.run(watch) if self._fork else self._resume(watch)
        return self._status

    def _resume(self, watch: Watch | None) -> Status:
        state, database = self._state, self._origin.database
        if state.run.status == "completed" and database.bundle and watch:
            workflow = workflow_of(database.bundle, legacy=lifecycle.options_of(state.settings).legacy)
            secrets = secrets_of(state, self._invocation.environment)
            preflight(workflow, state.run.props, state.settings, state.events, secrets, database, watch)
        database.close()
        if soundness.first_removed(state, lambda _: True):  # It has completed, and has nothing to print.
            self._invocation.host.admitted(self.run_id)
            return state.run.status
        return lifecycle.resume(self._store, self.run_id, replace(self._invocation, watch=watch))

    def to_json(self) -> JsonObject:
        """Of a continuation that has not been run, what it would do."""
        self.trail.finish()
        superseded = (b for b in self._state.boundaries.all if b.superseded and b.kind in INVOCATIONS)
        findings = [found for b in superseded for found in compatibility.findings(b, {"generation": False})]
        order = {each.name: place for place, each in enumerate(self._state.boundaries.all)}
        told = {
            "reused": self.reused,
            "invalidated": self.invalidated,
            "reason": self.reason,
            "compatibility": sorted(findings + self._findings, key=lambda each: order[each["boundary"]]),
            "decisions": self.trail.decisions,
            "evaluations": self.trail.evaluations or self._planned,
        } | self._lineage
        if self._status is None:
            return {
                "status": "interrupted" if self._has_begun else "planned",
                "runId": self.run_id if self._has_begun else None,
            } | told
        with open_run(self._store.files(self.run_id), self.run_id) as database:
            state = State(database).to_json()
        return {"status": "held" if state["facts"]["runs"]["root"] == "held" else "continued"} | state | told

    @property
    def reused(self) -> list[str]:
        return list(dict.fromkeys(each.path for each in self.trail.reused))

    @property
    def invalidated(self) -> list[str]:
        return list(dict.fromkeys(each.path for each in self.trail.discarded))

    def _plan(self, changes: Changes) -> Inheritance:
        state, workflow = self._state, changes.candidate.workflow
        for fault in (each for each in workflow.all_diagnostics if each.code in _UNRESOLVED):
            raise Refusal(_UNRESOLVED[fault.code], "root", str(fault), code=fault.code)
        requirements.check(workflow, changes.required)
        dry_run = state.dry_run if changes.dry_run is None else changes.dry_run
        given = self._store, self._origin, changes.candidate, changes.props, self._invocation, changes.run_id

        def forking(plan: Inheritance, is_retry: bool, force: bool = True) -> Fork:
            return Fork(*given, is_retry=is_retry, force=force, plan=plan, dry_run=dry_run)

        found = succession.succession(state, forking, self._secrets, dry_run=dry_run)
        if not changes.force:
            succession.refuse_to_forget(state, found)
        self._fork = forking(found.plan, found.is_retry, changes.force)
        self.run_id, self.reason = self._fork.run_id, found.reason
        self._findings, self._planned = found.findings, found.evaluations
        self._lineage = {
            "lineage": {"sourceRunId": state.run.run_id, "checkpointEventId": found.plan.checkpoint.id}
        }
        return found.plan

    def _actor_of(self, hold: StepId) -> str | None:
        """The decision stays in the inbox until its record is committed."""
        message = Inbox(self._store.files(self.run_id)).read(about_hold(hold))
        return message.by.actor if message else None


def source_state(origin: Origin) -> State:
    """Refuses a history that nothing can go on from."""
    state = soundness.sound_state(origin.database, needs_source=True)
    if gone := soundness.first_removed(state, lambda each: each.of_class != "outputs"):
        raise soundness.missing(gone)
    return state


def _secrets(state: State, invocation: Invocation, changes: Changes | None) -> Secrets:
    """Only to keep them out of the report. Whether they are all there is for the execution to check."""
    declared = (
        *state.settings.secrets,
        *(changes.candidate.workflow.surroundings.secrets if changes else ()),
    )
    names = sorted(set(declared) & invocation.environment.keys())
    return surroundings.read_secrets(names, invocation.environment, guessing=state.settings.secret_detection)
