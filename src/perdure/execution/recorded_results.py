"""Converts an action's result into what its record keeps, and a record back into an outcome for a replay."""

from collections.abc import Mapping

from msgspec import Struct

from perdure.connectors.shell.output import HIDDEN
from perdure.definition import printed
from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.engine import withheld
from perdure.engine.requests import Action, Done, Dropped, Failed, Outcome, Unknown
from perdure.errors import WorkflowRecordMalformedError
from perdure.execution import skipped_steps
from perdure.execution.sealed_values import Sealer
from perdure.journal.records import EMPTY, Absence, ActionEnded, Closing, Resolved, StepDropped, WithResult
from perdure.secrets import credentials
from perdure.secrets.masking import Secrets
from perdure.secrets.sealing import Seal, seal, unseal

_OUTPUT = frozenset(["stdout", "stderr", "tails", printed.LOGGED])
"""The members of a result in which a step's output may be."""
_FAILURE = frozenset(["error", "exitCode", "kind"])
"""The members of a result that can say that the action has failed."""


class RecordedResult(Struct, frozen=True):
    """The value of a record, and the facts that say which secrets were taken out of it."""

    value: Json = None
    missing: Mapping[str, Absence] = EMPTY
    seals: Mapping[str, Seal] = EMPTY
    sealed: str | None = None
    check: str | None = None


def of_action(action: Action, result: Json, secrets: Secrets, sealer: Sealer) -> RecordedResult:
    """Seals the secrets of what the program reads. The action's driver has masked the rest already."""
    if not isinstance(result, dict):
        return RecordedResult(result)
    if action.work and result.get("withheld"):
        return RecordedResult(result, {"value": "withheld"})
    if HIDDEN in result:
        result = _without_hidden(result, secrets, sealer)
    may_be_secret = action.secret or action.refresh or secrets.sealed.unopened
    if not action.captured or (not may_be_secret and secrets.are_surely_absent(result)):
        return RecordedResult(result)
    real, known_before = (
        {name: result[name] for name in action.captured if name in result},
        len(secrets.learnt),
    )
    # The step says that it gives a new secret, and nothing tells which part of it that is.
    is_opaque = action.refresh and not failure_code(result) and not _has_credential(real, secrets)
    is_secret = action.secret or is_opaque or bool(secrets.sealed.unopened)
    if action.refresh:
        # A new password may be another user's, so the two must be fetched together.
        secrets.learn(*(name for text in _texts(real) for name in credentials.user_names(text)))
    # `seal` learns from one member at a time, but a later one may name a credential in an earlier one.
    if len(real) > 1:
        for member in _texts(real)[1:]:
            secrets.learn_credentials(member)
    stored, seals = dict(result), dict[str, Seal]()
    for name, value in real.items():
        stored[name], found = seal(value, name, secrets, is_secret=is_secret)
        seals |= found
    if len(secrets.learnt) > known_before:
        # What the step printed was masked before its value said that this is a secret.
        for name in _OUTPUT.intersection(stored).difference(real):
            stored[name] = secrets.mask_json(stored[name])
    if not seals:
        return RecordedResult(stored)
    item_name = check = None
    if not action.refresh and not withheld.origin(real):
        text = "\n".join(withheld.strings(real)).encode(errors="replace")
        item_name = sealer.seal_result(
            real, {*secrets.learnt[known_before:], *secrets.found_in(text)}, secrets
        )
        if item_name and _are_all_declared(seals):
            check = sealer.check_of({name: real[name] for name in _sealed_members(seals)})
    return RecordedResult(stored, {"result": "withheld"}, seals, item_name, check)


def outcome_of(record: Closing, secrets: Secrets) -> Outcome:
    if isinstance(record, StepDropped):
        return Dropped()
    value = record.value
    if record.by and record.kind == "wait":
        return Done(value, record.by.signature)
    if isinstance(record, ActionEnded) and record.did_no_work:
        return Failed(record.code or "Error", record.payload.error or "")
    if isinstance(record, ActionEnded) and record.cause:
        return Unknown(record.cause, value or {})
    if isinstance(record, ActionEnded) and record.skipped:
        return skipped_steps.outcome(record.step.path)
    if isinstance(record, WithResult) and record.seals:
        if not isinstance(value, dict):
            raise WorkflowRecordMalformedError("the record of a result is malformed")
        value = _unsealed(value, record, secrets)
    return Done({"decision": record.decision, "result": value} if isinstance(record, Resolved) else value)


def _unsealed(stored: JsonObject, record: WithResult, secrets: Secrets) -> JsonObject:
    """Returns the result with its real secrets or, where those are not at hand, with stand-ins."""
    if real := secrets.sealed.members(record.sealed):
        return stored | real

    def filled(seals: dict[str, Seal]) -> JsonObject:
        members = stored.keys() & _sealed_members(seals)
        return {name: unseal(stored[name], name, seals, secrets, record.step.path) for name in members}

    seals = dict(record.seals)
    # Semantics 1 kept nothing but the name of a declared secret, so today's value has to do.
    if record.semantics == 1:
        return stored | filled(seals)
    names = {name for applied in seals.values() for _, name in applied.references if name}
    if names <= secrets.declared.keys():
        with_todays_secrets = filled(seals)
        if secrets.sealed.matches_digest(record.check, with_todays_secrets):
            return stored | with_todays_secrets
    return stored | filled({pointer: original.unnamed() for pointer, original in seals.items()})


def _sealed_members(seals: Mapping[str, Seal]) -> set[str]:
    """Returns the names of the result's members in which these seals are."""
    return {pointer.partition("/")[0] for pointer in seals}


def _has_credential(members: JsonObject, secrets: Secrets) -> bool:
    """Looks for the shape of a credential. A known secret does not count, as it may stand beside a new
    one."""
    return any(any(secrets.guesses(text)) for text in _texts(members))


def _texts(members: JsonObject) -> list[str]:
    return [value if isinstance(value, str) else plain(value) for value in members.values()]


def _without_hidden(result: JsonObject, secrets: Secrets, sealer: Sealer) -> JsonObject:
    """Drops the output that a fence hides, and seals it as a secret.

    Nothing reads that output, but a later command may print it again, as from a file.
    """
    secrets.learn(result[HIDDEN])
    sealer.seal_result({}, [result[HIDDEN]], secrets)
    return {name: member for name, member in result.items() if name != HIDDEN}


def _are_all_declared(seals: dict[str, Seal]) -> bool:
    return all(
        not applied.withheld and all(name for _, name in applied.references) for applied in seals.values()
    )


def failure_code(result: JsonObject) -> str | None:
    """Returns the error code of an action that was carried out, if its result says that it failed."""
    if _FAILURE.isdisjoint(result):
        return None
    if error := result.get("error"):
        return str(error.get("code")) if isinstance(error, dict) else "eval.failed"
    if result.get("exitCode"):
        return "shell.exit"
    return "file.failed" if result.get("kind") == "refused" else None
