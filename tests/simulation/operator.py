"""Sees a run through to its end, knowing only what `status` shows and what can be seen in the world."""

import contextlib
import functools
import json
from collections import Counter

from msgspec.structs import replace

from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowRequestError
from perdure.journal.timestamps import seconds_of
from perdure.languages.graph.workflow import GraphFile
from perdure.languages.options import Options
from perdure.runs import children, decisions, lifecycle
from perdure.runs.actors import decider
from perdure.runs.answer import answer
from perdure.runs.cancel import cancel_child, cancel_run
from perdure.runs.client_types import JsonText
from perdure.runs.fork.fork import Fork
from perdure.runs.fork.origin import Origin
from perdure.runs.invocation import Invocation
from perdure.runs.operator_results import HoldDecision
from perdure.runs.recover import recover
from perdure.runs.replay.continuation import Changes, Continuation
from perdure.runs.replay.soundness import Refusal
from perdure.runs.resolve import resolve
from perdure.runs.send import send
from perdure.runs.status import look_at, status
from perdure.store.models import ENDED
from perdure.store.sqlite.database import open_run, run_exists
from perdure.store.sqlite.inbox import CANCEL, Inbox, Message
from simulation.invariants import FINISH, UNSAFE, Violation, require
from simulation.replaying import check_history, check_replay
from simulation.workfiles import EVENT

_MOST_ROUNDS = 500
_MOST_IDLE_ROUNDS = 30
_REFUSED_RETRIES = "clean-up ran after the failure", "no step failed"


