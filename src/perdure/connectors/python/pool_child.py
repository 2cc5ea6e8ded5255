"""A worker: a parent process that runs no user's code, and forks a child for each Python action.

So each action starts from the same state, whatever earlier ones did to theirs. A spare child is forked ahead
of time. It reads one task from the executor, and writes the reply as a line of JSON. It sends its parent
two notes: one when it has taken the task, so that the next spare can be forked meanwhile, and one with what
is worth remembering when it has replied. If the child ends before that, the parent ends in the same way, for
the executor to see.
"""

import atexit
import contextlib
import gc
import io
import json
import marshal
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import msgspec

from perdure import limits
from perdure.connectors import open_files
from perdure.connectors.python import arguments, call_action, import_reports, preloading
from perdure.connectors.python.call_action import Inheritance, Memory, PythonAction
from perdure.connectors.python.messages import receive, send

_LOOK_SECONDS = 0.1
# Unlike io.IOBase, it is no abstract class, so asking about it runs no Python code.
_FILE: Any = io.IOBase.__base__


def main(tasks: int, replies: int) -> None:
    if (greeting := receive(tasks)) is None:
        return
    told = json.loads(greeting)
    # Python may have added to the environment as it started.
    os.environ.clear()
    os.environ.update(told["environment"])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Were it ignored, no child could be waited for.
    call_action.warm_up()
    tasks, replies = _renumbered(tasks), _renumbered(replies)
    with contextlib.suppress(BrokenPipeError):
        os.write(replies, b" ")  # It is up.
        _Parent(tasks, replies, told["openFiles"]).serve()


def _renumbered(descriptor: int) -> int:
    """A copy with the lowest free number, which no program that an action starts inherits."""
    copy = os.dup(descriptor)
    os.close(descriptor)
    return copy


class _Child(NamedTuple):
    pid: int
    notes: int
    """The pipe from it."""


class _Parent:
    def __init__(self, tasks: int, replies: int, file_limit: int) -> None:
        self._file_limit = file_limit
        self._tasks = tasks
        self._replies = replies
        self._inheritance = Inheritance(frozenset(sys.modules), import_reports.Trace(), Memory())
        self._inheritance.trace.install()
        self._renewals: list[Callable[[], object]] = []
        self._children: set[int] = set()

    def serve(self) -> None:
        spare = self._fork()
        while "end" not in (taken := self._note_from(spare)):
            if "preload" in taken:
                os.close(spare.notes)
                call_action.enter(taken)
                self._renewals = preloading.preload(taken["preload"])
                spare = self._fork()
            else:
                self._inheritance.memory.add(Memory(**taken))
                busy, spare = spare, self._fork()
                self._inheritance.memory.add(Memory(**self._note_from(busy)))
                os.close(busy.notes)
                self._reap(sparing=spare.pid)
        deadline = time.monotonic() + limits.GRACE_SECONDS
        while self._reap() and time.monotonic() < deadline:
            time.sleep(0.001)
        self._kill_children()

    def _fork(self) -> _Child:
        notes, their_notes = os.pipe()
        gc.freeze()  # A child then neither copies the parent's objects to collect them, nor finalizes them.
        if (pid := os.fork()) == 0:
            os.close(notes)
            self._be_child(their_notes)
        os.close(their_notes)
        self._children.add(pid)
        return _Child(pid, notes)

    def _note_from(self, child: _Child) -> dict[str, Any]:  # noqa: RET503  It ends the process.
        pid, status = 0, 0
        # The pipe does not show the child's end while a process that the action has forked keeps it open.
        while not pid and not select.select([child.notes], [], [], _LOOK_SECONDS)[0]:
            pid, status = os.waitpid(child.pid, os.WNOHANG)
        if select.select([child.notes], [], [], 0)[0] and (note := receive(child.notes)):
            self._children.discard(pid)
            return dict(marshal.loads(note))
        status = status if pid else os.waitpid(child.pid, 0)[1]
        self._children.remove(child.pid)
        self._kill_children()
        _end_as(status)

    def _reap(self, sparing: int = 0) -> bool:
        """Says whether any child is left."""
        self._children = {
            pid for pid in self._children if pid == sparing or not os.waitpid(pid, os.WNOHANG)[0]
        }
        return bool(self._children)

    def _kill_children(self) -> None:
        for pid in self._children:
            os.kill(pid, signal.SIGKILL)

    def _be_child(self, notes: int) -> NoReturn:
        try:
            if not select.select([self._tasks], [], [], 0)[0]:
                call_action.warm_up()  # It copies the pages of memory that any action would have to.
            # A file action runs only our own code, and leaves this process fit for the next action.
            while (task := self._next_task()).get("module", "") is None:
                self._send_reply(PythonAction(task, self._inheritance).reply())
            os.close(self._tasks)
            if "call" in task:
                earlier = {task["scope"]: task["earlier"]} if task.get("earlier") else {}
                send(notes, marshal.dumps({"earlier": earlier}))
                self._perform(task, notes)
            else:
                send(notes, marshal.dumps(task))
            os._exit(0)
        except BrokenPipeError:
            pass  # The executor is gone.
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _next_task(self) -> dict[str, Any]:
        message = receive(self._tasks)
        return {"end": True} if message is None else json.loads(message)

    def _send_reply(self, reply: bytes) -> None:
        with open(self._replies, "wb", closefd=False) as replies:
            replies.write(reply + b"\n")

    def _perform(self, task: dict[str, Any], notes: int) -> None:
        open_files.set_limit(self._file_limit)
        for renew in self._renewals:
            renew()
        for descriptor in (1, 2):
            os.set_blocking(descriptor, True)  # All of a worker's processes share this setting.
        pid, action, inherited = os.getpid(), PythonAction(task, self._inheritance), len(sys.modules)
        reply = action.reply()
        if os.getpid() != pid:
            return  # The action forked, and this is its child.
        # As with a command's background processes, the step does not wait for threads that are left.
        threading = sys.modules.get("threading")
        lingers = bool(threading and sum(not each.daemon for each in threading.enumerate()) > 1)
        _flush_files() if lingers else _finalize(inherited)
        self._send_reply(reply)
        send(notes, marshal.dumps(msgspec.structs.asdict(action.news)))
        if lingers:
            _finalize(inherited)


def _finalize(inherited: int) -> None:
    """Does for the action's own objects what Python does at exit. `inherited` counts the other modules."""
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    _flush_files()
    arguments.forget()
    while len(sys.modules) > inherited:
        sys.modules.popitem()
    gc.collect()


def _flush_files() -> None:
    for each in [*gc.get_objects(), sys.stdout, sys.stderr]:
        if issubclass(type(each), _FILE):
            with contextlib.suppress(Exception):
                each.flush()


def _end_as(status: int) -> NoReturn:
    if (code := os.waitstatus_to_exitcode(status)) < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
