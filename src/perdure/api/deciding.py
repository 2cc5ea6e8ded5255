"""The functions by which an operator changes a run without executing it."""

import functools
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import UNSET

from perdure.api.executing import OnOutput, resume
from perdure.api.reading import PathLike, Wait
from perdure.definition import canonical_json, workfile_json
from perdure.errors import WorkflowRequestError
from perdure.runs import children, decisions
from perdure.runs.actors import decider
from perdure.runs.cancel import cancel_run
from perdure.runs.operator_results import Typed
from perdure.store.sqlite.paths import Store


def answer(
    run_id: str,
    value: Any,
    *,
    wait: Wait | str | None = None,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> None:
    """`wait` is a wait, its ID or its step. It may be left out while the run has had only one."""
    wait = wait.id if isinstance(wait, Wait) else wait
    operator = _operator(actor, reason)
    decisions.answer(
        Store.at(store, os.environ), run_id, wait, canonical_json.owned(value, "the answer"), operator
    )


def send(
    event: str,
    payload: Any = None,
    *,
    run_id: str | None = None,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> list[str]:
    """Returns the IDs of the runs that took it. It raises if nobody is listening."""
    from perdure.runs import send as events

    value = workfile_json.decode(_exact({} if payload is None else payload, "the event"))
    operator = _operator(actor, reason)
    delivered = events.send(Store.at(store, os.environ), event, value, run_id, operator)
    return list(dict.fromkeys(each.run_id for each in delivered))


def resolve(
    run_id: str,
    decision: Literal["done", "again", "fail"],
    *,
    step: str | None = None,
    result: Any = None,
    code: str | None = None,
    details: Any = None,
    kill: bool = False,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> None:
    if decision not in ("done", "again", "fail") or (result is not None and decision != "done"):
        raise WorkflowRequestError('a decision is "done", "again" or "fail", and only "done" takes a result')
    given = UNSET if result is None else Typed(_exact(result, "the result"))
    operator = _operator(actor, reason)
    told = None if details is None else Typed(_exact(details, "the details"))
    runs = Store.at(store, os.environ)
    decisions.resolve(runs, run_id, step, decision, given, operator, kill=kill, code=code, details=told)


def recover(
    run_id: str,
    *,
    step: str | None = None,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> None:
    operator = _operator(actor, reason)
    decisions.recover(Store.at(store, os.environ), run_id, step, operator)


def cancel(
    run_id: str,
    *,
    cleanup: bool = True,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
    on_output: OnOutput | None = None,
) -> None:
    """The clean-up of a run that nothing is executing runs in this process. It raises if that cannot be."""
    runs, operator = Store.at(store, os.environ), _operator(actor, reason)
    if found := children.find(runs, run_id):
        children.cancel(runs, found, operator, cleanup=cleanup)
    else:
        execute = functools.partial(resume, run_id, store=runs.root, on_output=on_output)
        cancel_run(runs, run_id, operator, execute if cleanup else None)


def reduce(
    run_id: str,
    classes: Iterable[str],
    *,
    actor: str | None = None,
    reason: str | None = None,
    store: PathLike | None = None,
) -> list[str]:
    """Removes payloads from a run that has ended. Returns all the classes that it has lost by now."""
    from perdure.journal.payload_classes import parse
    from perdure.runs import reduce as reducing

    wanted = parse([classes] if isinstance(classes, str) else classes)
    operator = _operator(actor, reason)
    return reducing.reduce(Store.at(store, os.environ), run_id, wanted, operator)


def _operator(actor: str | None, reason: str | None) -> decisions.Operator:
    return decisions.Operator(decider(actor, reason), os.environ)


def _exact(value: Any, what: str) -> str:
    try:
        workfile_json.decode(
            text := workfile_json.encode(dict(value) if isinstance(value, Mapping) else value)
        )
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise WorkflowRequestError(f"{what} cannot be stored as JSON: {error}") from None
    return text
