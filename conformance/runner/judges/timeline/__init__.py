"""A timeline: what a run did from one controlled input to the next. protocols/timelines.md has the format.

shapes, paths           what identities, events and paths look like
snapshots               the state that events add up to
ledger, recoveries      which events may follow which
controls, restarts      what each control must, and must not, have done
retention               that the store agrees with what was reported
ordinary                that the rest of the response agrees too
assertions              what the case itself expects
linting, expectations   the format of a case
"""

from conformance.runner.canonical import Record
from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch, closed, require, require_same
from conformance.runner.judges.timeline import assertions, ordinary, shapes
from conformance.runner.judges.timeline.controls import Controls
from conformance.runner.judges.timeline.ledger import Ledger
from conformance.runner.judges.timeline.linting import lint
from conformance.runner.judges.timeline.retention import Retention

__all__ = ["judge", "lint"]


def judge(case: Case, response: Record) -> None:
    timeline = case.data["timeline"]
    told = closed(response.get("timeline"), "the timeline", ("protocol", "observations"))
    require_same(told["protocol"], f"workfile.timeline/{timeline['version']}", "the acknowledged protocol")
    operations, observations = timeline["operations"], shapes.listed(told["observations"], "observations")
    require_same([each["id"] for each in observations], [o["id"] for o in operations], "the observations")

    ledger, is_durable = Ledger(timeline), shapes.DURABLE in case.data["requires_profiles"]
    controls, retention = Controls(timeline, ledger), Retention(timeline, ledger)
    for operation, observation in zip(operations, observations, strict=True):
        try:
            require("retained" in observation or not is_durable, "the observation lacks retained")
            controls.observe(operation, observation)
            if is_durable:
                retention.check(observation["retained"])
            assertions.check(operation["expect"], observation)
        except Mismatch as mismatch:
            raise Mismatch(f"operation {operation['id']}: {mismatch}") from None
    for window in timeline.get("windows", ()):
        assertions.check_window(window, observations)
    ordinary.require_agreement(ledger, response)
