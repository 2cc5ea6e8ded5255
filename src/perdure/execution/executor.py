"""One execution of a run: replays its journal, then goes on live until the run ends or has to stop.

The order of commits carries the promise. An intent is committed before its action starts. A result waits
for the next action, or for the moment when the executor would block, so a step costs one sync. Only a read's
result may wait past another read.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine import reissue, withheld
from perdure.engine.driver import Director, Driver, GivenUp
from perdure.engine.requests import Action, Cancelled, Cause, Dropped, Program, StepError
from perdure.engine.run_dirs import Places
from perdure.engine.unknown_outcome import WITHHELD
from perdure.errors import (
    PerdureError,
    WorkflowDivergenceError,
    WorkflowEnvironmentError,
    WorkflowStepAliveError,
    WorkflowStorageError,
)
from perdure.execution import stale_gates
from perdure.execution.dispatcher import Steps
from perdure.execution.host import Host
from perdure.execution.job_queue import Jobs
from perdure.execution.recorder import Recorder
from perdure.execution.replay import Playback, Withheld
from perdure.execution.sealed_values import Sealer
from perdure.execution.workspace_sync import Retention
from perdure.journal.models import Status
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

# Pure work needs no commit, but a long stretch of it gets one this often, to keep memory bounded.
_QUIET_SECONDS = 0.5
_SHARING_SECONDS = 0.02
_GIVEN_UP: list[Steps] = []
_ONE_JOB = Jobs()


class _Stop(Exception):
    def __init__(self, status: Status, reason: StopReason) -> None:
        self.status = status
        self.reason = reason


class _SetAside(Exception):
    """A cancellation has come while a withheld value was being fetched."""


class Executor:
    def __init__(
        self,
        database: RunDatabase,
        writer: RunWriter,
        progress: Progress,
        secrets: Secrets,
        driver: Driver,
        host: Host,
        places: Places,
        retention: Retention,
        sealer: Sealer,
        jobs: Jobs = _ONE_JOB,
        director: Director | None = None,
    ) -> None:
        """What `writer` already holds is the execution's admission, and goes into its first commit."""
        self._database = database
        self._writer = writer
        self._secrets = secrets
        self._driver = driver
        self._director = director
        self._host = host
        self._run_id = database.record.run_id
        self._inbox = Inbox(database.files)
        self._recorder = Recorder(
            self._run_id, writer, progress, secrets, places, retention, sealer, host, driver.now
        )
        self._jobs = jobs
        self._values = Withheld()
        self._steps: Steps | None = None
        self._programs = contextlib.ExitStack()
        self._after_commit: list[Callable[[], None]] = []
        self._cancelling = progress.cancel_requested
        self._gates = progress.gates
        self._inherited_until = progress.inherited_until
        self._admitted = False
        self._asked: int | None = None
        """How many waits and holds were open when a server was last told of the run."""
        self._has_news = False
        """Whether an outcome that could not simply be read again is still to be committed."""
        self._looked = driver.now()
        self._withdraw_holds(progress)

    def _withdraw_holds(self, progress: Progress) -> None:
        """A run that was held for want of its key needs no decision once it has the key."""
        at_hand = {path for name, path in progress.sealed_values.items() if name in self._secrets.unsealed}
        for path in at_hand & progress.held:
            hold = progress.doubts[path]
            if hold.facts and hold.facts.code == WITHHELD:
                self._recorder.withdraw_hold(hold)
                self._after_commit.append(
                    functools.partial(self._inbox.remove, about_hold(hold.facts.step_id))
                )

    def execute(self, program: Callable[[], Program[Any]]) -> Status:
        """A refusal that comes before the first commit leaves the run as it was."""
        if not self._writer.batch:
            self._commit()
        with self._programs:
            return self._execute(program)

    def _execute(self, program: Callable[[], Program[Any]]) -> Status:
        try:
            ending = self._carry_out(program)
        except StepError as error:
            return self._settle("failed", self._recorder.close_root(error))
        except Cancelled:
            self._wind_down(cut=True)
            self._recorder.close_root_as_cancelled()
            return self._settle("cancelled", CANCELLED)
        except _Stop as stop:
            self._wind_down(cut=stop.reason != QUEUED)
            return self._settle(stop.status, stop.reason)
        except WorkflowStepAliveError:
            self._wind_down(cut=False)
            return self._settle("suspended", STEP_ALIVE)
        except PerdureError as error:
            if self._admitted and not isinstance(error, WorkflowStorageError):
                self._wind_down(cut=False)
                self._settle("interrupted", HostReason(error.code))
            raise
        return self._settle("completed", self._recorder.close_root(None, ending))

    def _carry_out(self, program: Callable[[], Program[Any]]) -> Json:
        for name, question in stale_gates.programs(self._gates):
            self._play(question, name, Withheld()).engine.root.result()
        while True:
            self._recorder.prose.rewind()
            try:
                return self._play(program(), "root", self._values).engine.root.result()
            except GivenUp:
                # That program cannot be touched again, so a fresh one is replayed for the clean-up.
                self._wind_down(cut=True)
                self._commit()
            except withheld.Needed as needed:
                # The exception has unwound the program, so it is replayed afresh once the value is known.
                self._reveal(needed.path)
            except WorkflowDivergenceError:
                # Carrying a stand-in past an expression may have hidden what the expression did.
                if not self._values.missing:
                    raise
                self._recorder.prose.rewind()
                self._reveal(next(reversed(self._values.missing)))

    def _reveal(self, path: str) -> None:
        """Gets the withheld result of the step at `path`, by issuing it again or by holding the run."""
        self._wind_down(cut=False)
        if path not in self._values.missing:
            raise StepError("value.invalid", "A value is not valid Unicode text")
        self._commit()
        action, _ = self._values.missing[path]
        for number in itertools.count():
            action = replace(action, step=action.step.next_attempt())
            try:
                playback = self._play(reissue.reissue(action), f"{reissue.BRANCH}{path}:{number}", Withheld())
            except withheld.Needed as needed:
                self._reveal(needed.path)
                break
            except _SetAside:
                # The workflow is replayed with the cancellation, and asks again if its clean-up needs to.
                self._wind_down(cut=True)
                self._commit()
                break
            self._commit()
            if self._values.learn(path, playback.engine.root.result(), self._secrets):
                break
            if playback.went_live:
                raise WorkflowEnvironmentError(
                    f"step {path} ({action.position}) ran again for its withheld value, and did not end as it"
                    " did the first time, or gave other secrets; remove the cause and resume"
                )
            action = replace(action, step=playback.last_step or action.step)

    def _play(self, program: Program[Any], name: str, values: Withheld) -> Playback:
        self._steps = None
        self._programs.close()
        playback = Playback(program, name, self._recorder, values, self._pause)
        self._programs.callback(playback.engine.close)
        playback.replay(self._database.events(), self._secrets, inherited_until=self._inherited_until)
        self._steps = steps = Steps(
            playback,
            self._recorder,
            self._driver,
            self._database,
            self._after_commit,
            self._jobs,
            self._director,
        )
        while True:
            playback.advance()
            if playback.engine.root.ended:
                return playback
            if steps.halt:
                raise steps.halt
            self._stop_if_asked()
            if steps.arrivals:
                arrival = steps.record_arrival()
                self._has_news |= arrival.key in playback.opened and not isinstance(arrival.outcome, Dropped)
                playback.complete(arrival.key, arrival.outcome)
            elif self._take_cancel():
                if not playback.is_cancellable:
                    raise _SetAside
                playback.engine.cancel()
            elif playback.cuts:
                cuts, playback.cuts = playback.cuts, []
                for key in cuts:
                    steps.cut(key)
            elif steps.collect_pressing():
                continue
            elif steps.can_open():
                asked, actions = len(steps.questions), steps.open_fresh()
                # A read may well cause the event that a new wait is listening for.
                is_asking = len(steps.questions) > asked
                if is_asking or any(self._has_news or action.effect != "read" for action in actions):
                    self._commit()
                for action in actions:
                    self._start(action, steps)
            elif not steps.collect():
                self._block(playback, steps)

    def _start(self, action: Action, steps: Steps) -> None:
        try:
            # A signal that came during the sync need not put the step in doubt.
            (steps.drop if self._host.interrupted() else steps.start)(action)
        except GivenUp:
            # Its work is still running, so nothing that the program holds may be freed.
            _GIVEN_UP.append(steps)
            self._programs.pop_all()
            if self._take_cancel():
                raise
            raise self._asked_stop() from None

    def _block(self, playback: Playback, steps: Steps) -> None:
        def moot() -> bool:
            if steps.up:
                steps.poll(block=False)
            return self._host.interrupted() or self._inbox.has(CANCEL) or steps.collect()

        if self._director:
            self._commit()
            if self._director.direct([each.request for each in playback.engine.pending.values()]):
                return steps.poll(block=False)
            if steps.flying or not (steps.questions or steps.busy):
                raise _Stop("interrupted", INTERRUPTED)
        elif not steps.flying and steps.asks_a_person and self._host.attends():
            self._commit()
            if self._host.attend(self._run_id, moot):
                return None
        elif self._stays(steps):
            if self._has_more(steps):
                return None
            self._commit()
            self._host.working(list(steps.busy.values()))
            steps.poll()
            return None
        last = next(reversed(steps.questions or steps.busy))
        raise _Stop("suspended", JournalReason(playback.opened[last].event_id))

    def _has_more(self, steps: Steps) -> bool:
        """Outcomes that are there already can share a commit with those that wait for one."""
        flying = len(steps.flying)
        if self._writer.batch and flying and self._driver.now() - self._looked < _SHARING_SECONDS:
            steps.poll(block=False)
        return bool(steps.arrivals) or len(steps.flying) < flying

    def _stays(self, steps: Steps) -> bool:
        """Whether to wait in this process, rather than suspend the run."""
        patience = self._host.patience
        if steps.flying or not (steps.busy or steps.questions):
            return True
        if patience == "replies" and any(kind == "wait" for kind, _ in steps.questions):
            return True
        soon = self._driver.now() + self._host.sleep_seconds
        return bool(steps.busy and (patience or steps.up or min(steps.timers.values()) <= soon))

    def _take_cancel(self, pause: int | None = None) -> bool:
        if not self._inbox.has(CANCEL) or not (message := self._inbox.read(CANCEL)):
            return False
        is_new, self._cancelling = not self._cancelling, True
        if is_new:
            self._recorder.host_record("cancel_request", {"pause": pause} if pause else None, message.by)
        if message.skips_cleanup:
            # The request stays in the inbox, so that a crash from here on does not bring the clean-up back.
            self._recorder.host_record("cleanup_skipped", None, message.by)
            raise Cancelled
        if is_new:
            self._after_commit.append(lambda: self._inbox.remove(CANCEL))
        return is_new

    def _stop_if_asked(self) -> None:
        if self._host.retires() or self._host.interrupted():
            raise self._asked_stop()

    def _asked_stop(self) -> _Stop:
        return _Stop("suspended", QUEUED) if self._host.retires() else _Stop("interrupted", INTERRUPTED)

    def _pause(self) -> None:
        """Pure work cannot take a completion, but it can be stopped or cancelled."""
        self._stop_if_asked()
        if self._steps is not None and self._driver.now() - self._looked >= _QUIET_SECONDS:
            if self._take_cancel(self._steps.pauses):
                self._steps.engine.cancel()
            self._commit()

    def _wind_down(self, *, cut: bool) -> None:
        """Records the outcome of every action under way, without letting the program see it."""
        steps, self._steps = self._steps, None
        while steps and (steps.arrivals or steps.flying or steps.up):
            if steps.arrivals:
                steps.record_arrival()
                continue
            # The cancellation is left in the inbox, for whoever has the run next.
            cut = cut or self._inbox.has(CANCEL)
            cause: Cause = "cancel" if self._cancelling else "signal"
            # Daemons are kept up for the steps that are left to finish, and no longer.
            if cut or self._host.interrupted() or all(each.background for each in steps.flying.values()):
                steps.cut_all(cause)
            self._commit()
            steps.timers.clear()
            steps.poll()

    def _commit(self) -> None:
        self._recorder.commit()
        self._has_news = False
        self._looked = self._driver.now()
        if (asked := len(self._steps.questions) if self._steps else 0) != self._asked:
            self._asked = asked
            notify.ring(self._database.files)
        if not self._admitted:
            self._admitted = True
            self._host.admitted(self._run_id)
        self._recorder.report()
        while self._after_commit:
            self._after_commit.pop()()

    def _settle(self, status: Status, reason: StopReason | None) -> Status:
        self._writer.settle(status, reason, timestamp(self._driver.now()))
        self._commit()
        self._writer.checkpoint()
        notify.ring(self._database.files)
        return status
