"""Describes the actions that a workflow may name. Connectors fill the catalog, and every form reads it."""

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
    """Returns what is wrong with an argument, or None."""


class Contract(Struct, frozen=True, kw_only=True):
    """What an action takes, does and gives."""

    name: str
    """The provider's ID, a dot, and the action's own name."""
    version: str
    effect: Effect
    parameters: dict[str, Parameter] = {}
    is_open: bool = False
    """Whether it takes other parameters too."""
    results: tuple[str, ...] | None = None
    """The members of its result, where they are known."""
    uses_key: bool = False
    """Whether it is given the step's idempotency key, which a service may forget in time."""
    check_node: Callable[[JsonObject, str], Sequence[Diagnostic]] | None = None
    """Checks a whole node, given with its place in the file. Only a provider of FreshForge's has this."""

    @property
    def is_foreign(self) -> bool:
        """Whether it belongs to a provider of FreshForge's."""
        return self.check_node is not None


class Provider(Struct, frozen=True):
    """A connector, under the name that graphs use for it."""

    id: str
    actions: dict[str, Contract]
    metadata: JsonObject
    """What `perdure providers` prints."""


class Actions(Protocol):
    """The catalog, as the forms see it."""

    def provider(self, provider_id: str) -> Provider | None: ...

    def providers(self) -> list[Provider]: ...

    def faults(self) -> Sequence[Diagnostic]:
        """Why plug-ins could not be loaded. No plug-in is loaded as long as the built-in actions suffice."""
