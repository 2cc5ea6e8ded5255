"""The API for packages that add actions. An entry point in `perdure.connectors` names a `Connector`."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct

__all__ = ["ActionError", "Call", "Connector"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Effect = Literal["read", "safe", "write"]


class Call(Struct, frozen=True, kw_only=True):
    """The circumstances of one call. An action gets it through a parameter of this type."""

    idempotency_key: str
    """The same for every try of the step, and for no other step or run."""
    inputs: Mapping[str, Any] = {}
    """A node's `sources` and `inputs`, by name. A file is a Path."""
    artifacts: Mapping[str, Path] = {}
    """Where the node's artifacts are to be written, by name."""


class ActionError(Exception):
    """Fails the step with a code of the connector's own, such as "bank.declined"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Connector:
    """A set of actions, each named ID.FUNCTION. A new `version` makes builds run them again."""

    def __init__(self, id: str, *, version: str, description: str = "") -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_-]*(\.[a-z][a-z0-9_-]*)*", id):
            raise ValueError(f"{id!r} is no connector ID, which is lower-case words joined by dots")
        if not isinstance(version, str) or not version:
            raise ValueError("a connector's version is text that is not empty")
        self.id = id
        self.version = version
        self.description = description
        self._actions: dict[str, tuple[Callable[..., Any], _Effect]] = {}

    def action(self, *, effect: _Effect = "write") -> Callable[[_Function], _Function]:
        """Makes a function an action, whose parameters are checked against its annotations.

        A "read" changes nothing, and a "safe" write may be repeated. Either is called again if it is cut off.
        """
        if effect not in ("read", "safe", "write"):
            raise ValueError('an effect is "read", "safe" or "write"')

        def register(function: _Function) -> _Function:
            if function.__name__ in self._actions:
                raise ValueError(f"{self.id} has two actions called {function.__name__}")
            self._actions[function.__name__] = function, effect
            return function

        return register
