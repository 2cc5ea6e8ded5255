"""Decides which steps go to which workers."""

import importlib.util

from msgspec import Struct
from msgspec.structs import asdict, replace

from perdure.engine.requests import Action
from perdure.errors import WorkflowEnvironmentError, WorkflowRequestError

LOCAL = "local"
"""The name of the queue that stands for the runner's own machine."""
NONE = "none"
"""The address that says that a run is to have no fleet."""


class Fleet(Struct, frozen=True, rename="camel", omit_defaults=True):
    """A run's settings for its workers."""

    address: str | None = None
    namespace: str | None = None
    objects: str | None = None
    runs_on: str | None = None
    """The queue for the steps that name none."""

    @property
    def takes_all(self) -> bool:
        return self.runs_on not in (None, LOCAL)

    def queue_of(self, action: Action) -> str | None:
        """Returns None for a step that is carried out on this machine."""
        # Reading a run needs this module too, and must not pay for importing the handlers.
        from perdure.connectors import registry

        mobility = registry.handler_class(action).mobility(action)
        if mobility == "never":
            return None
        queue = action.runs_on or (self.runs_on if mobility == "by_default" else None)
        return None if queue == LOCAL else queue


def chosen(stored: Fleet | None, given: Fleet | None) -> Fleet | None:
    """The fleet that an execution uses. Each member that is given replaces the one that the run
    has stored."""
    if given is None:
        return stored
    fleet = replace(
        stored or Fleet(namespace="default"),
        **{name: value for name, value in asdict(given).items() if value},
    )
    if fleet.address is None:
        raise WorkflowRequestError("--runs-on and --objects need --temporal ADDRESS")
    return None if fleet.address == NONE else fleet


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("temporalio", "obstore"))):
        raise WorkflowEnvironmentError(
            "steps on other machines need the extra; install it with: pip install 'perdure[temporal]'"
        )
