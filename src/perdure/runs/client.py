"""All that may be done to a run, with the checks of the arguments.

The command line, the Python API, the page, the JSON API and the server only parse a request, call a method of
`LocalClient`, and print what it returns. They therefore accept and refuse the same things, in the same words.
Each operation is carried out by the module of its name, which is imported only when it is called.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from perdure.definition import canonical_json
from perdure.definition.canonical_json import JsonObject
from perdure.journal.models import Decision, Status
from perdure.languages.options import Options
from perdure.runs.actors import decider
from perdure.runs.client_types import (
    Amendment,
    ArgumentError,
    Cancellation,
    ContinuationPlan,
    Continued,
    Deletion,
    EventDelivery,
    ExecutionSetup,
    JsonText,
    Pruning,
    Reduction,
    Resolution,
    RetryChoices,
    RunSource,
    StartedRun,
    SurvivingCommand,
)
from perdure.runs.queries import RunQueries
from perdure.store.models import ENDED
from perdure.store.sqlite.paths import Store

if TYPE_CHECKING:
    from perdure.definition.git_sources import LegacyReader
    from perdure.errors import Diagnostic
    from perdure.execution.host import Host
    from perdure.remote.routing import Fleet
    from perdure.runs.create import Serving
    from perdure.runs.decisions import Operator
    from perdure.runs.gate_decision import GateDecision
    from perdure.runs.invocation import Invocation
    from perdure.runs.load import Candidate
    from perdure.runs.status import RunStatus
    from perdure.store.artifacts.writer import Exported

PRUNABLE = (*ENDED, "interrupted")
_UNCHANGED = Amendment()
_NO_OPTIONS = Options()
_PLAIN_RETRY = RetryChoices()


class LocalClient(RunQueries):
    """Acts on the runs of a store on this machine, in one actor's name. Threads may share it."""

    def __init__(
        self,
        store: Store,
        environment: Mapping[str, str],
        *,
        actor: str | None = None,
        secret_detection: bool | None = None,
        legacy_reader: LegacyReader | None = None,
    ) -> None:
        """A `secret_detection` of None keeps what each run was started with, and is on for a new run."""
        super().__init__(store, environment)
        self._actor = _optional_text(actor, "the actor")
        self._secret_detection = secret_detection
        self._legacy_reader = legacy_reader

    def acting_as(self, actor: str) -> Self:
        other = copy.copy(self)
        other._actor = _optional_text(actor, "the actor")
        return other

    @contextlib.contextmanager
    def transient(self, lock_key: str | None = None) -> Iterator[LocalClient]:
        """Gives a client whose runs are not kept. It holds a `workflow.lock` key of this store meanwhile."""
        from perdure.runs.transient import holding, transient_store

        lock = contextlib.nullcontext() if lock_key is None else holding(lock_key, self.store)
        with lock, transient_store() as store:
            yield LocalClient(
                store, self._environment, actor=self._actor, secret_detection=self._secret_detection
            )

    # Executing a run in this process. Each method returns once the run has ended or has to wait.

    def start(
        self,
        candidate: Candidate,
        props: Mapping[str, Any],
        setup: ExecutionSetup,
        *,
        run_id: str | None = None,
        provenance: JsonObject | None = None,
    ) -> Status:
        """Repeating a start with its `run_id` is safe: it goes on with that run."""
        from perdure.runs import lifecycle

        stored_props = candidate.workflow.stored_props(props)
        invocation = self._invocation(setup)
        return lifecycle.start(self.store, candidate, stored_props, invocation, run_id, provenance)

    def rehearse(
        self,
        candidate: Candidate,
        props: Mapping[str, Any],
        setup: ExecutionSetup,
        say: Callable[[str], None],
    ) -> Diagnostic | None:
        """Says what a start would do, and neither runs nor stores anything. Returns the run's failure."""
        from perdure.runs.rehearse import rehearse

        return rehearse(candidate, candidate.workflow.stored_props(props), self._invocation(setup), say)

    def resume(self, run_id: str, setup: ExecutionSetup) -> Status:
        from perdure.runs import lifecycle

        return lifecycle.resume(self.store, self.root_id(run_id), self._invocation(setup))

    def build(
        self, candidate: Candidate, setup: ExecutionSetup, targets: Iterable[str], output_dir: Path | None
    ) -> Status:
        from perdure.runs.build.start import build_invocation, start_build

        invocation = build_invocation(candidate, self._invocation(setup), _names(targets), output_dir)
        return start_build(self.store, candidate, invocation)

    def plan_build(
        self, candidate: Candidate, setup: ExecutionSetup, targets: Iterable[str], output_dir: Path | None
    ) -> JsonObject:
        """Returns the manifest of a dry run, which writes and runs nothing."""
        from perdure.runs.build.start import build_invocation, plan_build

        invocation = build_invocation(candidate, self._invocation(setup), _names(targets), output_dir)
        return plan_build(self.store, candidate, invocation)

    def fork(
        self,
        source: RunSource,
        setup: ExecutionSetup,
        amendment: Amendment = _UNCHANGED,
        *,
        at: str | None,
        run_id: str | None = None,
        force: bool = False,
    ) -> Status:
        """Executes a new run that inherits another's events up to `at`, or all those of an artifact."""
        from perdure.runs.start_fork import planned_fork

        if not isinstance(at, str) and not (at is None and isinstance(source, Path)):
            raise ArgumentError(
                "--at must name the last event or step to inherit; `perdure history ID` lists the events"
            )
        given = self.store, self._root_source(source), _checked(amendment), self._invocation(setup)
        with planned_fork(*given, run_id, at=at, force=force) as fork:
            return fork.run()

    def retry(
        self,
        source: RunSource,
        setup: ExecutionSetup,
        amendment: Amendment = _UNCHANGED,
        *,
        run_id: str | None = None,
        force: bool = False,
        choices: RetryChoices = _PLAIN_RETRY,
    ) -> Status:
        """Executes a new run that goes on from the step at which another failed."""
        from perdure.runs.start_fork import planned_fork

        given = self.store, self._root_source(source), _checked(amendment), self._invocation(setup)
        with planned_fork(*given, run_id, is_retry=True, force=force, choices=_usable(choices)) as fork:
            return fork.run()

    def rehearse_retry(
        self,
        source: RunSource,
        setup: ExecutionSetup,
        amendment: Amendment,
        say: Callable[[str], None],
        *,
        force: bool = False,
        choices: RetryChoices = _PLAIN_RETRY,
    ) -> Diagnostic | None:
        """Says what a retry would do, or refuses as it would. It neither runs nor stores anything."""
        from perdure.runs.start_fork import planned_fork

        given = self.store, self._root_source(source), _checked(amendment), self._invocation(setup)
        with planned_fork(*given, None, is_retry=True, force=force, choices=_usable(choices)) as fork:
            return fork.rehearse(say)

    def rehearse_resume(
        self, run_id: str, setup: ExecutionSetup, say: Callable[[str], None]
    ) -> Diagnostic | None:
        """Says what a resume would do, and neither runs nor stores anything."""
        from perdure.runs.preview_resume import preview_resume

        return preview_resume(self.store, self.root_id(run_id), self._invocation(setup), say)

    def continue_run(
        self,
        source: RunSource,
        setup: ExecutionSetup,
        amendment: Amendment = _UNCHANGED,
        *,
        confirm: Callable[[ContinuationPlan], bool],
        run_id: str | None = None,
        force: bool = False,
        again: bool = False,
        with_report: bool = False,
    ) -> Continued:
        """`replay --continue`. It executes the plan if `confirm` returns True and the plan has no refusal."""
        from perdure.runs.continue_run import continue_run

        given = self.store, self._root_source(source), _checked(amendment), self._invocation(setup)
        return continue_run(*given, run_id, confirm, force=force, again=again, with_report=with_report)

    # Leaving a run to a server

    def enqueue(
        self,
        candidate: Candidate,
        props: Mapping[str, Any],
        directory: Path,
        *,
        run_id: str | None = None,
        options: Options = _NO_OPTIONS,
        fleet: Fleet | None = None,
        may_wait: bool = False,
    ) -> StartedRun:
        """Stores a run for a server to execute. If it `may_wait`, it queues for its `workflow.lock` key."""
        from perdure.execution.host import Host
        from perdure.runs.enqueue import enqueue

        setup = ExecutionSetup(Host(), directory, options=options, fleet=fleet)
        invocation = self._invocation(setup, "in turn" if may_wait else "queued")
        return enqueue(self.store, candidate, candidate.workflow.stored_props(props), invocation, run_id)

    def enqueue_retry(
        self,
        source_id: str,
        *,
        run_id: str | None = None,
        force: bool = False,
        fleet: Fleet | None = None,
        choices: RetryChoices = _PLAIN_RETRY,
    ) -> StartedRun:
        """Stores a retry, with the failed run's own source and directory, for a server to execute."""
        from perdure.execution.host import Host
        from perdure.runs.enqueue import enqueue_retry

        invocation = self._invocation(ExecutionSetup(Host(), fleet=fleet), "queued")
        return enqueue_retry(
            self.store, self.root_id(source_id), invocation, run_id, force=force, choices=_usable(choices)
        )

    def hand_over(self, run_id: str, *, accept_drift: bool = False) -> None:
        """Has a server carry the run on, or try again where it had given up."""
        from perdure.runs import wakeups

        wakeups.hand_over(self.store, self.root_id(run_id), decider(self._actor), accept_drift=accept_drift)

    def take_back(self, run_id: str) -> None:
        from perdure.runs import wakeups

        wakeups.take_back(self.store, self.root_id(run_id))

    def resume_served(
        self, run_id: str, host: Host, environment_for: Callable[[Collection[str]], Mapping[str, str]]
    ) -> None:
        """Executes a served run if it is due. `environment_for` is given the variables that it declares."""
        from perdure.runs.resume_served import resume_served

        resume_served(self.store, run_id, host, environment_for)

    # Decisions. Each is stored at once, and the run's executor or its next resume acts on it.

    def answer(
        self, run_id: str, value: object, *, wait: str | None = None, reason: str | None = None
    ) -> str:
        """`wait` is a wait's ID or its step. Returns the ID of the wait that was answered."""
        from perdure.runs.answer import answer

        wait, value = _optional_text(wait, "the wait"), canonical_json.owned(value, "the answer")
        return answer(self.store, self.root_id(run_id), wait, value, self._operator(reason))

    @property
    def actor(self) -> str:
        return decider(self._actor).actor

    def approve(self, run_id: str, *, gate: str | None = None, reason: str | None = None) -> GateDecision:
        """`gate` is a wait's step or its ID. A gate that needs further approvals stays open."""
        from perdure.runs.answer import decide

        gate = _optional_text(gate, "the gate")
        return decide(self.store, self.root_id(run_id), gate, self._operator(reason), approved=True)

    def decline(self, run_id: str, *, gate: str | None = None, reason: str | None = None) -> GateDecision:
        from perdure.runs.answer import decide

        gate = _optional_text(gate, "the gate")
        return decide(self.store, self.root_id(run_id), gate, self._operator(reason), approved=False)

    def withdraw(self, run_id: str, *, gate: str | None = None) -> GateDecision:
        """Takes back the actor's answer to a gate, if the run has not acted on it."""
        from perdure.runs.answer import withdraw

        return withdraw(
            self.store, self.root_id(run_id), _optional_text(gate, "the gate"), self._operator(None)
        )

    def send(
        self,
        event: str,
        payload: object,
        *,
        run_id: str | None = None,
        wait: str | None = None,
        reason: str | None = None,
    ) -> list[EventDelivery]:
        """Sends an event to all runs, to one, or to one wait of it. Raises if nobody is listening."""
        from perdure.definition import workfile_json
        from perdure.runs.send import send

        if not isinstance(event, str):
            raise ArgumentError("the name of the event must be text")
        value = workfile_json.decode(JsonText.of(payload, "the event").text)
        run_id = None if run_id is None else self.root_id(run_id)
        return send(self.store, event, value, run_id, self._operator(reason), wait)

    def resolve(
        self,
        run_id: str,
        decision: Decision | None,
        *,
        steps: Iterable[str] | None = None,
        all_held: bool = False,
        result: JsonText | None = None,
        code: str | None = None,
        details: JsonText | None = None,
        kill: bool = False,
        reason: str | None = None,
    ) -> Resolution:
        """Decides on the named `steps`, on all held steps, or on the only one. If the decision does not fit
        one of them, none is decided."""
        from perdure.runs.operator_results import HoldDecision
        from perdure.runs.resolve import resolve

        if decision is None or decision not in get_args(Decision):
            raise ArgumentError('the decision must be "done", "again" or "fail"')
        if result is not None and decision != "done":
            raise ArgumentError("--result goes with --done")
        if (code is not None or details is not None) and decision != "fail":
            raise ArgumentError("--code and --details go with --fail")
        verdict = HoldDecision(decision, result, _optional_text(code, "the code"), details)
        names, operator = _step_names(steps, all_held), self._operator(reason)
        return resolve(
            self.store, self.root_id(run_id), names, verdict, operator, all_held=all_held, kill=kill
        )

    def kill(
        self, run_id: str, *, steps: Iterable[str] | None = None, all_held: bool = False
    ) -> list[SurvivingCommand]:
        """Ends the commands that outlived the run's executor: those of the named `steps`, or else all."""
        from perdure.runs.resolve import kill_survivors

        return kill_survivors(self.store, self.root_id(run_id), _step_names(steps, all_held))

    def recover(self, run_id: str, *, step: str | None = None, reason: str | None = None) -> str:
        """Allows a Workfile one more recovery. Returns the step that failed."""
        from perdure.runs.recover import recover

        step = _optional_text(step, "the step")
        return recover(self.store, self.root_id(run_id), step, self._operator(reason))

    def cancel(
        self,
        run_id: str,
        *,
        cleanup: bool = True,
        resume: Callable[[], object] | None = None,
        reason: str | None = None,
    ) -> Cancellation:
        """Returns once a root run has ended. If the run has clean-up to do and no executor, `resume` is
        called to execute it. Without `resume`, a server does that."""
        from perdure.runs.cancel import cancel_child, cancel_run, resume_on_server

        operator = self._operator(reason)
        if child := self.child(run_id):
            cancel_child(self.store, child, operator, cleanup=cleanup)
            return Cancellation(pending_in=child.root.record.run_id)
        by_server = resume is None
        resume = resume or resume_on_server(self.store, run_id, operator.by)
        cancel_run(self.store, run_id, operator, resume if cleanup else None, by_server=by_server)
        return Cancellation()

    def request_cancel(self, run_id: str) -> None:
        """Asks the run's executor to cancel it, and does not wait. A signal handler may call this."""
        from perdure.store.sqlite.inbox import CANCEL, Inbox, Message

        Inbox(self.store.files(run_id)).post(CANCEL, Message(decider(self._actor)))

    def unlock(self, run_id: str, *, reason: str | None = None) -> None:
        """Releases the `workflow.lock` key that a failed run has kept."""
        from perdure.runs import kept_locks

        run = self.status(run_id)
        kept_locks.release(self.store, run.record, run.progress.settings, self._operator(reason).by)

    def latest_successor(self, run: RunStatus) -> str | None:
        """The ID of the last run in the chain of retries that goes on from this one."""
        from perdure.runs.control_status import latest_successor

        latest = latest_successor(self.store, run.record)
        return latest.run_id if latest else None

    # Keeping and removing runs

    def export(self, run_id: str, path: Path, *, checkout: str | None = None) -> Exported:
        """`checkout` is a clone of a version-1 run's repository."""
        from perdure.runs.export import export

        return export(self.store, self.root_id(run_id), path, self._legacy_reader, checkout)

    def reduce(
        self,
        run_id: str,
        *,
        classes: Iterable[str] = (),
        payloads: Iterable[str] = (),
        reason: str | None = None,
    ) -> Reduction:
        """Removes whole classes of payload, and single payloads by key, from a run that has ended."""
        from perdure.journal.payload_classes import parse
        from perdure.runs.reduce import reduce, remaining

        classes, keys = _names(classes), _names(payloads)
        if not (classes or keys):
            raise ArgumentError("nothing to remove is named; give --classes or --payload (invalid-request)")
        wanted = parse(classes) if classes else frozenset()
        lost = reduce(self.store, run_id, wanted, self._operator(reason), keys)
        return Reduction(lost, remaining(self.store, run_id, keys) if keys else {})

    def evict(self, run_id: str) -> None:
        from perdure.runs.evict import evict

        evict(self.store, run_id)

    def forget(self, run_id: str) -> None:
        from perdure.runs.forget import forget

        forget(self.store, run_id)

    def delete(self, run_id: str) -> Deletion:
        from perdure.runs.delete import delete

        return delete(self.store, self.root_id(run_id), self._environment)

    def prune(self, older_than: float, *, statuses: Collection[str] = (), dry_run: bool = False) -> Pruning:
        """Evicts the idle runs that last changed more than `older_than` seconds ago."""
        from perdure.runs.prune import prune

        if not set(statuses) <= set(PRUNABLE):
            raise ArgumentError(f"only runs with one of these statuses are pruned: {', '.join(PRUNABLE)}")
        return prune(self.store, older_than, statuses or ENDED, dry_run=dry_run)

    def _operator(self, reason: str | None) -> Operator:
        from perdure.runs.decisions import Operator

        reason = _optional_text(reason, "the reason")
        by = decider(self._actor, reason if reason and reason.strip() else None)
        return Operator(by, self._environment, self._secret_detection)

    def _invocation(self, setup: ExecutionSetup, serving: Serving | None = None) -> Invocation:
        from perdure.runs.invocation import Invocation

        jobs = setup.options.jobs
        if jobs is not None and (type(jobs) is not int or jobs < 1):
            raise ArgumentError("`jobs` must be a whole number of at least 1")
        if setup.served and setup.host.patience:
            raise ArgumentError("give either --wait or --served")
        return Invocation(
            setup.host,
            self._environment,
            decider(self._actor).actor,
            directory=setup.directory,
            secret_detection=self._secret_detection,
            accept_drift=setup.accept_drift,
            options=setup.options,
            legacy_reader=self._legacy_reader,
            serving="afterwards" if setup.served else serving,
            fleet=setup.fleet,
            env_files=setup.env_files,
        )


