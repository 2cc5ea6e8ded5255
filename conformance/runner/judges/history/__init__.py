"""workfile.history/1: reconstructing, re-evaluating and continuing. protocols/history.md has the format.

shapes          the records that cases and responses share
linting         a case's format, with `controls` for an operation's
sources         the captured history, against the run that it came from
pins            digests, against what the case supplies
views           reductions and overrides, worked out here from the source
observations    what holds of any operation, with `continuations` and `outcomes` for one that goes on
expectations    what a case asserts
"""

from conformance.runner.canonical import Record
from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch, closed, require_same
from conformance.runner.judges.history import expectations, observations, sources, views
from conformance.runner.judges.history.linting import lint
from conformance.runner.judges.timeline.shapes import listed

__all__ = ["judge", "lint"]


def judge(case: Case, response: Record) -> None:
    history = case.data["history"]
    reduced = "reduction", "reductions", "reduction_refusals"
    told = closed(response["history"], "history", ("protocol", "source", "observations"), reduced)
    source = told["source"]
    sources.judge(case, response)
    expectations.judge_source(source, history["expect"], "the source")
    known = views.judge(case, told)
    observed, operations = listed(told["observations"], "observations"), history["operations"]
    require_same([each["id"] for each in observed], [each["id"] for each in operations], "the observations")
    for operation, observation in zip(operations, observed, strict=True):
        try:
            given = views.overridden(known[operation.get("view", "original")], operation.get("override", {}))
            observations.judge(case, operation, observation, source, given)
            expectations.judge(operation["expect"], observation)
        except Mismatch as mismatch:
            raise Mismatch(f"operation {operation['id']}: {mismatch}") from None
