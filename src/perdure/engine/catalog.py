"""What is known of the actions that a workflow may name. Connectors say it, and every language reads it."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.requests import Effect
from perdure.errors import Diagnostic

SHELL = "shell.run"
PYTHON = "python.call"
WORKDIR = "$WORKDIR"
"""Stands in a provider's result for a folder that the next node may have somewhere else."""


class Parameter(Struct, frozen=True):
    required: bool
    is_text: bool
    """It takes text, or a collection of it, so an unquoted 3.10 keeps its spelling."""
    fault: Callable[[Json], str | None]


class Contract(Struct, frozen=True, kw_only=True):
    name: str
    """The provider's ID, a dot, and the action's own name."""
    version: str
    effect: Effect
    parameters: dict[str, Parameter] = {}
    is_open: bool = False
    """It takes other parameters too."""
    results: tuple[str, ...] | None = None
    """The members of its result, where they are known."""
    uses_key: bool = False
    """It is given the step's idempotency key, which a service may forget in time."""
    check_node: Callable[[JsonObject, str], Sequence[Diagnostic]] | None = None
    """Only a provider of FreshForge's has this. It is given a whole node, and the node's place."""

    @property
    def is_foreign(self) -> bool:
        return self.check_node is not None


class Provider(Struct, frozen=True):
    """A graph's word for a connector."""

    id: str
    actions: dict[str, Contract]
    metadata: JsonObject
    """What `perdure providers` prints."""


class Actions(Protocol):
    def provider(self, provider_id: str) -> Provider | None: ...

    def providers(self) -> list[Provider]: ...

    def faults(self) -> Sequence[Diagnostic]:
        """Of the plug-ins that could not be loaded. None is loaded while the built-in actions will do."""
