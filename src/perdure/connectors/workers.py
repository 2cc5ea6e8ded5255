"""The executor's side of Python actions.

Each runs in a worker process, so that several use several cores, and one that is cut off can be killed.
A worker is kept for the next action, which then pays for no imports.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import IO, Any

from perdure import limits
from perdure.connectors.output import Capture, Output
from perdure.connectors.processes import Group
from perdure.connectors.shell import Command, Shell
from perdure.definition.canonical import JsonObject
from perdure.engine.requests import Action, Done, Outcome, Unknown

_MAIN = (
    "import sys; sys.path[:] = sys.argv[3:]; from perdure.connectors.worker import main;"
    " main(*map(int, sys.argv[1:3]))"
)


class _Worker:
    def __init__(self, environment: Mapping[str, str]) -> None:
        (their_tasks, tasks), (replies, their_replies) = os.pipe(), os.pipe()
        self.tasks: IO[bytes] = open(tasks, "wb")  # noqa: SIM115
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
        self.told: dict[str, int] = {}
        """By scope, how many earlier results it has been sent."""


class _Call(Command):
    def __init__(self, action: Action, worker: _Worker, outputs: Mapping[str, Output]) -> None:
        self.reply = Capture()
        super().__init__(action, worker.process, {**outputs, "reply": self.reply})
        self.pipes["reply"] = worker.replies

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


class Workers:
    def __init__(self, shell: Shell, environment: Mapping[str, str]) -> None:
        self._shell = shell
        self._environment = environment
        self._workers: dict[_Worker, _Call] = {}

    def start(
        self, action: Action, task: JsonObject, outputs: Mapping[str, Output], note: Callable[[Group], None]
    ) -> None:
        """Calls `note` before the action can do anything. Of `task["earlier"]`, only what is new is sent."""
        worker = next(filter(self._is_idle, self._workers), None) or _Worker(self._environment)
        self._workers[worker] = call = _Call(action, worker, outputs)
        self._shell.watch(call)
        note(call.group)
        earlier: list[Any] = task.get("earlier", [])
        task = task | {"earlier": earlier[worker.told.get(task["scope"], 0) :]}
        worker.told[task["scope"]] = max(len(earlier), worker.told.get(task["scope"], 0))
        with contextlib.suppress(BrokenPipeError):
            worker.tasks.write(json.dumps(task).encode() + b"\n")
            worker.tasks.flush()

    def close(self) -> None:
        """A worker ends when its tasks do, after whatever its modules do at exit."""
        for worker in self._workers:
            with contextlib.suppress(BrokenPipeError):
                worker.tasks.close()
        for worker in self._workers:
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.process.wait(limits.GRACE_SECONDS)
            worker.process.kill()
            worker.process.wait()

    def _is_idle(self, worker: _Worker) -> bool:
        call = self._workers[worker]
        is_spoilt = call.cause or any(pipe.closed for pipe in call.pipes.values())
        return not is_spoilt and not self._shell.is_watching(call) and worker.process.poll() is None
