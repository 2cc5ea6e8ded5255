"""One execution of a run: replays its journal, then goes on live until the run ends or has to stop.

Three objects share the work, and none changes another's state. The `Replay` runs the program. The
`Dispatcher` has its pending steps. The `Executor` passes steps and outcomes between the two, decides
when to commit, and looks for signals and cancellations. On each turn it does the first of these that applies:

    1. stop, if a signal has come or the server retires
    2. record one outcome that has arrived, and let the program run on with it
    3. take a cancellation from the inbox, and pass it to the program
    4. cut off the steps that the program has given up
    5. take in due timers and cancelled child runs
    6. open the steps that can begin, commit, and start the actions among them
    7. take in replies
    8. commit and wait, or suspend the run if waiting is of no use

The order of commits carries the promise. An intent is committed before its action starts. A result waits for
the next intent, or for the moment when the executor would block, so a step costs one sync, and results that
arrive together share one. Only a read's result may wait past another read.

A program is given up, and a fresh one replayed, when it needs a value that the journal withholds (`Needed`),
and when a cancellation comes that it cannot take (`GivenUp`).
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine import reissue, withheld
from perdure.engine.driver import Director, Driver, GivenUp
from perdure.engine.requests import Cancelled, Cause, Program, StepError
from perdure.engine.run_dirs import RunFolders
from perdure.engine.unknown_outcome import WITHHELD
from perdure.errors import (
    PerdureError,
    WorkflowDivergenceError,
    WorkflowEnvironmentError,
    WorkflowStepAliveError,
    WorkflowStorageError,
)
from perdure.execution import stale_gates
from perdure.execution.dispatcher import Dispatcher, Opened, Quit
from perdure.execution.host import Host
from perdure.execution.job_queue import JobLimits
from perdure.execution.recorder import Recorder
from perdure.execution.replay import Replay
from perdure.execution.resends import ResendGuard
from perdure.execution.sealed_values import Sealer
from perdure.execution.stepping_host import SteppingHost
from perdure.execution.withheld_values import WithheldValues
from perdure.execution.workspace_sync import WorkspaceSync
from perdure.journal.models import Status
from perdure.journal.records import HoldOpened
from perdure.journal.state import Progress
from perdure.journal.timestamps import timestamp
from perdure.secrets.masking import Secrets
from perdure.store.models import (
    CANCELLED,
    INTERRUPTED,
    QUEUED,
    STEP_ALIVE,
    HostReason,
    JournalReason,
    StopReason,
)
from perdure.store.sqlite import notify
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.inbox import CANCEL, Inbox, about_hold
from perdure.store.sqlite.writer import RunWriter

_QUIET_SECONDS = 0.5
"""Pure work needs no commit, but a long stretch of it gets one this often, to keep memory bounded."""
_SHARING_SECONDS = 0.02
"""For how long after a commit the next may be put off while further outcomes keep arriving."""
_ONE_JOB = JobLimits()

_still_working: list[Replay] = []
"""The programs whose `work` is still running on its thread, so that nothing they hold may be freed."""


class _Stop(Exception):
    """The execution stops, though the run has not ended."""

    def __init__(self, status: Status, reason: StopReason) -> None:
        self.status = status
        self.reason = reason


class Executor:
    def __init__(
        self,
        database: RunDatabase,
        writer: RunWriter,
        progress: Progress,
        secrets: Secrets,
        driver: Driver,
        host: Host,
        folders: RunFolders,
        workspace_sync: WorkspaceSync,
        sealer: Sealer,
        jobs: JobLimits = _ONE_JOB,
        director: Director | None = None,
    ) -> None:
        """What `writer` already holds is the execution's admission, and goes into its first commit."""
        self._database = database
        self._writer = writer
        self._secrets = secrets
        self._driver = driver
        self._director = director
        self._host = host
        self._jobs = jobs
        self._run_id = database.record.run_id
        self._inbox = Inbox(database.files)
        self._recorder = Recorder(
            self._run_id, writer, progress, secrets, folders, workspace_sync, sealer, host, driver.now
        )
        self._gates = progress.gates
        self._inherited_until = progress.inherited_until
        self._resends = ResendGuard(database, progress)
        self._values = WithheldValues()
        self._control = None
        stepping = host if isinstance(host, SteppingHost) and host.is_stepping else None
        if stepping or progress.skips or progress.skipped:
            from perdure.execution.step_control import StepControl

            self._control = StepControl(progress.skips, progress.skipped, stepping, secrets, self._commit)
            self._control.is_behind_gate = progress.gates.names_people

        self._replay: Replay | None = None
        self._dispatcher: Dispatcher | None = None
        """That of the current program, from the end of its journal until it is wound down."""
        self._is_cancelling = progress.cancel_requested
        self._is_admitted = False
        self._owes_commit = False
        """Whether an outcome that could not simply be got again is still to be committed."""
        self._committed_at = driver.now()
        self._after_commit: list[Callable[[], None]] = []
        self._announced_questions: int | None = None
        """How many waits and holds were open when a server was last notified."""
        self._withdraw_holds(progress)

    def execute(self, program: Callable[[], Program[Any]]) -> Status:
        """A refusal that comes before the first commit leaves the run as it was."""
        if self._writer.batch.is_empty:
            self._commit()
        try:
            return self._execute(program)
        finally:
            self._close_program()

    def _withdraw_holds(self, progress: Progress) -> None:
        """A run that was held for want of its key needs no decision once it has the key."""
        at_hand = {
            path for name, path in progress.sealed_values.items() if self._secrets.sealed.is_open(name)
        }
        for path in at_hand & progress.held:
            hold = progress.doubts[path]
            if isinstance(hold, HoldOpened) and hold.code == WITHHELD:
                self._recorder.withdraw_hold(hold)
                self._after_commit.append(functools.partial(self._inbox.remove, about_hold(hold.step)))

    def _execute(self, program: Callable[[], Program[Any]]) -> Status:
        try:
            ending = self._run_workflow(program)
        except StepError as error:
            return self._settle("failed", self._recorder.close_root(error))
        except Cancelled:
            self._wind_down(cut=True)
            self._recorder.close_root_as_cancelled()
            return self._settle("cancelled", CANCELLED)
        except _Stop as stop:
            self._wind_down(cut=stop.reason != QUEUED)
            return self._settle(stop.status, stop.reason)
        except Quit:
            self._wind_down(cut=False)
            return self._settle("interrupted", INTERRUPTED)
        except WorkflowStepAliveError:
            self._wind_down(cut=False)
            return self._settle("suspended", STEP_ALIVE)
        except PerdureError as error:
            if self._is_admitted and not isinstance(error, WorkflowStorageError):
                self._wind_down(cut=False)
                self._settle("interrupted", HostReason(error.code))
            raise
        return self._settle("completed", self._recorder.close_root(None, ending))

    # Programs

    def _run_workflow(self, program: Callable[[], Program[Any]]) -> Json:
        for name, question in stale_gates.programs(self._gates):
            self._run(question, name).engine.root.result()
        needed: str | None = None
        while True:
            try:
                if needed is not None:
                    self._fetch_withheld(needed)
                return self._run_root(program())
            except withheld.Needed as error:
                needed = error.path
            except GivenUp:
                # A fresh program is replayed with the cancellation, and does the clean-up.
                needed = None
                self._wind_down(cut=True)
                self._commit()

    def _run_root(self, program: Program[Any]) -> Json:
        self._recorder.prose.rewind()
        try:
            return self._run(program, "root", self._values).engine.root.result()
        except WorkflowDivergenceError:
            # Carrying a stand-in past an expression may have hidden what the expression did.
            if (path := self._values.last_missing()) is None:
                raise
            self._recorder.prose.rewind()
            raise withheld.Needed(path) from None

    def _fetch_withheld(self, path: str) -> None:
        """Gets the withheld result of the step at `path`, by issuing it again or by holding the run."""
        self._wind_down(cut=False)
        if (action := self._values.missing_action(path)) is None:
            raise StepError("value.invalid", "A value is not valid Unicode text")
        self._commit()
        # The journal may have earlier fetches, whose results are withheld too.
        for number in itertools.count():
            action = replace(action, step=action.step.next_attempt())
            replay = self._run(reissue.reissue(action), f"{reissue.BRANCH}{path}:{number}")
            self._commit()
            if self._values.learn(path, replay.engine.root.result(), self._secrets):
                return
            if self._dispatcher and self._dispatcher.has_started_any:
                raise WorkflowEnvironmentError(
                    f"step {path} ({action.position}) ran again for its withheld value, and did not end as it"
                    " did the first time, or gave other secrets; remove the cause and resume"
                )
            action = replace(action, step=replay.last_step or action.step)

    def _run(self, program: Program[Any], name: str, values: WithheldValues | None = None) -> Replay:
        """Replays a program, and then runs it live to its end."""
        self._close_program()
        self._replay = replay = Replay(program, name, self._recorder, values, self._pause)
        replay.on_outcome = self._recorder.prose.passed if name == "root" else None
        replay.catch_up(self._database.events(), self._secrets, inherited_until=self._inherited_until)
        self._dispatcher = dispatcher = Dispatcher(
            replay,
            self._recorder,
            self._driver,
            self._director,
            self._database,
            self._resends,
            self._jobs,
            self._after_commit.append,
            self._control,
        )
        while True:
            replay.advance(dispatcher.add)
            if replay.engine.root.ended:
                return replay
            self._wake_program(replay, dispatcher)

    def _close_program(self) -> None:
        replay, self._replay, self._dispatcher = self._replay, None, None
        if replay and replay not in _still_working:
            replay.engine.close()

    # The loop

    def _wake_program(self, replay: Replay, dispatcher: Dispatcher) -> None:
        """Takes turns until the program has been given an outcome or a cancellation.

        The numbers are those of the list at the top of this module. Only 2 and 3 wake the program.
        """
        while True:
            # 1. Stop.
            if dispatcher.error:
                raise dispatcher.error
            if self._host.retires() or self._host.interrupted():
                raise self._requested_stop()
            # 2. Give the program one outcome.
            if dispatcher.arrivals:
                arrival = dispatcher.record_arrival()
                self._owes_commit |= not arrival.is_repeatable
                replay.complete(arrival.key, arrival.outcome)
                return
            # 3. Give it a cancellation.
            if self._inbox.has(CANCEL) and self._take_cancel():
                if not replay.is_cancellable:
                    raise GivenUp
                replay.engine.cancel()
                return
            # 4. Cut off the steps that it has given up.
            if replay.cuts:
                dispatcher.cut(replay.take_cuts())
                continue
            # 5. Take in what must precede a new step, and any outcomes that make room for a queued one.
            if dispatcher.collect_urgent() or (dispatcher.lacks_room and self._gather(dispatcher)):
                continue
            # 6. Begin steps. If one has ended at once, or more can begin, that is the next turn's work.
            opened = self._begin_steps(replay, dispatcher)
            if dispatcher.arrivals or opened.has_more:
                continue
            # 7 and 8. Take in replies, and wait if there are none.
            if opened.has_intent and dispatcher.running and not self._director:
                # A shortcut for a write that has just started, which saves a turn. Its intent has committed
                # everything, and a poll is so short that a signal or a cancellation can wait for one.
                if not (dispatcher.questions and dispatcher.collect()):
                    self._poll(dispatcher)
            elif opened.is_empty and not dispatcher.collect():
                # Only a turn that began nothing may wait or suspend. Any other is followed by one more.
                self._wait(replay, dispatcher)

    def _begin_steps(self, replay: Replay, dispatcher: Dispatcher) -> Opened:
        opened = dispatcher.open_steps()
        # A read may well cause the event that a new wait is listening for.
        if opened.has_question or opened.has_intent or (opened.actions and self._owes_commit):
            self._commit()
        for action in opened.actions:
            # A signal that came during the sync need not put the step in doubt.
            if self._host.interrupted():
                dispatcher.drop(action)
                continue
            try:
                dispatcher.start(action)
            except GivenUp:
                _still_working.append(replay)
                if self._take_cancel():
                    raise
                raise self._requested_stop() from None
        return opened

    def _wait(self, replay: Replay, dispatcher: Dispatcher) -> None:
        """Returns once something may have happened, or stops the execution."""
        is_working = dispatcher.running or dispatcher.lacks_room
        if self._director:
            self._commit()
            if self._director.direct([started.request for started in replay.engine.pending.values()]):
                dispatcher.poll(self._driver.now())
                return
            if is_working or not (dispatcher.questions or dispatcher.busy):
                raise _Stop("interrupted", INTERRUPTED)
        elif not is_working and dispatcher.awaits_person() and self._host.attends():
            self._commit()
            if self._host.attend(self._run_id, functools.partial(self._has_news, dispatcher)):
                return
        elif is_working or self._waits_in_process(dispatcher):
            if not self._writer.batch.is_empty and self._gather(dispatcher):
                return
            self._commit()
            self._poll(dispatcher)
            return
        raise _Stop("suspended", JournalReason(dispatcher.last_awaited_record()))

    def _poll(self, dispatcher: Dispatcher) -> None:
        self._host.working(list(dispatcher.busy.values()))
        dispatcher.poll(dispatcher.timers.next_due)

    def _gather(self, dispatcher: Dispatcher) -> bool:
        """Takes in the outcomes that are there already, so that they share the coming commit."""
        if self._writer.batch.is_empty or not (running := len(dispatcher.running)):
            return False
        if (now := self._driver.now()) - self._committed_at < _SHARING_SECONDS:
            dispatcher.poll(now)
        return bool(dispatcher.arrivals) or len(dispatcher.running) < running

    def _waits_in_process(self, dispatcher: Dispatcher) -> bool:
        """Whether to stay, rather than suspend the run, while no action is running."""
        patience = self._host.patience
        if not (dispatcher.busy or dispatcher.questions):
            return True
        if patience == "replies" and dispatcher.awaits_answer():
            return True
        due, soon = dispatcher.timers.next_due, self._driver.now() + self._host.sleep_seconds
        return bool(dispatcher.busy and (patience or dispatcher.up or (due is not None and due <= soon)))

    def _has_news(self, dispatcher: Dispatcher) -> bool:
        """Whether something has happened that makes a question to a person obsolete."""
        if dispatcher.up:
            dispatcher.poll(self._driver.now())
        return self._host.interrupted() or self._inbox.has(CANCEL) or dispatcher.collect()

    # Stopping

    def _take_cancel(self, pause: int | None = None) -> bool:
        """Records a cancellation from the inbox, and says whether the program is yet to be given it."""
        if not self._inbox.has(CANCEL) or not (message := self._inbox.read(CANCEL)):
            return False
        is_new, self._is_cancelling = not self._is_cancelling, True
        if is_new:
            self._recorder.cancel_requested(message.by, pause)
        if message.skips_cleanup:
            # The request stays in the inbox, so that a crash from here on does not bring the clean-up back.
            self._recorder.cleanup_skipped(message.by)
            raise Cancelled
        if is_new:
            self._after_commit.append(functools.partial(self._inbox.remove, CANCEL))
        return is_new

    def _requested_stop(self) -> _Stop:
        return _Stop("suspended", QUEUED) if self._host.retires() else _Stop("interrupted", INTERRUPTED)

    def _pause(self) -> None:
        """Pure work cannot take an outcome, but it can be stopped or cancelled."""
        if self._host.retires() or self._host.interrupted():
            raise self._requested_stop()
        if self._replay and self._dispatcher and self._driver.now() - self._committed_at >= _QUIET_SECONDS:
            if self._take_cancel(self._replay.pauses):
                self._replay.engine.cancel()
            self._commit()

    def _wind_down(self, *, cut: bool) -> None:
        """Records the outcome of every action under way, without letting the program see it."""
        dispatcher, self._dispatcher = self._dispatcher, None
        while dispatcher and (dispatcher.arrivals or dispatcher.running or dispatcher.up):
            if dispatcher.arrivals:
                dispatcher.record_arrival()
                continue
            # The cancellation is left in the inbox, for whichever executor has the run next.
            cut = cut or self._inbox.has(CANCEL)
            cause: Cause = "cancel" if self._is_cancelling else "signal"
            # Daemons are kept up for the steps that are left to finish, and no longer.
            has_only_daemons = all(action.background for action in dispatcher.running.values())
            if cut or has_only_daemons or self._host.interrupted():
                dispatcher.cut_actions(cause)
            self._commit()
            dispatcher.poll(None)

    # Committing

    def _commit(self) -> None:
        self._recorder.commit()
        self._owes_commit = False
        self._committed_at = self._driver.now()
        questions = len(self._dispatcher.questions) if self._dispatcher else 0
        if questions != self._announced_questions:
            self._announced_questions = questions
            notify.announce(self._database.files)
        if not self._is_admitted:
            self._is_admitted = True
            self._host.admitted(self._run_id)
        self._recorder.report()
        while self._after_commit:
            self._after_commit.pop()()

    def _settle(self, status: Status, reason: StopReason | None) -> Status:
        self._writer.settle(status, reason, timestamp(self._driver.now()))
        self._commit()
        self._writer.checkpoint()
        notify.announce(self._database.files)
        return status
