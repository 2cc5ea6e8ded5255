"""What holds within each document, whatever its case asserts."""

from collections import Counter

from conformance.runner.canonical import Record
from conformance.runner.comparing import require, require_same
from conformance.runner.judges.run_records.shapes import ENDED, SUCCESSES


def check_summary(summary: Record) -> None:
    _require_members(summary, summary["outcome"], {"endedAt": ENDED, "code": ("failed",)})


def check_run(record: Record) -> None:
    outcome, steps, entries = record["summary"]["outcome"], record["steps"], record["entries"]
    _require_members(record, outcome, {"outputs": SUCCESSES, "stop": ("stopped",), "message": ("failed",)})
    require("stop" not in record or record["stop"]["step"] in steps, "it stopped at a step that it lacks")
    outcomes = {each["outcome"] for each in steps.values()}
    require(outcome not in ENDED or not outcomes & {"active", "held"}, "it has ended, and a step has not")
    require(outcome != "held" or "held" in outcomes, "it is held, and no step is")
    is_suppressed = "suppressed" in record or any("suppressed" in each for each in steps.values())
    require(record["summary"]["dryRun"] or not is_suppressed, "only a dry run suppresses anything")
    for entry in entries:
        require(entry["step"] in steps, f"an entry is of the step {entry['step']}, which it lacks")
    generations = [each.get("generation", 0) for each in entries]
    require_same(record["generation"], max(generations, default=0), "its generation")
    for path, step in steps.items():
        check_step(step, path)
        _check_entries(step, [each for each in entries if each["step"] == path])


def check_step(step: Record, path: str) -> None:
    require_same(step["path"], path, "the path of a step")
    outcome, endings = step["outcome"], step.get("endings", [])
    require(outcome != "failed" or "code" in step, f"step {path} failed without a code")
    require(outcome == "succeeded" or "binding" not in step, f"step {path} is {outcome}, and has a binding")
    require(
        outcome != "suppressed" or step.get("suppressed") == [""], f"step {path} is not wholly suppressed"
    )
    if endings and outcome not in ("active", "held", "superseded", "cancelled"):
        require_same(outcome, endings[-1]["outcome"], f"the outcome of step {path}, by its last ending")
    for what in ("attempts", "endings"):
        generations = [0, *(each["generation"] for each in step.get(what, ()))]
        require(generations == sorted(generations), f"the {what} of step {path} go back a generation")
    counted: Counter[int] = Counter()
    for attempt in step.get("attempts", ()):
        counted[generation := attempt["generation"]] += 1
        require_same(attempt["attempt"], counted[generation], f"the number of an attempt of step {path}")
        require_same(attempt["boundary"], f"{path}@{generation}#{attempt['attempt']}", "a boundary")
        is_stale = generation < step["attempts"][-1]["generation"] and not path.endswith(".(undo)")
        require(attempt.get("superseded") or not is_stale, f"{attempt['boundary']} is not superseded")


def _check_entries(step: Record, entries: list[Record]) -> None:
    def told(items: list[Record], *keys: str) -> list[list[object]]:
        return [[each.get(key) for key in keys] for each in items]

    def entered(kind: str, *keys: str) -> list[list[object]]:
        return told([each for each in entries if each["kind"] == kind], *keys)

    attempts, which, how = step.get("attempts", []), ("generation", "attempt"), ("outcome", "code")
    ended, what = [each for each in attempts if "endedAt" in each], f"entries of step {step['path']}"
    require_same(entered("attempt", *which), told(attempts, *which), f"the attempt {what}")
    require_same(
        entered("result", *which, *how), told(ended, *which, "dispatch", "code"), f"the result {what}"
    )
    endings = told(step.get("endings", []), "generation", *how)
    require_same(entered("ending", "generation", *how), endings, f"the ending {what}")
    order = told(entries, "kind", *which)
    for result in entered("result", *which):
        is_after = order.index(["attempt", *result]) < order.index(["result", *result])
        require(is_after, f"among the {what}, a result comes before its attempt")


def _require_members(document: Record, outcome: str, outcomes_of: dict[str, tuple[str, ...]]) -> None:
    for key, outcomes in outcomes_of.items():
        should = outcome in outcomes
        require(
            (key in document) == should,
            f"a run that is {outcome} {'must' if should else 'cannot'} have {key}",
        )
