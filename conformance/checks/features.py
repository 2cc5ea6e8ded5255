"""A case that runs a Workfile is sent only to implementations that claim each feature that it uses."""

from collections.abc import Iterator
from pathlib import Path

from conformance.runner import claims, workfiles
from conformance.runner.canonical import Record, Value
from conformance.runner.cases import Case

_OF_KEY = {
    "template": "wf.template",
    "agent": "wf.agent",
    "source": "wf.action-source",
    "wait_for": "wf.wait_for",
    "undo": "durable-execution",
}
"""A `call` needs wf.composition, which every executor claims."""


def faults(suite: Path, cases: list[Case]) -> Iterator[str]:
    for case in (each for each in cases if each.kind in ("trace", "run-records")):
        selected = {name for names in claims.needed(case).values() for name in names}
        used = {feature for document in workfiles.of(case) for feature in _used(document)}
        for feature in sorted(used - selected):
            yield f"{case.name}: it uses {feature}, which its selectors do not require"


def _used(document: Record) -> Iterator[str]:
    if "states" in document:
        yield "stateful-workflow"
    for trigger in document.get("triggers", ()):
        yield "wf.schedule" if trigger.get("on") == "time.schedule" else "wf.trigger"
    for step in workfiles.steps(document):
        yield from (feature for key, feature in _OF_KEY.items() if key in step)
        if _is(step.get("on_fail"), "recover") or _is(step.get("on_unknown"), "reconcile"):
            yield "durable-execution"


def _is(policy: Value, name: str) -> bool:
    return name in policy if isinstance(policy, dict) else bool(policy == name)
