"""The executor's pool of worker processes, in which Python actions run.

An action runs in a worker so that several can use several cores, and so that one which is cut off can be
killed. A worker is kept for the next action. Starting one costs as much as hundreds of quick actions, so the
pool has more workers than the machine has cores only while actions turn out to be slow.

The pool queues nothing. The executor calls `reserve` before it records an intent, and keeps the step waiting
until a worker is up and free.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import IO

import msgspec

from perdure import limits
from perdure.connectors import open_files
from perdure.connectors.python import messages
from perdure.connectors.python.action_modules import ActionModules, ModuleImports, Preload
from perdure.connectors.shell.output import OutputSink
from perdure.connectors.shell.process_group import ProcessGroup
from perdure.connectors.shell.supervisor import RunningProcess, Supervisor, unread
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Done, Outcome, StepId, Unknown

_MAIN = (
    "import sys; sys.path[:] = sys.argv[3:]; from perdure.connectors.python.worker import main;"
    " main(*map(int, sys.argv[1:3]))"
)

_SLOW_SECONDS = 0.05
_IDLE_WORKERS_PER_CORE = 4
_FILES_OF_A_WORKER = 4


class _Worker:
    """The executor's end of one worker: its parent process, and the pipes to and from it."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        (their_tasks, tasks), (replies, their_replies) = os.pipe(), os.pipe()
        self.tasks: IO[bytes] = open(tasks, "wb", buffering=0)  # noqa: SIM115
        self.replies: IO[bytes] = open(replies, "rb", buffering=0)  # noqa: SIM115
        arguments = str(their_tasks), str(their_replies), *map(os.path.abspath, sys.path)
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-c", _MAIN, *arguments],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                pass_fds=(their_tasks, their_replies),
                start_new_session=True,
            )
        except OSError:
            self.tasks.close()
            self.replies.close()
            raise
        finally:
            os.close(their_tasks)
            os.close(their_replies)
        assert self.process.stdout and self.process.stderr
        self.pipes = self.replies, self.process.stdout, self.process.stderr
        self._poller = select.poll()
        for pipe in self.pipes:
            self._poller.register(pipe, select.POLLIN)
        self.group = ProcessGroup.led_by(self.process.pid)
        self.encoded_group = self.group.encode()
        self.has_worked = False
        self.is_known_up = False
        """Whether the byte has been read that it writes once it is up."""
        self.preload: Preload | None = None
        """The libraries that it keeps loaded. It takes only the actions that import those."""
        self.results_sent: dict[str, int] = {}
        """By scope, how many results of a graph's earlier nodes it has been sent."""
        self.send({"environment": dict(environment), "openFiles": open_files.users_limit()})

    def send(self, message: JsonObject) -> None:
        try:  # noqa: SIM105  This runs for every step, and `suppress` costs three calls.
            messages.send(self.tasks.fileno(), messages.encode(message))
        except BrokenPipeError:
            pass  # The supervisor will see that the worker has ended.

    def has_readable_pipe(self) -> bool:
        return bool(self._poller.poll(0))

    def is_alive(self) -> bool:
        replies, stdout, stderr = self.pipes
        if replies.closed or stdout.closed or stderr.closed or self.process.returncode is not None:
            return False
        # This runs for every step, and `Popen.poll` takes a lock that one thread has no use for.
        try:
            has_ended, status = os.waitpid(self.process.pid, os.WNOHANG)
        except ChildProcessError:
            return self.process.poll() is None
        if has_ended:
            self.process.returncode = os.waitstatus_to_exitcode(status)
        return not has_ended

    def retire(self) -> None:
        """A worker ends when its tasks do, after a grace for the threads that its actions have left."""
        self.tasks.close()
        if not self.has_worked:
            self.process.kill()
            for pipe in self.pipes:
                pipe.close()


class _RunningAction(RunningProcess):
    """An action that a worker has been sent. It ends with a line of JSON, or else with the worker."""

    def __init__(
        self,
        action: Action,
        worker: _Worker,
        outputs: Mapping[str, OutputSink],
        imports: ModuleImports | None,
        target: str,
    ) -> None:
        super().__init__(action, worker.process, outputs, worker.group)
        self.pipes["reply"] = worker.replies
        self._reply = bytearray()
        self._has_replied = False
        self.worker = worker
        self.imports = imports
        self.target = target
        self.began = self.heard

    def feed(self, stream: str, data: bytes) -> None:
        if stream == "reply":
            self._reply += data
            self._has_replied = data[-1:] == b"\n"
            self.worker.is_known_up = True
        else:
            super().feed(stream, data)

    def has_ended(self) -> bool:
        return (self.cause is None and self._has_replied) or super().has_ended()

    def may_have_unread_output(self) -> bool:
        return not self._has_replied or self.worker.has_readable_pipe()

    def is_slow(self, now: float) -> bool:
        """It is not if the worker is still starting, or has answered and this process is the slow one."""
        replies = self.worker.replies
        if not self.worker.is_known_up:
            self.began = now
        return now - self.began > _SLOW_SECONDS and not (replies.closed or unread(replies))

    def outcome(self) -> Outcome:
        streams = self.streams(with_captures=False)
        if self._has_replied:
            return Done(messages.decode(self._reply) | streams)
        if self.cause:
            return Unknown(self.cause, streams)
        code = self.process.returncode
        how = f"exit {code}" if code >= 0 else signal.strsignal(-code)
        error = {
            "code": "action.failed",
            "message": f"Python ended before the action did ({how}); it may have taken effect",
        }
        return Done({"error": error, "cutOff": True} | streams)


