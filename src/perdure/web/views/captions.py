"""What is said of one step: what it does, and why it failed or what it waits for."""

import re

from perdure.engine import notes
from perdure.journal import payload_slots, records
from perdure.journal.records import ActionEnded, Record, XmdRecord, is_note
from perdure.journal.steps import StepNode
from perdure.runs.decisions import listened_for
from perdure.web.views import text
from perdure.web.views.context import Reading
from perdure.web.views.text import Shown

_TAIL_CHARACTERS = 1_000
_DOUBT = "It was cut off, and may or may not have taken effect."


def title(reading: Reading, step: StepNode) -> str:
    if (request := reading.record(step.request)) is None:
        node = reading.node(step)
        return text.line(node.action) if node else ""
    if is_note(request, notes.StateEntered) and reading.states.state(step) == "waiting":
        request = reading.record(step.latest) or request
    first, _, rest = _asked_for(reading, request).strip().partition("\n")
    return text.line(f"{first} …" if rest else first)


def _asked_for(reading: Reading, request: Record) -> str:
    if isinstance(request, records.ChildStarted):
        return f"call {request.workflow}"
    if isinstance(request, records.Question):
        asked = question(reading, request)
        return asked.text or f"wait ({asked.state})"
    if isinstance(request, records.TimerStarted | records.Answer):
        return "wait"
    if isinstance(request, records.Noted):
        return "state"
    action = request.effect if isinstance(request, XmdRecord) else getattr(request, "action", None)
    if action == "workspace_file":
        return f"{request.name.partition(':')[0]} {request.payload.arguments.get('path') or ''}"
    if action == "exec":
        return _command(reading, request)
    return request.name.removeprefix(f"{action}:").removeprefix("$")


def _command(reading: Reading, request: Record) -> str:
    """Return a command as it was run. Where that may not be shown, its name has how its source begins."""
    arguments = request.payload.arguments
    words = arguments.get("command")
    # The text of a command that is given values in variables reads worse than its source.
    if isinstance(words, list) and words and "variables" not in arguments and not _absence(reading, request):
        return str(words[-1]) if words[-2:-1] == ["-c"] else " ".join(map(str, words))
    return f"{request.name.removeprefix('exec:')} …" if request.name.startswith("exec:") else request.name


def _absence(reading: Reading, request: Record) -> str | None:
    """Return the reason why the arguments of a request may not be shown, if there is one."""
    slot = payload_slots.computed(payload_slots.arguments(request), request, reading.run.progress.sealed_at)
    return slot.state if slot.value is None else None


def question(reading: Reading, request: Record) -> Shown:
    """Return what a wait asks, or the events that it is for."""
    if absence := _absence(reading, request):
        return Shown(absence)
    asked = request.payload.arguments.get("request")
    if events := listened_for(asked):
        return text.value("wait for " + " or ".join(str(event.get("event")) for event in events))
    message = asked.get("message") if isinstance(asked, dict) else None
    return text.value(message.strip() if isinstance(message, str) else asked)


def message(reading: Reading, step: StepNode) -> str | None:
    state, node = reading.states.state(step), reading.node(step)
    if node and state == "skipped":
        return text.brief(node.reason or "") or None
    if state in ("held", "unknown"):
        actions = (attempt for attempt in step.attempts if attempt.kind == "action")
        return _DOUBT if any(attempt.state in ("unknown", "open") for attempt in actions) else None
    if state != "failed":
        return None
    diagnostics = reading.fold.graph.nodes[step.path][1].get("diagnostics", ()) if node else ()
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic["severity"] == "error"]:
        return text.brief(str(errors[0].get("message")))
    last = reading.record(step.latest)
    return text.brief(_failure(last)) or None if last else None


def _failure(last: Record) -> str:
    if isinstance(last, records.Resolved):
        return "An operator resolved it as failed."
    if isinstance(last, ActionEnded) and last.cause:
        return f"It was cut off ({last.cause}), and may have taken effect."
    if isinstance(last, XmdRecord):
        result = {"error": last.payload.error} if last.payload.error else last.value
    elif not isinstance(last, ActionEnded) or (slot := payload_slots.result(last)) is None:
        return ""
    elif (result := text.decoded(slot := payload_slots.received(slot, last))) is None:
        return f"Its result is {slot.state}."
    if not isinstance(result, dict):
        return ""
    if code := result.get("exitCode"):
        errors = str(result.get("stderr", "")).rstrip()
        if len(errors) > _TAIL_CHARACTERS:
            errors = re.sub(r"\A\S*", "…", errors[-_TAIL_CHARACTERS:])
        return f"The command exited with {code}.\n{errors}"
    error = result.get("error", result)
    return str(error.get("message", "") if isinstance(error, dict) else error)
