"""A run's inbox: what people have decided, kept durably until an executor has put it in the journal.

Only the executor appends to the journal, since the order of its records is the order of the run.
"""

import contextlib
import os

import msgspec

from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine.requests import StepId
from perdure.journal.models import Decider, Decision, Row, checked, load_json
from perdure.store.local import disk
from perdure.store.sqlite import notify
from perdure.store.sqlite.paths import RunFiles, step_name

CANCEL = "cancel"


class Message(Row, frozen=True):
    by: Decider
    decision: Decision | None = None
    result: JsonObject | None = None
    unknown: tuple[str, ...] = ()
    """The captured members of the result that the operator did not give."""
    skips_cleanup: bool = False
    """In a cancellation, it says that the run is to end at once."""
    approvals: tuple[Decider, ...] = ()
    """Those that a gate has collected, short of the one that completes it."""
    seen: int = 0
    """How many of the run's changes those approvals cover."""


def about_wait(wait: str) -> str:
    return "answer-" + wait.encode().hex()


def about_hold(step: StepId) -> str:
    return "resolve-" + step_name(step)


def about_child(watch: StepId) -> str:
    """A call that is tried again has another step for each of its children."""
    return "child-" + step_name(watch)


class Inbox:
    def __init__(self, files: RunFiles) -> None:
        self._files = files
        self._folder = files.inbox
        self._prefix = f"{files.inbox}/"

    def post(self, subject: str, message: Message) -> None:
        with disk.storage_errors():
            disk.replace_private(self._folder / subject, plain(msgspec.to_builtins(message)).encode())
        notify.announce(self._files)

    def has(self, subject: str) -> bool:
        return os.access(self._prefix + subject, os.F_OK)

    def subjects(self) -> list[str]:
        with contextlib.suppress(OSError):
            return os.listdir(self._folder)
        return []

    def read(self, subject: str) -> Message | None:
        with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
            what = "a decision in the run's inbox"
            return checked(load_json((self._folder / subject).read_text("utf-8"), what), Message, what)
        return None

    def remove(self, subject: str) -> None:
        """This need not be durable: each subject names one question, which the journal shows as closed."""
        with contextlib.suppress(OSError):
            (self._folder / subject).unlink()
