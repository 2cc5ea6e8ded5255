"""A worker's parent process, which runs no user's code and forks the children that do.

Each action starts from the parent's state, whatever earlier actions did to theirs. One child at a time is
active: it reads tasks from the executor and writes the replies. It goes on for as long as its actions
provably leave nothing behind. Then it reports to the parent and ends, and a spare child, which was forked
and warmed up in the meantime, takes over. If the active child ends without a report, the parent ends in the
same way, for the executor to see.
"""

import contextlib
import gc
import os
import select
import signal
import sys
import time
import traceback
from typing import NamedTuple, NoReturn

from perdure import limits
from perdure.connectors.python import call_action, import_reports, messages, preloading, process_state
from perdure.connectors.python.action_process import END, PRELOAD, ActionProcess, ParentState
from perdure.connectors.python.memory import WorkerMemory

_CHECK_SECONDS = 0.1


def main(tasks: int, replies: int) -> None:
    greeting = messages.receive(tasks)
    if greeting is None:
        return
    settings = messages.decode(greeting)
    # Python may have added to the environment as it started.
    os.environ.clear()
    os.environ.update(settings["environment"])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, no child could be waited for.
    call_action.warm_up()
    tasks, replies = _renumbered(tasks), _renumbered(replies)
    trace = import_reports.ImportTrace()
    trace.install()
    inherited = ParentState(
        tasks, replies, settings["openFiles"], call_action.WorkerState(frozenset(sys.modules), trace)
    )
    with contextlib.suppress(BrokenPipeError):
        os.write(replies, b" ")  # This tells the executor that the worker is up.
        _Parent(inherited).serve()


def _renumbered(descriptor: int) -> int:
    """Returns a copy with the lowest free number, which no program that an action starts inherits."""
    copy = os.dup(descriptor)
    os.close(descriptor)
    return copy


class _Child(NamedTuple):
    pid: int
    go_ahead: int
    """The pipe to the child. Its one message makes the child active, and has the news that it has missed."""
    report: int
    """The pipe from the child."""


class _Parent:
    def __init__(self, inherited: ParentState) -> None:
        self._inherited = inherited
        self._unreaped: set[int] = set()

    def serve(self) -> None:
        process_state.clear_caches()
        spare, news = self._fork(), WorkerMemory().encode()
        while True:
            active = spare
            with contextlib.suppress(BrokenPipeError):  # Waiting for its report shows how it ended.
                messages.send(active.go_ahead, news)
            os.close(active.go_ahead)
            self._inherited.state.memory.add(WorkerMemory.decode(news))
            spare = self._fork(active.report)
            self._reap(sparing=(active.pid, spare.pid))
            report = self._report_of(active)
            kind, news = report[:1], report[1:]
            if kind in (END, PRELOAD):
                os.close(spare.go_ahead)  # The spare ends when it sees this.
                os.close(spare.report)
            if kind == END:
                break
            if kind == PRELOAD:
                self._preload(news)
                spare, news = self._fork(), WorkerMemory().encode()
        deadline = time.monotonic() + limits.GRACE_SECONDS
        while self._reap() and time.monotonic() < deadline:
            time.sleep(0.001)
        self._kill_children()

    def _preload(self, message: bytes) -> None:
        wanted = messages.decode(message)["preload"]
        process_state.Surroundings().enter(wanted["directory"], wanted["environment"])
        self._inherited.renewals = preloading.preload(wanted["imports"])
        self._inherited.has_installed_libraries = wanted["installation"] != 0
        process_state.clear_caches()

    def _fork(self, *private_descriptors: int) -> _Child:
        (their_go_ahead, go_ahead), (report, their_report) = os.pipe(), os.pipe()
        gc.collect()  # This empties the free lists, which a child would copy pages to empty.
        gc.freeze()  # A child then neither copies the parent's objects to collect them, nor finalizes them.
        pid = os.fork()
        if pid == 0:
            self._be_child(their_go_ahead, their_report, (go_ahead, report, *private_descriptors))
        os.close(their_go_ahead)
        os.close(their_report)
        self._unreaped.add(pid)
        return _Child(pid, go_ahead, report)

    def _be_child(self, go_ahead: int, report: int, parents_descriptors: tuple[int, ...]) -> NoReturn:
        try:
            for descriptor in parents_descriptors:
                os.close(descriptor)
            ActionProcess(self._inherited, report).serve(go_ahead)
            os._exit(0)
        except BrokenPipeError:
            pass  # The executor is gone.
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _report_of(self, child: _Child) -> bytes:  # noqa: RET503  Its last call ends the process.
        pid, status = 0, 0
        # The pipe does not show the child's end while a process that the action has forked keeps it open.
        while not pid and not select.select([child.report], [], [], _CHECK_SECONDS)[0]:
            pid, status = os.waitpid(child.pid, os.WNOHANG)
        if select.select([child.report], [], [], 0)[0] and (report := messages.receive(child.report)):
            self._unreaped.discard(pid)
            os.close(child.report)
            return report
        if not pid:
            status = os.waitpid(child.pid, 0)[1]
        self._unreaped.remove(child.pid)
        self._kill_children()
        _end_as(status)

    def _reap(self, sparing: tuple[int, ...] = ()) -> bool:
        """Collects the children that have ended, and says whether any is left."""
        self._unreaped = {
            pid for pid in self._unreaped if pid in sparing or not os.waitpid(pid, os.WNOHANG)[0]
        }
        return bool(self._unreaped)

    def _kill_children(self) -> None:
        for pid in self._unreaped:
            os.kill(pid, signal.SIGKILL)


def _end_as(status: int) -> NoReturn:
    """Ends this process with the exit code or the signal of a wait status."""
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