class Operator:
    def __init__(self, world, store, candidate, redone, directory):
        self._world, self._store, self._candidate = world, store, candidate
        self._redone, self._directory = redone, directory
        self._props = candidate.workflow.stored_props({})
        self._run_id = None
        self._recoveries_left = 3
        self._may_cancel = world.maybe(0.15)
        world.meanwhile = self._meanwhile

    def start(self, run_id):
        def begin():
            lifecycle.start(self._store, self._candidate, self._props, self._invocation(), run_id)

        return self._see_through(run_id, begin)

    def retry(self, failed, run_id):
        """None if it is refused for one of the documented reasons."""

        def begin():
            with open_run(self._store.files(failed), failed) as database:
                given = self._candidate, {}, self._invocation(), run_id
                Fork(self._store, Origin(database), *given, is_retry=True).run()

        try:
            return self._see_through(run_id, begin)
        except WorkflowRequestError as refusal:
            if not str(refusal).startswith(_REFUSED_RETRIES):
                raise
            self._world.reach("retry refused")
            return None

    def succeed(self, source, run_id, candidate, *, again):
        """Makes a successor with `replay --continue`. Returns None if that is refused."""

        def planned(database, run_id):
            changes = Changes(candidate=candidate, run_id=run_id)
            return Continuation(self._store, Origin(database), self._invocation(), changes, again=again)

        def begin():
            with open_run(self._store.files(source), source) as database:
                if not (plan := planned(database, run_id)).refusals:
                    allowed = [record.step.path for record in plan.repeats if again]
                    self._world.ledger.succeed(source, run_id, allowed)
                self._world.log(f"continue {source}, since {plan.reason}")
                plan.run()

        self._candidate = candidate
        try:
            ended = self._see_through(run_id, begin)
        except Refusal as refusal:
            self._world.reach(f"refused: {refusal.diagnostic['reason']}")
            return None
        with open_run(self._store.files(source), source) as database:
            is_over = database.record.status == "completed"
            require(is_over or planned(database, "twin").refusals, UNSAFE, f"{source} may be continued twice")
        return ended

    def _see_through(self, run_id, begin):
        """Returns the run's last status, and its journal."""
        world, files, self._run_id = self._world, self._store.files(run_id), run_id
        lengths = Counter()
        for _ in range(_MOST_ROUNDS):
            world.log(f"execute {run_id}")
            world.patience = "timers" if world.maybe(0.2) else None
            with world.process():
                lifecycle.resume(self._store, run_id, self._invocation()) if run_exists(files) else begin()
            if not run_exists(files):
                continue
            run, journal = self._look()
            if run.record.status not in ENDED:
                with world.process():
                    self._attend(run)
                if self._may_cancel:
                    run, journal = self._look()
            if run.record.status in ENDED:
                return run, journal
            lengths[len(journal)] += 1
            require(lengths[len(journal)] < _MOST_IDLE_ROUNDS, FINISH, f"run {run_id} stays {run.state}")
        raise Violation(FINISH, f"run {run_id} is still {run.state} after {_MOST_ROUNDS} executions")

    def _look(self):
        with open_run(self._store.files(self._run_id), self._run_id) as database:
            run, journal = look_at(database), list(database.events())
            check_history(database, self._world.ledger)
        self._world.log(f"run {self._run_id} is {run.state}" + (f": {run.failure}" if run.failure else ""))
        check_replay(self._candidate.workflow, run, journal)
        return run, journal

    def _attend(self, run):
        world = self._world
        is_open = run.waits or run.holds or run.timers
        require(is_open or run.record.status != "suspended", FINISH, "the run is suspended for nothing")
        if self._may_cancel and world.maybe(0.2):
            world.reach("cancel at rest")
            resume = functools.partial(lifecycle.resume, self._store, self._run_id)
            # Its clean-up may have to wait, or not be allowed to begin.
            with contextlib.suppress(WorkflowRequestError):
                cancel_run(self._store, self._run_id, self._signature(), lambda: resume(self._invocation()))
            return
        world.now += world.chance.choice([0, 1, 1, 20])
        self._decide(run)
        if run.timers and world.maybe(0.3 if run.waits or run.holds else 0.9):
            world.now = max(world.now, seconds_of(run.timers[0].due) + world.chance.choice([0.01, 400]))

    def _meanwhile(self):
        if self._may_cancel and self._world.maybe(0.05):
            # `cancel` posts this, and then waits for an executor that is in this very thread.
            Inbox(self._store.files(self._run_id)).post(CANCEL, Message(self._signature().by))
            self._world.reach("cancel while executing")
        elif self._world.maybe(0.05):
            self._decide(status(self._store, self._run_id))

    def _decide(self, run):
        world = self._world
        for hold in run.holds:
            if not hold.decision and world.maybe(0.8):
                (self._recover if hold.code == EXHAUSTED else self._resolve)(hold)
        unanswered = [wait for wait in run.waits if not wait.answered and world.maybe(0.8)]
        for wait in unanswered:
            if not decisions.listened_for(wait.request):
                self._answer(wait, {"approved": world.maybe(0.9)})
                world.reach("answer", wait.step)
        if any(decisions.listened_for(wait.request) for wait in unanswered):
            self._send()
        for child in run.children:
            if child.status not in ENDED and world.maybe(0.1):
                cancel_child(self._store, children.FoundRun(run, child), self._signature())
                world.reach("cancel of a child", child.step)

    def _answer(self, wait, value):
        """Each approval is a further person's, so that crashes come between those of one gate."""
        operator = self._signature()
        operator = replace(operator, by=replace(operator.by, actor=f"person {len(wait.approvals)}"))
        try:
            answer(self._store, self._run_id, wait.id, value, operator)
        except WorkflowRequestError:
            if not wait.expired:
                raise
            self._world.reach("expired gate", wait.step)
        else:
            assert not wait.expired, "an expired gate has taken an answer"

    def _send(self):
        try:
            send(self._store, EVENT, {}, self._run_id, self._signature())
        except WorkflowRequestError as refusal:
            if "has timed out" not in str(refusal):
                raise
            self._world.reach("event too late")
        else:
            self._world.reach("event")

    def _resolve(self, hold):
        world = self._world
        if world.ledger.took_effect(hold.step) and world.maybe(0.9):
            decision, result = "done", JsonText(json.dumps({"stdout": world.output_of(hold.step)}))
        else:
            decision, result = "again" if hold.result_type is None and world.maybe(0.7) else "fail", None
        resolve(self._store, self._run_id, [hold.step], HoldDecision(decision, result), self._signature())
        world.ledger.decide(hold.step, is_done=decision == "done")
        world.reach(f"resolve --{decision}", hold.step)

    def _recover(self, hold):
        if self._recoveries_left and self._world.maybe(0.7):
            self._recoveries_left -= 1
            scope, dot, name = recover(self._store, self._run_id, hold.step, self._signature()).rpartition(
                "."
            )
            self._world.ledger.allow_redo([scope + dot + step for step in self._redone[name]])
            self._world.reach("recover", hold.step)
        else:
            resolve(self._store, self._run_id, [hold.step], HoldDecision("fail"), self._signature())
            self._world.reach("recovery declined", hold.step)

    def _signature(self):
        return decisions.Operator(decider("simulation"), {})

    def _invocation(self):
        jobs = self._world.chance.randint(1, 3) if isinstance(self._candidate.workflow, GraphFile) else None
        return Invocation(self._world, {}, "simulation", self._directory, options=Options(jobs=jobs))
