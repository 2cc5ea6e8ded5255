"""Says in one line what a step asked for, from the record that has its request."""

import contextlib
import json

from perdure.definition.canonical_json import Json
from perdure.journal import records
from perdure.journal.records import Record


def title(record: Record) -> str:
    """Returns a command's first line, a question or an action's name. Its secrets are masked already."""
    match record:
        case records.TimerStarted() | records.TimerFired():
            return "pause"
        case records.ChildStarted():
            return f"call {record.workflow}"
        case records.WaitOpened() | records.XmdWait():
            return _of_request(record.payload.arguments.get("request"))
        case records.ActionOpening() | records.ActionEnded() | records.XmdRecord():
            return _of_action(record)
    return ""


def _of_request(request: Json) -> str:
    if not isinstance(request, dict):
        return ""
    if isinstance(request.get("message"), str):
        return first_line(request["message"])
    wanted = request.get("events")
    events = (
        [each.get("event") for each in wanted if isinstance(each, dict)] if isinstance(wanted, list) else []
    )
    return "wait for " + " or ".join(map(str, events or [request.get("event", "an answer")]))


def _of_action(record: records.ActionOpening | records.ActionEnded | records.XmdRecord) -> str:
    arguments = record.payload.arguments
    command = arguments.get("command") or arguments.get("source") or _script(arguments.get("with"))
    if command := command[-1] if isinstance(command, list) else command:
        return first_line(str(command))
    operation = "" if isinstance(record, records.XmdRecord) else record.operation
    if "." in operation:
        return operation
    # A name is the kind of the action, perhaps its step, and then what it is about.
    kind, _, rest = record.name.partition(":")
    own = "" if isinstance(record, records.XmdRecord) else f"{record.step.path}:"
    return first_line(f"{kind} {rest.removeprefix(own)}")


def _script(arguments: Json) -> Json:
    """A Workfile's arguments are the text of a JSON object, which may have been clipped."""
    with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
        return json.loads(arguments).get("script")
    return None


def first_line(text: str) -> str:
    """Returns the first line that is no comment and sets no shell option, and marks that there is more."""
    lines = [line.strip() for line in text[:2_000].splitlines() if line.strip()]
    telling = [line for line in lines if not line.startswith(("#", "set -"))] or lines
    return "" if not telling else f"{telling[0]} …" if len(telling) > 1 else telling[0]
