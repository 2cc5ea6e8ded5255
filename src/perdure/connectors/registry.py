"""Which handler carries out each type of action. A new type is one module and one line in `HANDLERS`.

A handler's module is imported when an action first needs it. The steps of a graph on its files are not
listed: `builds` lies above this package, so the live driver installs their handler itself.
"""

import functools
import importlib

from perdure.connectors.handler import ActionHandler
from perdure.engine.requests import Action

WORK = "work"
"""The key of every action that brings its own `work`, whatever type it is recorded under."""

HANDLERS = {
    "agent": "perdure.connectors.agent:AgentHandler",
    "call": "perdure.connectors.python.call_handler:CallHandler",
    "clock": "perdure.connectors.readings:ClockHandler",
    "daemon": "perdure.connectors.shell.command_handler:DaemonHandler",
    "eval": "perdure.connectors.python.eval_handler:EvalHandler",
    "exec": "perdure.connectors.shell.command_handler:CommandHandler",
    "fetch": "perdure.connectors.http.handlers:FetchHandler",
    "http": "perdure.connectors.http.handlers:HttpHandler",
    "run": "perdure.connectors.readings:RunHandler",
    WORK: "perdure.connectors.work:WorkHandler",
    "workspace_file": "perdure.connectors.file_handler:FileHandler",
}


def handler_class(action: Action) -> type[ActionHandler]:
    return load(WORK if action.work else action.type)


def load(key: str) -> type[ActionHandler]:
    """A type that is not listed gets the base class, which stays on this machine and fails to start."""
    return _imported(HANDLERS[key]) if key in HANDLERS else ActionHandler


@functools.cache
def _imported(reference: str) -> type[ActionHandler]:
    module, _, name = reference.partition(":")
    found: type[ActionHandler] = getattr(importlib.import_module(module), name)
    return found