class WorkerPool:
    """Each worker is starting, idle or running an action. The shell supervises those that are running."""

    def __init__(
        self, shell: Supervisor, environment: Mapping[str, str], note_process: Callable[[StepId, bytes], None]
    ) -> None:
        """`note_process` is given the encoded process group of each step before the step can do anything."""
        self._note_process = note_process
        self._shell = shell
        self._environment = environment
        self._modules = ActionModules()
        self._cores = os.cpu_count() or 1
        # Idle workers leave most of the open files to other steps.
        self._most_idle = max(1, open_files.limit() // _FILES_OF_A_WORKER // 4)
        self._workers: list[_Worker] = []
        self._starting: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._running: dict[StepId, _RunningAction] = {}
        self._reserved = 0

    def reserve(self) -> bool:
        """Sets a worker aside for one action. If none is free, it may start one for a later call."""
        if len(self._idle) <= self._reserved and not self._find_room():
            return False
        self._reserved += 1
        return True

    def use_reservation(self) -> None:
        """An action is about to be started, or to fail before it reaches a worker."""
        if self._reserved:
            self._reserved -= 1

    def lapse(self) -> None:
        """Gives up the reservations that have not been used."""
        self._reserved = 0

    def start(self, action: Action, task: JsonObject, outputs: Mapping[str, OutputSink]) -> None:
        """Sends an action to a worker. OSError means that the action did nothing.

        The task is changed in place. Its `environment` is on top of the pool's.
        """
        imports = self._modules.locate(task, action.arguments.get("environment", {}))
        worker = self._worker_with(imports.preload(task["target"], task["directory"]) if imports else None)
        task["survey"] = imports is not None and not imports.is_surveyed
        # Only FreshForge's providers see earlier results, and a worker remembers those that it has had.
        earlier, task["earlier"] = task["earlier"], ()
        if "node" in task:
            task["earlier"] = earlier[worker.results_sent.get(task["scope"], 0) :]
            worker.results_sent[task["scope"]] = len(earlier)
        running = _RunningAction(action, worker, outputs, imports, task["target"])
        self._running[action.step] = running
        worker.has_worked = True
        self._shell.watch(running)
        self._note_process(action.step, worker.encoded_group)
        worker.send(task)

    def finished(self, action: Action, outcome: Outcome) -> None:
        """Frees the action's worker, and takes the worker's own remarks out of the outcome."""
        running = self._running.pop(action.step)
        if running.imports and type(outcome) is Done:
            running.imports.learn(running.target, outcome.value)
        if running.cause or running.process.returncode is not None:
            running.worker.retire()
            return
        self._idle.append(running.worker)
        if len(self._idle) > self._most_idle:
            self._idle.pop(0).retire()

    def close(self) -> None:
        for worker in self._starting:
            self._shell.stop_waking(worker.replies.fileno())
        for worker in self._workers:
            worker.retire()
        for worker in self._workers:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.process.wait(2 * limits.GRACE_SECONDS)
            worker.process.kill()
            worker.process.wait()

    def _find_room(self) -> bool:
        # A worker that has ended or printed counts as up too, since only a step can report that.
        for worker in [worker for worker in self._starting if worker.has_readable_pipe()]:
            self._shell.stop_waking(worker.replies.fileno())
            self._starting.remove(worker)
            self._idle.append(worker)
        if len(self._idle) > self._reserved:
            return True
        try:
            for _ in range(self._wanted_starting() - len(self._starting)):
                self._starting.append(worker := self._new_worker())
                self._shell.wake_when_readable(worker.replies.fileno())
        except OSError:
            # With no other worker to wait for, the step begins, and fails with the reason.
            return not (self._running or self._starting or self._reserved)
        return False

    def _wanted_starting(self) -> int:
        """How many workers should be starting: one for each free core, or else for each slow action.

        The pool does not know how many actions are waiting, so it at most doubles at a time.
        """
        occupied = len(self._running) + self._reserved
        most = min(self._cores, max(1, occupied))
        now, slow = time.monotonic(), 0
        for running in self._running.values():
            if running.is_slow(now) and (slow := slow + 1) == most:
                break
        return min(most, max(slow, self._cores - occupied))

    def _worker_with(self, preload: Preload | None) -> _Worker:
        if worker := self._take_idle(preload):
            return worker
        worker = self._take_idle(None) or self._replacement()
        if preload:
            worker.preload = preload
            worker.send({"preload": msgspec.structs.asdict(preload)})
        return worker

    def _take_idle(self, preload: Preload | None) -> _Worker | None:
        for worker in self._idle[::-1]:
            if worker.preload == preload:
                self._idle.remove(worker)
                if worker.is_alive():
                    return worker
                worker.retire()
        return None

    def _replacement(self) -> _Worker:
        """Starts a worker where the idle ones have other libraries loaded than the action needs.

        Once all cores are in use, one of those has to go. Otherwise it would count as room again and again.
        """
        is_full = len(self._running) >= self._cores
        if self._idle and (is_full or len(self._idle) > _IDLE_WORKERS_PER_CORE * self._cores):
            self._idle.pop(0).retire()
        return self._new_worker()

    def _new_worker(self) -> _Worker:
        self._workers.append(worker := _Worker(self._environment))
        return worker
