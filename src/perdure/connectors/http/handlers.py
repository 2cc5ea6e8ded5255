"""The handlers of a Workfile's requests over HTTP and of a runbook's <Fetch>. Each blocks a thread."""

import functools
import math
from collections.abc import Callable
from typing import ClassVar

from msgspec.structs import replace

from perdure.connectors.context import DryRunContext
from perdure.connectors.handler import ActionHandler, Description, Mobility
from perdure.connectors.http import exchanges
from perdure.connectors.threads import timeout_on_thread
from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Done, Failed, Outcome, Unknown
from perdure.engine.unknown_outcome import UNSETTLED
from perdure.secrets.masking import Secrets


class _RequestHandler(ActionHandler):
    open_files = 2
    request_argument: ClassVar[str]

    def needs_directory(self, action: Action) -> bool:
        return action.uses_files

    def start(self, action: Action, idempotency_key: str) -> None:
        self.context.threads.start(action, functools.partial(self._perform, action, idempotency_key))

    def _perform(self, action: Action, key: str, is_wanted: Callable[[], bool]) -> Outcome:
        raise NotImplementedError

    def _exchange(
        self, action: Action, key: str, is_wanted: Callable[[], bool], *, writes: bool, timeout: float | None
    ) -> Outcome:
        outcome = exchanges.exchange(
            action.arguments[self.request_argument],
            writes=writes,
            key=key,
            environment=self.context.environment,
            timeout=timeout,
            is_wanted=is_wanted,
            directory=self.context.directory,
        )
        if isinstance(outcome, Unknown):
            return replace(outcome, partial=self.context.secrets.mask_json(outcome.partial))
        return outcome


class HttpHandler(_RequestHandler):
    """The action's `context` is a function that turns the response into the result that is recorded. It
    cannot travel, so a worker sends the whole response back, and the runner applies it."""

    request_argument = "request"

    def _perform(self, action: Action, key: str, is_wanted: Callable[[], bool]) -> Outcome:
        writes = action.effect != "read" and not action.only_reads
        outcome = self._exchange(action, key, is_wanted, writes=writes, timeout=timeout_on_thread(action))
        if isinstance(outcome, Done) and action.context:
            return _interpreted(action, outcome.value, self.context.secrets)
        return outcome

    @classmethod
    def describe(cls, action: Action) -> Description:
        return Description(f"calls {action.arguments['call']}", action.arguments["with"])

    @classmethod
    def mobility(cls, action: Action) -> Mobility:
        return "never" if action.uses_files else "on_request"

    @classmethod
    def outcome_from_worker(
        cls,
        action: Action,
        result: JsonObject,
        secrets: Secrets,
        localize: Callable[[JsonObject], JsonObject],
    ) -> Outcome:
        return _interpreted(action, result, secrets)


class FetchHandler(_RequestHandler):
    request_argument = "input"

    def _perform(self, action: Action, key: str, is_wanted: Callable[[], bool]) -> Outcome:
        timeout = timeout_on_thread(action) or math.inf
        outcome = self._exchange(action, key, is_wanted, writes=False, timeout=timeout)
        if isinstance(outcome, Failed):
            url = action.arguments["input"]["url"]
            return replace(outcome, message=f"Cannot fetch {url}: {outcome.message}")
        return outcome

    @classmethod
    def describe(cls, action: Action) -> Description:
        return Description(f"fetches {action.arguments['input']['url']}")

    @classmethod
    def dry_run(cls, action: Action, context: DryRunContext) -> Outcome:
        cls.show(action, context)
        return Done(dict.fromkeys(("status", "headers", "body"), withheld.stand_in(action.step.path)))


def _interpreted(action: Action, response: JsonObject, secrets: Secrets) -> Outcome:
    result = action.context(response)
    return Unknown("lost", secrets.mask_json(result[UNSETTLED])) if UNSETTLED in result else Done(result)
