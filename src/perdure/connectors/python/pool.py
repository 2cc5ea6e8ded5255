"""The executor's side of Python actions.

Each runs in a worker process, so that several use several cores, and one that is cut off can be killed.
A worker is kept for the next action. Starting one costs as much as dozens of quick actions, so there are more
than the machine has cores only while actions turn out to take their time. Once the actions of a module have
spent as long on importing libraries, they get workers that keep those loaded.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import IO, NamedTuple

from perdure import limits
from perdure.connectors import open_files
from perdure.connectors.python import libraries, messages
from perdure.connectors.python.action_modules import Modules
from perdure.connectors.shell.output import Output
from perdure.connectors.shell.process_group import Group
from perdure.connectors.shell.supervisor import Command, Shell, unread
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Cause, Done, Dropped, Failed, Outcome, StepId, Unknown

_MAIN = (
    "import sys; sys.path[:] = sys.argv[3:]; from perdure.connectors.python.pool_child import main;"
    " main(*map(int, sys.argv[1:3]))"
)

_SLOW_SECONDS = 0.05
_IDLE_KINDS = 4
_FILES_OF_A_WORKER = 4


class _Worker:
    def __init__(self, environment: Mapping[str, str]) -> None:
        (their_tasks, tasks), (replies, their_replies) = os.pipe(), os.pipe()
        self.tasks: IO[bytes] = open(tasks, "wb", buffering=0)  # noqa: SIM115
        self.replies: IO[bytes] = open(replies, "rb", buffering=0)  # noqa: SIM115
        try:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-u",
                    "-c",
                    _MAIN,
                    str(their_tasks),
                    str(their_replies),
                    *map(os.path.abspath, sys.path),
                ],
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
        self.group = Group.led_by(self.process.pid)
        self.is_up = False
        self.preloaded = ""
        """Names the libraries that it keeps loaded, if any. It takes only the actions that import those."""
        self.told: dict[str, int] = {}
        """By scope, how many earlier results it has been sent."""

    def send(self, message: JsonObject) -> None:
        with contextlib.suppress(BrokenPipeError):
            messages.send(self.tasks.fileno(), json.dumps(message).encode())


class _Reply(Output):
    def __init__(self) -> None:
        self.data = bytearray()

    def feed(self, data: bytes) -> None:
        self.data += data


class _Call(Command):
    def __init__(self, action: Action, worker: _Worker, outputs: Mapping[str, Output]) -> None:
        self.reply = _Reply()
        super().__init__(action, worker.process, {**outputs, "reply": self.reply}, worker.group)
        self.pipes["reply"] = worker.replies
        self.since = self.heard
        """When its worker could begin on it."""

    def has_ended(self) -> bool:
        return (self.cause is None and self.reply.data.endswith(b"\n")) or super().has_ended()

    def outcome(self) -> Outcome:
        self.outputs = {name: each for name, each in self.outputs.items() if name != "reply"}
        streams = self.streams(with_captures=False)
        if self.reply.data.endswith(b"\n"):
            return Done(json.loads(self.reply.data) | streams)
        if self.cause:
            return Unknown(self.cause, streams)
        code = self.process.returncode
        how = f"exit {code}" if code >= 0 else signal.strsignal(-code)
        error = {
            "code": "action.failed",
            "message": f"Python ended before the action did ({how}); it may have taken effect",
        }
        return Done({"error": error, "cutOff": True} | streams)


class _Errand(NamedTuple):
    action: Action
    task: JsonObject
    outputs: Mapping[str, Output]
    note: Callable[[Group], None]


class Workers:
    """It stands in for its shell in `cut` and `poll`."""

    def __init__(self, shell: Shell, environment: Mapping[str, str]) -> None:
        self._shell = shell
        self._environment = environment
        self._workers: list[_Worker] = []
        self._idle: list[tuple[_Worker, _Call]] = []
        self._busy: dict[StepId, tuple[_Worker, _Call]] = {}
        self._waiting: OrderedDict[StepId, _Errand] = OrderedDict()
        self._ended: list[tuple[Action, Outcome]] = []
        self._modules = Modules()
        self._cores = os.cpu_count() or 1

    def start(
        self, action: Action, task: JsonObject, outputs: Mapping[str, Output], note: Callable[[Group], None]
    ) -> None:
        """Calls `note` before the action can do anything. `task["environment"]` is on top of the workers'."""
        self._waiting[action.step] = _Errand(action, task | self._modules.locate(task), outputs, note)
        self._hand_out(self._cores - len(self._busy))

    def cut(self, action: Action, cause: Cause) -> None:
        if self._waiting.pop(action.step, None):
            self._ended.append((action, Dropped()))
        self._shell.cut(action, cause)

    def poll(self, seconds: float) -> list[tuple[Action, Outcome]]:
        if self._waiting:
            self._hand_out(self._growth())
        ended, self._ended = self._ended, []
        for action, outcome in self._shell.poll(
            0 if ended else min(seconds, _SLOW_SECONDS) if self._waiting else seconds
        ):
            ended.append((action, outcome))
            if had := self._busy.pop(action.step, None):
                had[0].is_up = True
                self._idle.append(had)
                self._modules.learn(action, outcome)
        self._hand_out(0)  # They can work while these outcomes are recorded.
        # Idle workers leave most of the open files to other steps.
        self._retire_idle(beyond=max(1, open_files.limit() // _FILES_OF_A_WORKER // 4))
        return ended

    def _growth(self) -> int:
        """One more for each whose action is slow, once the last ones are up."""
        now, slow, is_starting = time.monotonic(), 0, False
        for worker, call in self._busy.values():
            if not worker.is_up:
                worker.is_up, call.since = bool(call.reply.data), now
                is_starting |= not worker.is_up
            # Unless it has answered, and it is this process that has been slow.
            slow += now - call.since > _SLOW_SECONDS and not (worker.replies.closed or unread(worker.replies))
        return max(0 if is_starting else slow, self._cores - len(self._busy))

    def _hand_out(self, more: int) -> None:
        while self._waiting and (self._idle or more > 0):
            errand, more = self._waiting.popitem(last=False)[1], more - 1
            try:
                self._send(self._worker_for(errand), errand)
            except OSError as error:
                self._ended.append(
                    (errand.action, Failed("shell.spawn", f"Cannot start python: {error.strerror}"))
                )

    def _worker_for(self, errand: _Errand) -> _Worker:
        preload = self._modules.preload_for(errand.action, errand.task)
        wanted = f"{preload} {libraries.installation()}" if preload else ""
        worker = self._take_idle(wanted) or self._take_idle("") or self._new()
        if preload and not worker.preloaded:
            worker.preloaded = wanted
            worker.send(preload)
        return worker

    def _take_idle(self, preloaded: str) -> _Worker | None:
        for index in reversed(range(len(self._idle))):
            if self._idle[index][0].preloaded == preloaded:
                worker, last = self._idle.pop(index)
                if _is_fit(worker, last):
                    return worker
                worker.tasks.close()
        return None

    def _new(self) -> _Worker:
        self._retire_idle(beyond=_IDLE_KINDS * self._cores)  # None of them is of the kind that is wanted.
        self._workers.append(worker := _Worker(self._environment))
        worker.send({"environment": dict(self._environment), "openFiles": open_files.users_limit()})
        return worker

    def _retire_idle(self, *, beyond: int) -> None:
        while len(self._idle) > beyond:
            self._idle.pop(0)[0].tasks.close()

    def _send(self, worker: _Worker, errand: _Errand) -> None:
        """Of `task["earlier"]`, only what is new is sent."""
        task: JsonObject = errand.task | {"survey": self._modules.wants_survey(errand.action, errand.task)}
        self._busy[errand.action.step] = worker, (call := _Call(errand.action, worker, errand.outputs))
        self._shell.watch(call)
        errand.note(call.group)
        if earlier := task.get("earlier"):
            task["earlier"] = earlier[worker.told.get(task["scope"], 0) :]
            worker.told[task["scope"]] = len(earlier)
        worker.send(task)

    def close(self) -> None:
        """A worker ends when its tasks do, after a grace for the threads that its actions have left."""
        for worker in self._workers:
            worker.tasks.close()
        for worker in self._workers:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.process.wait(2 * limits.GRACE_SECONDS)
            worker.process.kill()
            worker.process.wait()


def _is_fit(worker: _Worker, last: _Call) -> bool:
    is_spoilt = last.cause or any(pipe.closed for pipe in last.pipes.values())
    return not is_spoilt and worker.process.poll() is None
