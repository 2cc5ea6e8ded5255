"""Hands each action to its handler, and gathers the outcomes. An executor and a worker both use it."""

import math
import time
from collections.abc import Iterable

from perdure.connectors import open_files, registry
from perdure.connectors.context import ActionContext
from perdure.connectors.handler import ActionHandler
from perdure.connectors.registry import WORK
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Cause, Outcome, StepId

_SPARE_FILES = 24
"""Left for the store, and for what starting a process takes for a moment."""


class _Handlers(dict[str, ActionHandler]):
    """Makes each handler when it is first looked up."""

    def __init__(self, context: ActionContext) -> None:
        self._context = context

    def __missing__(self, key: str) -> ActionHandler:
        handler = self[key] = registry.load(key)(self._context)
        return handler


class ActionRunner:
    """Its methods are those of the engine's `Driver`."""

    def __init__(self, context: ActionContext) -> None:
        self._context = context
        self._handlers = _Handlers(context)
        self._reserved: dict[StepId, ActionHandler] = {}
        self._running: dict[StepId, ActionHandler] = {}
        self._file_room = 0
        """How many more files actions may open. It only falls, until the files are counted again."""
        self._other_files = 0
        """How many of the open files belong to no running action."""
        self.wake = context.supervisor.wake

    def install(self, handler: ActionHandler, types: Iterable[str]) -> None:
        """Adds a handler that the registry cannot name, because it lies above this package."""
        self._handlers.update(dict.fromkeys(types, handler))

    def reserve(self, action: Action) -> bool:
        handler = self._handlers[WORK if action.work else action.type]
        if handler.open_files > self._file_room and not self._finds_room_for(handler.open_files):
            return False
        if not handler.reserve(action):
            return False
        self._file_room -= handler.open_files
        self._reserved[action.step] = handler
        return True

    def _finds_room_for(self, count: int) -> bool:
        """Counts the open files. While nothing else is under way, one action may always begin."""
        running = sum(handler.open_files for handler in self._running.values())
        reserved = sum(handler.open_files for handler in self._reserved.values())
        # Some running actions may not have opened their files yet, so the count of the others never falls.
        self._other_files = max(self._other_files if running else 0, open_files.count() - running)
        self._file_room = open_files.limit() - _SPARE_FILES - self._other_files - running - reserved
        return count <= max(self._file_room, 0) or not (running or reserved)

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up | None:
        handler = self._reserved.pop(action.step, None)
        if handler is None:
            handler = self._handlers[WORK if action.work else action.type]
            self._file_room -= handler.open_files
        outcome = handler.start(action, idempotency_key)
        if outcome is None:
            self._running[action.step] = handler
        return outcome

    def cut(self, action: Action, cause: Cause) -> None:
        self._handlers[WORK if action.work else action.type].cut(action, cause)

    def poll(self, until: float | None) -> list[tuple[Action, Outcome | Up]]:
        context = self._context
        if self._reserved:
            for handler in set(self._reserved.values()):
                handler.release()
            self._reserved.clear()
        seconds = 0 if context.reports else math.inf if until is None else until - time.time()
        ended = context.supervisor.poll(seconds)
        if context.threads.under_way:
            ended += context.threads.collect()
        news = context.take_reports() if context.reports else []
        for action, outcome in ended:
            news.append((action, self._handlers[action.type].finished(action, outcome)))
        # A background action that is up no longer counts, since nothing may wait for it to end.
        for action, _ in news:
            self._running.pop(action.step, None)
        return news

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        return self._handlers[WORK if action.work else action.type].recover(action, idempotency_key)

    def close(self) -> None:
        """Ends whatever is still running."""
        self._context.supervisor.finish()
        for handler in self._handlers.values():
            handler.close()
        self._context.supervisor.close()
