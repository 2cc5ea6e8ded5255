"""The handler of the actions that compute on a program's own state, as a JavaScript block does."""

import time

from perdure.connectors import threads
from perdure.connectors.context import DryRunContext
from perdure.connectors.handler import ActionHandler, Description
from perdure.connectors.readings import clock_reading
from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Done, Failed, Outcome, StepError, Unknown


def carry_out_work(action: Action, given: JsonObject) -> Outcome:
    """`given` is what the work may know of the world: a `clock` reading, and perhaps `live` bindings."""
    assert action.work is not None and action.timeout is not None
    deadline = time.monotonic() + action.timeout
    try:
        return Done({"clock": given["clock"]} | action.work(given, lambda: deadline - time.monotonic()))
    except TimeoutError:
        return Unknown("timeout")
    except StepError as error:
        return Failed(error.code, error.message)


class WorkHandler(ActionHandler):
    open_files = 0

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up:
        context, secrets, since = self.context, self.context.secrets, time.time()
        given = {"clock": clock_reading(), "live": context.live.seen_by(action)}
        outcome: Outcome = threads.run_alone(
            lambda: carry_out_work(action, given), lambda: context.gives_up(action, since)
        )
        if not isinstance(outcome, Done):
            return outcome
        if action.background:
            context.watcher.print(("stderr", secrets.mask(outcome.value["logs"]).encode(errors="replace")))
            return context.keep_values(action, outcome.value["live"])
        # The values are only for people, and no mask would find a secret that the block has worked on.
        if secrets.spellings:
            return Done({"clock": given["clock"], "withheld": True})
        return Done(secrets.mask_json(outcome.value))

    @classmethod
    def describe(cls, action: Action) -> Description:
        return Description("computes", action.arguments.get("source", ""))

    @classmethod
    def dry_run(cls, action: Action, context: DryRunContext) -> Outcome | None:
        """The work changes nothing outside the program, so a dry run really does it."""
        if action.background:
            return None
        try:
            return carry_out_work(action, {"clock": clock_reading()})
        except withheld.Needed as needed:
            return Done({"needs": needed.path})
