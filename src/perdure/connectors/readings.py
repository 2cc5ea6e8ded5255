"""The handlers of the actions that only read the clock, or the run's own identity."""

import os
import time

from perdure.connectors.context import DryRunContext
from perdure.connectors.handler import ActionHandler, Description
from perdure.definition.canonical_json import SAFE_INTEGER, JsonObject, plain
from perdure.engine.requests import Action, Done, Outcome


def clock_reading() -> JsonObject:
    """The time in milliseconds, and a seed for random numbers."""
    return {"now": int(time.time() * 1000), "seed": int.from_bytes(os.urandom(8)) & SAFE_INTEGER}


class ClockHandler(ActionHandler):
    open_files = 0

    def start(self, action: Action, idempotency_key: str) -> Outcome:
        return Done(clock_reading())

    @classmethod
    def describe(cls, action: Action) -> Description:
        return Description("reads the clock")

    @classmethod
    def dry_run(cls, action: Action, context: DryRunContext) -> Outcome:
        return Done(clock_reading())


class RunHandler(ActionHandler):
    open_files = 0

    def start(self, action: Action, idempotency_key: str) -> Outcome:
        return Done({"value": plain({"id": self.context.run_id, "started_at": self.context.started_at})})

    @classmethod
    def describe(cls, action: Action) -> Description:
        return Description("reads the run's ID and start time")
