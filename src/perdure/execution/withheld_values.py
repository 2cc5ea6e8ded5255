"""Keeps track of the results that the journal lacks a part of, and of those that this process has in full."""

import contextlib

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Done, Hold, Outcome, Step
from perdure.execution import skipped_steps
from perdure.execution.recorded_results import failure_code
from perdure.secrets.masking import Secrets
from perdure.secrets.sealing import refill


class WithheldValues:
    """Everything is kept by the step's path, and lasts from one replay of a program to the next."""

    def __init__(self) -> None:
        self._missing: dict[str, tuple[Action, Json]] = {}
        """The action and its recorded result, where the program was given a stand-in."""
        self._known: dict[str, Json] = {}
        self._never_seen: set[str] = set()
        """The steps that an operator said were done, without saying what they gave."""
        self._skipped: set[str] = set()

    def missing_action(self, path: str) -> Action | None:
        return self._missing[path][0] if path in self._missing else None

    def last_missing(self) -> str | None:
        return next(reversed(self._missing), None)

    def remember(self, path: str, result: Json) -> None:
        """Keeps a live result of which the journal withholds a part."""
        # What a worker has withheld, this process never had either.
        if not withheld.origin(result):
            self._known[path] = result

    def require_seen(self, question: Json) -> None:
        """A question would only show a secret as a mask anyway. Any other value in it must be there."""
        for path in withheld.origins(question):
            if path in self._never_seen:
                raise withheld.Needed(path)

    def filled(self, request: Step, outcome: Outcome) -> Outcome:
        """The outcome with the real result in place of one that has stand-ins, if this process has it."""
        if not isinstance(outcome, Done) or not isinstance(request, Action | Hold):
            return outcome
        action = request.action if isinstance(request, Hold) else request
        if skipped_steps.is_skip(outcome):
            return Done(self._of_skipped(action))
        result = outcome.value["result"] if isinstance(request, Hold) else outcome.value
        if not action.captured or not withheld.origin(result):
            return outcome
        if (known := self._known.get(action.step.path)) is None:
            self._missing[action.step.path] = action, result
            return self._marked(action, outcome) if isinstance(request, Hold) else outcome
        if ("error" in known) != ("error" in result):
            return outcome  # That is another attempt's result.
        return Done(outcome.value | {"result": known} if isinstance(request, Hold) else known)

    def _of_skipped(self, action: Action) -> Json:
        if (path := action.step.path) in self._known:
            return self._known[path]
        self._skipped.add(path)
        self._never_seen.add(path)
        self._missing[path] = action, skipped_steps.result_for(action)
        return self._missing[path][1]

    def _marked(self, action: Action, decision: Done) -> Done:
        """Marks the members of a held step's result that the operator has not given."""
        path, result = action.step.path, decision.value["result"]
        if not action.secret:
            self._never_seen.add(path)
        lacking = [name for name, member in result.items() if withheld.is_whole(member)]
        result = result | dict.fromkeys(lacking, withheld.not_given(path))
        self._missing[path] = action, result
        return Done(decision.value | {"result": result})

    def learn(self, path: str, fresh: Json, secrets: Secrets) -> bool:
        """Takes the secrets from a result that was got afresh. False if the step went otherwise this time."""
        action, recorded = self._missing[path]
        if path in self._skipped:
            # The run has gone on as after a success, so no failure can take the place of the skip.
            if not (withheld.origin(fresh) or failure_code(fresh)):
                self._known[path] = fresh
                del self._missing[path]
            return path not in self._missing
        # A write is only issued again, or given a result, on an operator's word.
        whole = action.secret or action.refresh or action.effect == "write"
        if fresh.get("exitCode") == recorded.get("exitCode"):
            with contextlib.suppress(LookupError):
                given = _with_given(recorded, fresh)
                self._known[path] = refill(given, fresh, secrets, whole=whole)
                del self._missing[path]
                secrets.sealed.mark_recovered(path)
        return path not in self._missing


def _with_given(recorded: JsonObject, fresh: JsonObject) -> JsonObject:
    """Takes from `fresh` the members that nobody had given. Raises LookupError if it lacks one too."""
    given = {name: fresh[name] for name, member in recorded.items() if withheld.origin_not_given(member)}
    if withheld.origin(given):
        raise LookupError
    if given and "unusable" in fresh:
        given["unusable"] = fresh["unusable"]
    return recorded | given
