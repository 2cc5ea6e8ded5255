"""Records that xmd wrote. They name no step, and belong to the effects in the order in which those come."""

from perdure.engine.requests import Action, Done, Failed, Outcome, Step, Wait
from perdure.journal.records import Event

EFFECTS = ("exec", "eval", "workspace_file", "fetch", "suspension_request", "suspension_answer")

CLOCK = Done({"now": 0, "seed": 0})
"""xmd did not record the clock, so every replay of its part of a run reads the same."""


def is_of(event: Event, request: Step) -> bool:
    told = event.description
    if isinstance(request, Wait):
        return event.type == "suspension_answer" or told.get("request") == request.request
    if not isinstance(request, Action) or request.type != event.type:
        return False
    asked = request.arguments
    if event.type == "workspace_file":
        if (operation := event.name.partition(":")[0]) != request.name.partition(":")[0]:
            return False
        keys = ("include", "exclude") if operation == "glob" else ("path",)
        return all((told.get(key) or []) == asked[key] for key in keys)
    if event.type == "fetch":
        return all(told.get("input", {}).get(key) == asked["input"][key] for key in ("url", "method"))
    return bool(request.work) if event.type == "eval" else told.get("command") == asked["command"]


def outcome(event: Event) -> Outcome:
    if event.status == "ok":
        return Done(event.value)
    error = event.record["result"].get("error", {})
    return Failed(error.get("name", "Error"), error.get("message", "The step was cancelled"))
