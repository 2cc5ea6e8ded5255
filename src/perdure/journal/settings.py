"""The settings of a run, which its journal records once."""

import msgspec

from perdure.definition.canonical_json import JsonObject
from perdure.journal.models import Name, Row


class Hook(Row, frozen=True):
    """What to do when something happens to a run. It has either `run` or `notify`."""

    on: str
    run: str | None = None
    """A shell script."""
    notify: str | None = None
    """The name of the variable that holds an Apprise URL."""
    callee: str | None = None
    """The file of the called workflow that declares it. It then fires for that workflow's child runs."""


class Settings(Row, frozen=True):
    """What is fixed when a run starts, outside its identity."""

    semantics: int
    nonce: Name
    generated_id: bool
    secret_detection: bool
    name: str | None = None
    secrets: tuple[str, ...] = ()
    env: dict[str, str | None] = msgspec.field(default_factory=dict)
    options: JsonObject = msgspec.field(default_factory=dict)
    keys: dict[str, str] = msgspec.field(default_factory=dict)
    """By path, the idempotency keys that steps have kept from the run that this one was forked from."""
    renewed_keys: dict[str, str] = msgspec.field(default_factory=dict)
    """By the key of a write that a service refused in an earlier run, the key that takes its place."""
    unsettled: tuple[str, ...] = ()
    """The events that opened steps which were inherited without an outcome, and may have been corrected."""
    isolated: bool = False
    lock: str | None = None
    """The hash of the `workflow.lock` key."""
    pins: dict[str, str] = msgspec.field(default_factory=dict)
    """The digests of a Workfile and of all that it resolved to, so that they can be read without it."""
    defaults: dict[str, str] = msgspec.field(default_factory=dict)
    """What a Workfile's inputs are where no prop gives them, in the form of props."""
    hooks: tuple[Hook, ...] = ()
    """A dry run and a test have none."""
    keeps_lock: bool = False
    """Whether the run keeps its lock when it fails."""
