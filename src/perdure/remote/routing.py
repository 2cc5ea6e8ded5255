"""Which steps go to which workers."""

import importlib.util

from msgspec import Struct
from msgspec.structs import asdict, replace

from perdure.engine.requests import Action
from perdure.errors import WorkflowEnvironmentError, WorkflowRequestError

LOCAL = "local"
"""As a queue, the runner's own machine."""
NONE = "none"
"""As an address, no fleet."""


class Fleet(Struct, frozen=True, rename="camel", omit_defaults=True):
    address: str | None = None
    namespace: str | None = None
    objects: str | None = None
    runs_on: str | None = None
    """The queue for the steps that name none."""

    @property
    def takes_all(self) -> bool:
        return self.runs_on not in (None, LOCAL)

    def queue_of(self, action: Action) -> str | None:
        """None for a step that is carried out here."""
        arguments = action.arguments
        if action.type in ("http", "agent"):
            queue = None if action.uses_files else action.runs_on
        elif "streams" not in arguments or _needs_the_runner(action):
            queue = None
        elif action.secret:
            # It is likely to need the runner's own credentials.
            queue = action.runs_on
        else:
            queue = action.runs_on or self.runs_on
        return None if queue == LOCAL else queue


def _needs_the_runner(action: Action) -> bool:
    """For its terminal, its ports or its files."""
    arguments = action.arguments
    is_on_files = arguments.get("call", "").startswith("file.") or "judged" in arguments.get("files", ())
    return bool(action.background or is_on_files or "interactive" in arguments)


def chosen(stored: Fleet | None, given: Fleet | None) -> Fleet | None:
    """What is given replaces what a run has, member by member."""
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
