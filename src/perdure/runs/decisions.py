"""What `answer`, `send`, `resolve`, `recover` and `cancel` share: who decides, and how a decision is stored.

A decision takes no executor lock and does not change the run's status, so it can be made while the run is
executing. The executor, or the next resume, puts it in the journal.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.errors import WorkflowRequestError
from perdure.execution import declared_environment
from perdure.journal.models import Decider
from perdure.journal.records import Question
from perdure.journal.settings import Settings
from perdure.runs.status import RunStatus
from perdure.secrets.masking import Secrets
from perdure.store.models import ENDED
from perdure.store.sqlite import notify
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.inbox import Inbox, Message, about_wait
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import RunWriter


class Operator(Struct, frozen=True):
    """The person who decides, and the environment in which their secrets can be recognised."""

    by: Decider
    environment: Mapping[str, str]
    secret_detection: bool | None = None


@contextlib.contextmanager
def deciding(store: Store, run_id: str) -> Iterator[tuple[RunDatabase, RunStatus]]:
    """Keeps every other writer out, so that of two decisions on one question only the first is taken."""
    with open_run(store.files(run_id), run_id, writable=True) as database:
        database.refresh(lock=True)
        run = RunStatus(
            database, executing=database.record.status == "running" and has_executor(database.files)
        )
        if run.record.status in ENDED:
            raise WorkflowRequestError(
                f"run {run_id} has ended as {run.record.status}, and takes no decision"
            )
        yield database, run


def retain_answers(database: RunDatabase, answers: Sequence[tuple[Question, Json]], by: Decider) -> None:
    """Stores answers, each of which is paired with the request that it answers."""
    writer = RunWriter.on(database, [])
    for request, value in answers:
        Inbox(database.files).post(about_wait(request.name), Message(by))
        writer.add_answer(request, value, by.at)
    writer.commit()
    notify.announce(database.files)


def listened_for(request: Json) -> list[JsonObject]:
    """Returns the subscriptions in a wait's request. A wait that is not for events has none."""
    is_event = isinstance(request, dict) and request.get("kind") == "event"
    return list(request.get("events", ())) if is_event else []


def check_storable(value: Json, what: str, run: RunStatus, operator: Operator) -> None:
    """Refuses a value that is too large, and a value or a reason that holds a secret."""
    if len(plain(value)) > limits.VALUE_BYTES:
        raise WorkflowRequestError(f"{what} is larger than {limits.size(limits.VALUE_BYTES)}")
    secrets = known_secrets(run.progress.settings, operator)
    declared_environment.refuse_secrets(value, what, secrets)
    declared_environment.refuse_secrets(operator.by.reason, "the reason", secrets)


def known_secrets(settings: Settings | None, operator: Operator) -> Secrets:
    """Returns those of the run's secrets that the operator has. A decision does not need them all."""
    names = [name for name in (settings.secrets if settings else ()) if name in operator.environment]
    guessing = operator.secret_detection
    if guessing is None:
        guessing = settings.secret_detection if settings else True
    return declared_environment.read_secrets(names, operator.environment, guessing=guessing)
