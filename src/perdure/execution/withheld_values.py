"""Keeps track of the results that the journal lacks a part of, and of those that this process has in full."""

import contextlib

from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.engine.requests import Action, Done, Hold, Outcome, Step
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
        result = outcome.value["result"] if isinstance(request, Hold) else outcome.value
        if not action.captured or not withheld.origin(result):
            return outcome
        if (known := self._known.get(action.step.path)) is None:
            self._missing[action.step.path] = action, result
            if isinstance(request, Hold) and not action.secret:
                self._never_seen.add(action.step.path)
            return outcome
        if ("error" in known) != ("error" in result):
            return outcome  # That is another attempt's result.
        return Done(outcome.value | {"result": known} if isinstance(request, Hold) else known)

    def learn(self, path: str, fresh: Json, secrets: Secrets) -> bool:
        """Takes the secrets from a result that was got afresh. False if the step went otherwise this time."""
        action, recorded = self._missing[path]
        # A write is only issued again, or given a result, on an operator's word.
        whole = action.secret or action.refresh or action.effect == "write"
        if fresh.get("exitCode") == recorded.get("exitCode"):
            with contextlib.suppress(LookupError):
                self._known[path] = refill(recorded, fresh, secrets, whole=whole)
                del self._missing[path]
                secrets.sealed.mark_recovered(path)
        return path not in self._missing
