"""A child of a worker, which runs actions until one of them may have left something behind.

An action leaves the process fit for the next one if it is a file action, which runs only our own code, or if
`stateless_code` proves that of all the code that it ran. Any other action is the last of its process.

Local modules are run afresh for each action, but for an inert one, where nobody could tell the difference.
"""

import contextlib
import contextvars
import gc
import os
import resource
import select
import sys
import weakref
from collections.abc import Callable
from importlib.machinery import NamespaceLoader

from msgspec import Struct

from perdure.connectors.python import call_action, libraries, messages, process_state, stateless_library
from perdure.connectors.python.call_action import PythonAction, WorkerState
from perdure.connectors.python.local_code import KeptModule, LocalCode
from perdure.connectors.python.memory import WorkerMemory
from perdure.connectors.python.stateless_code import is_stateless
from perdure.definition.canonical_json import JsonObject

# A child's report to its parent begins with one of these.
END = b"e"
"""The executor has no more tasks."""
PRELOAD = b"p"
"""The executor's message with the libraries to load follows."""
SPENT = b"s"
"""What the parent should add to its `WorkerMemory` follows."""

# The C library never frees the value of a variable, so a process grows a little with each action.
_MOST_ACTIONS = 1000


class ParentState(Struct):
    """What a child has from the worker's parent process."""

    tasks: int
    replies: int
    open_files_limit: int
    state: WorkerState
    renewals: list[Callable[[], object]] = []
    """What a child must call to be as if it had imported the preloaded libraries itself."""
    has_installed_libraries: bool = False
    """Such a library may have replaced any part of the standard library, so no proof holds beside it."""


class ActionProcess:
    def __init__(self, parent: ParentState, report: int) -> None:
        self._parent = parent
        self._report = report
        self._pid = os.getpid()
        self._state = parent.state
        self._inherited_modules = len(sys.modules)
        self._fingerprint: object = None
        self._proved: set[tuple[str | bytes, ...]] = set()
        """Each target, with the sources of its modules, that `is_stateless` has accepted."""
        self._kept: KeptModule | None = None

    def serve(self, go_ahead: int) -> None:
        """Waits until the parent makes this child the active one, and then takes tasks."""
        # `open_files` would import `threading`, whose hook makes every fork a tenth slower.
        with contextlib.suppress(ValueError, OSError):
            hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (self._parent.open_files_limit, hard_limit))
        for renew in self._parent.renewals:
            renew()
        if not select.select([go_ahead], [], [], 0)[0]:
            call_action.warm_up()  # This copies the pages of memory that any action would have to.
        missed_news = messages.receive(go_ahead)
        if missed_news is None:
            return
        os.close(go_ahead)
        self._state.memory.add(WorkerMemory.decode(missed_news))
        self._state.trace.mark()
        self._fingerprint = process_state.fingerprint()
        for _ in range(_MOST_ACTIONS):
            message = messages.receive(self._parent.tasks)
            if message is None:
                messages.send(self._report, END)
                return
            task = messages.decode(message)
            if "preload" in task:
                messages.send(self._report, PRELOAD + message)
                return
            # The decimal module keeps its flags in a context variable.
            if not contextvars.copy_context().run(self._perform, task):
                return
        self._report_spent()

    def _perform(self, task: JsonObject) -> bool:
        """Runs an action and replies. Returns whether this process may run another."""
        for descriptor in (1, 2):
            os.set_blocking(descriptor, True)  # All of a worker's processes share this setting.
        action = PythonAction(task, self._state, self._take_kept(task))
        local = action.local_code
        action.perform()
        if os.getpid() != self._pid:
            return False  # The action forked, and this is its child.
        if task["module"] is None and len(sys.modules) == self._inherited_modules:
            self._reply(action)
            return True
        is_proved = self._is_proved(task, local)
        self._state.news.compiled |= local.news
        loaded = [name for name in local.sought_names if not _is_local(name, local)]
        if is_proved and not loaded:
            return self._reply_and_reset(action, local)
        if is_proved:
            action.remarks["reusableWith"] = list(filter(stateless_library.may_be_preloaded, loaded))
        self._reply_and_finalize(action)
        return False

    def _take_kept(self, task: JsonObject) -> KeptModule | None:
        """Only a function that is known to be stateless gets the last action's module."""
        if self._kept is None or task["module"] is None:
            return None
        kept, self._kept = self._kept, None
        if (task["target"], kept.compiled.source) in self._proved and not (task["staged"] or task["survey"]):
            return kept
        kept.discard()
        return None

    def _is_proved(self, task: JsonObject, local: LocalCode) -> bool:
        """Whether the action has changed nothing, unless by importing more of the standard library."""
        # A build watches its actions through an audit hook, which cannot be removed.
        if task["staged"] or self._parent.has_installed_libraries:
            return False
        if task["module"] is None or "node" in task:
            return False
        if len(sys._current_frames()) > 1:
            return False  # The action has left a thread, which may still be importing.
        for name in local.sought_names:
            is_standard = name.partition(".")[0] in sys.stdlib_module_names
            if name in sys.modules and is_standard == _is_local(name, local):
                return False  # It is an installed library, or a local module with a standard one's name.
        key = task["target"], *(module.source for module in local.run.values())
        if key not in self._proved and is_stateless(
            task["target"], local.summaries(), self._state.own_modules
        ):
            self._proved.add(key)
        return key in self._proved

    def _reply_and_reset(self, action: PythonAction, local: LocalCode) -> bool:
        self._kept = local.set_aside()
        # A module's spec lives exactly as long as its globals do.
        specs = [weakref.ref(sys.modules[name].__spec__) for name in local.run_names if name in sys.modules]
        process_state.unload(self._inherited_modules)
        self._reply(action)
        # The rest overlaps with the executor's commit.
        local.uninstall()
        self._state.memory.compiled |= local.news
        self._state.trace.rewind()
        process_state.clear_caches()
        if any(spec() for spec in specs) or process_state.fingerprint() != self._fingerprint:
            self._report_spent()
            return False
        gc.freeze()
        return True

    def _reply_and_finalize(self, action: PythonAction) -> None:
        # As with a command's background processes, the step does not wait for threads that are left.
        lingers = process_state.has_lingering_threads()
        if lingers:
            process_state.flush_files()
        else:
            process_state.finalize(self._inherited_modules)
        self._reply(action)
        self._report_spent()
        if lingers:
            process_state.finalize(self._inherited_modules)

    def _reply(self, action: PythonAction) -> None:
        messages.write_all(self._parent.replies, action.reply())

    def _report_spent(self) -> None:
        messages.send(self._report, SPENT + self._state.news.encode())


def _is_local(name: str, local: LocalCode) -> bool:
    """Whether `local` has run this module, or it is a namespace package, which has no code."""
    if name in local.run_names:
        return True
    return (
        type(getattr(libraries.attribute_of(sys.modules.get(name), "__spec__"), "loader", None))
        is NamespaceLoader
    )
