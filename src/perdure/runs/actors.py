"""Names the person who starts a run or decides something, for the run's history."""

import getpass
import os
import time

from perdure.definition.canonical_json import is_unicode
from perdure.errors import WorkflowRequestError
from perdure.journal.models import Decider
from perdure.journal.timestamps import timestamp


def default_actor() -> str:
    try:
        return os.environ.get("PERDURE_ACTOR") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


def decider(actor: str | None = None, reason: str | None = None) -> Decider:
    """Stamps a decision with its actor, the present time and its reason."""
    by = Decider(actor or default_actor(), timestamp(time.time()), reason)
    if not is_unicode(by.actor + (reason or "")):
        raise WorkflowRequestError("the actor and the reason must be valid UTF-8")
    return by