def _optional_text(value: str | None, what: str) -> str | None:
    if value is not None and not isinstance(value, str):
        raise ArgumentError(f"{what} must be text")
    return value


def _names(given: Iterable[str]) -> list[str]:
    """A single string is one name, and not a sequence of letters."""
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    for name in names:
        if not isinstance(name, str):
            raise ArgumentError(f"{name!r} is no name, since it is not text")
    return names


def _step_names(steps: Iterable[str] | None, all_held: bool) -> list[str]:
    if not isinstance(all_held, bool):
        raise ArgumentError("`all` must be true or false")
    if steps is None:
        return []
    if all_held:
        raise ArgumentError("name the steps or give --all, but not both")
    if not (names := _names(steps)):
        # A filter that matched nothing must not come to mean the only held step.
        raise ArgumentError("the list of steps is empty")
    return names


def _usable(choices: RetryChoices) -> RetryChoices:
    skip, reason = _names(choices.skip), _optional_text(choices.reason, "the reason")
    reason = decider(reason=reason).reason if reason and reason.strip() else None
    if skip and not reason:
        raise ArgumentError("--skip needs a --reason, which is recorded with the decision")
    return RetryChoices(skip, _optional_text(choices.from_step, "the step"), reason)


def _checked(amendment: Amendment) -> Amendment:
    if amendment.target is not None and amendment.file is None:
        raise ArgumentError("a target goes with a file")
    return amendment
