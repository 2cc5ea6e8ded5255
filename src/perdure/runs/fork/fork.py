"""`fork` and `retry`: makes a new run that inherits part of another's journal, and is then independent of it.

`plan` describes the new run, `plan_checks` decides whether it may be made, and `new_run` stores it.
"""

import contextlib
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic, WorkflowRunNotFoundError
from perdure.execution.locations import usable_directory
from perdure.execution.programs import Watch
from perdure.journal.models import Status
from perdure.journal.settings import Settings
from perdure.remote.routing import chosen
from perdure.runs import env_files, lifecycle
from perdure.runs.actors import decider
from perdure.runs.client_types import RetryChoices
from perdure.runs.fork import inherit, plan_checks, retry_choices
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.fork.new_run import create_run
from perdure.runs.fork.origin import Origin
from perdure.runs.fork.plan import ForkKind, ForkPlan, check_origin
from perdure.runs.fork.preflight import PreflightResult
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate
from perdure.runs.open_run import OpenRun
from perdure.runs.replay.soundness import Refusal
from perdure.store.sqlite import tombstones
from perdure.store.sqlite.database import open_run, run_exists
from perdure.store.sqlite.locks import executor_lock
from perdure.store.sqlite.paths import Store


class Fork:
    """A fork, retry or successor. It is planned on construction, and stored only once it is `admitted`."""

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
        choices: RetryChoices | None = None,
    ) -> None:
        """`props` override the origin's, key by key. A successor is given a `plan` in place of `at`, and its
        caller must heed the `objections`."""
        if plan is None:
            kind = ForkKind.RETRY if is_retry else ForkKind.FORK
        else:
            kind = ForkKind.RETRYING_SUCCESSOR if is_retry else ForkKind.SUCCESSOR
        invocation = env_files.applied(invocation, origin.locations.env_files)
        fleet = chosen(origin.locations.fleet, invocation.fleet)
        check_origin(origin, kind)
        if plan is None:
            plan = inherit.before_failure(origin.events) if is_retry else inherit.up_to(origin.events, at)
        choices, from_step = choices or RetryChoices(), None
        if choices.from_step is not None:
            from_step, plan = retry_choices.going_back(origin, plan, choices.from_step)
        self._plan = ForkPlan(
            kind=kind,
            store=store,
            origin=origin,
            inherited=plan,
            candidate=candidate,
            props=origin.database.record.props | props,
            invocation=invocation,
            fleet=fleet,
            requested_id=run_id,
            force=force,
            dry_run=dry_run,
            skip=retry_choices.to_skip(origin, plan, candidate.workflow, choices.skip),
            from_step=from_step,
            reason=choices.reason,
        )
        self._plan.check_inputs()
        self.run_id = self._plan.run_id

    def run(self, watch: Watch | None = None) -> Status:
        invocation = replace(self._plan.invocation, watch=watch)
        with self.admitted() as (run, is_new):
            if is_new:
                return lifecycle.execute_new(run, self._plan.candidate.workflow, invocation)
            return lifecycle.execute_existing(run, invocation, replayed=("completed", "failed"))

    def rehearse(self, say: Callable[[str], None]) -> Diagnostic | None:
        """Says what the new run would do. Returns why it would be sure to fail, if it would."""
        from perdure.runs import preview

        plan, (settings, _) = self._plan, self.check()
        if warning := plan.repeats_warning():
            plan.invocation.host.warn(warning)
        events = plan.inherited.events
        planned = preview.Preview(
            workflow=plan.candidate.workflow,
            props=plan.props,
            settings=settings,
            secrets=plan.secrets(settings),
            directory=usable_directory(plan.locations.directory),
            events=events,
            progress=plan.inherited.progress,
            inherited_until=events[-1].sequence if events else 0,
            skips=dict.fromkeys(plan.skip, decider(plan.invocation.actor)),
            stale_gates=self.stale_gates(),
        )
        return preview.show(planned, say)

    def objections(self) -> Iterator[Refusal]:
        """Yields the reasons not to make the new run, all of which `force` overrides."""
        return plan_checks.objections(self._plan)

    def check(
        self, watch: Watch | None = None, *, looks_ahead: bool = False
    ) -> tuple[Settings, PreflightResult]:
        """Raises whatever refuses the fork, and changes nothing. The arguments are those of `preflight`."""
        return plan_checks.check(self._plan, watch, looks_ahead=looks_ahead)

    def exists(self) -> bool:
        """Says whether this very fork has been made before. Refuses an ID that another run has taken."""
        if not run_exists(files := self._plan.files):
            tombstones.refuse_if_evicted(files)
            return False
        with open_run(files, self.run_id) as database:
            plan_checks.refuse_other_run(self._plan, OpenRun(database))
        return True

    def stale_gates(self) -> list[str]:
        """Returns the paths of the gates that the new run asks again."""
        return [gate.path for gate in self._plan.stale_gates(self._plan.settings())]

    @contextlib.contextmanager
    def admitted(self) -> Iterator[tuple[OpenRun, bool]]:
        """Creates the run unless it exists, and holds its executor lock. Also says whether the run is new."""
        plan, files = self._plan, self._plan.files
        checked = None if run_exists(files) else self.check()
        with executor_lock(files):
            with (
                contextlib.suppress(WorkflowRunNotFoundError),
                open_run(files, self.run_id, writable=True) as database,
            ):
                existing = OpenRun(database)
                plan_checks.refuse_other_run(plan, existing)
                plan.origin.database.close()
                yield existing, False
                return
            settings, replayed = checked or self.check()
            create_run(plan, settings, replayed)
            plan.origin.database.close()
            with open_run(files, self.run_id, writable=True) as database:
                yield OpenRun(database), True
