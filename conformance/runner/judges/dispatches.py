"""What holds between a trace's Workfiles, its `steps` and its `dispatched`, whatever it asserts."""

from conformance.runner import workfiles
from conformance.runner.canonical import Record
from conformance.runner.cases import Case
from conformance.runner.comparing import require
from conformance.runner.judges.timeline import paths


def judge(case: Case, response: Record) -> None:
    dispatched = [path for path, attempts in response["dispatched"].items() if attempts]
    steps = [step for document in workfiles.of(case) for step in workfiles.steps(document)]
    for path in (*response["steps"], *map(paths.step_of, dispatched)):
        namesakes = [step for step in steps if step["id"] == path.rpartition(".")[2]]
        require(namesakes, f"the case has no step {path}")
        is_action = all("action" in step for step in namesakes)
        if is_action and response["steps"].get(path) == "succeeded" and path not in response["codes"]:
            require(path in dispatched, f"the action {path} succeeded, and was never dispatched")
    # A timeline's events account for each dispatch.
    for path in dispatched if "timeline" not in case.data else ():
        if path not in case.data["expect"].get("dispatched", ()):
            _require_cause(path, response)


def _require_cause(path: str, response: Record) -> None:
    """A case in which a step runs again, and is then passed over, states its dispatches."""
    step = paths.step_of(path)
    outcome = response["steps"].get(step, "not_run")
    if outcome == "not_run":
        has_run = step in (each["step"] for each in response.get("held_at", ()))
    else:
        # A dry run carries out a source that reads, and an agent's tool calls up to its first write.
        has_run = outcome != "skipped" and (outcome != "suppressed" or path != step)
    require(has_run, f"{path} was dispatched, and the step {step} is {outcome}")
