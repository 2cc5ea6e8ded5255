"""What is said of one step: what it does, and why it failed or what it waits for."""

import re

from perdure.journal import payload_slots
from perdure.journal.records import Event
from perdure.languages import CHILD_START
from perdure.runs.decisions import listened_for
from perdure.web.views.context import Reading
from perdure.web.views.steps import Step
from perdure.web.views.text import Shown, decoded

_TAIL = 1_000
_KINDS = {"state": "state", "timer_start": "wait", "suspension_answer": "wait"}
_DOUBT = "It was cut off, and may or may not have taken effect."


def title(reading: Reading, step: Step) -> str:
    node, event = reading.notes.nodes.get(step.path), step.first
    if event is None:
        return reading.wording.line(node[0].action) if node else ""
    if event.type == "state" and step.last and step.outcome == "waiting":
        event = step.last
    kind = event.description.get("action") or event.type
    if event.type == CHILD_START:
        text = f"call {event.description.get('workflow')}"
    elif kind == "workspace_file":
        text = f"{event.name.partition(':')[0]} {event.description.get('path') or ''}"
    elif event.type == "suspension_request":
        asked = question(reading, event)
        text = asked.text or f"wait ({asked.state})"
    elif kind == "exec":
        text = _command(reading, event)
    else:
        text = _KINDS.get(event.type) or event.name.removeprefix(f"{kind}:").removeprefix("$")
    first, _, rest = text.strip().partition("\n")
    return reading.wording.line(first + " …" * bool(rest))


def _command(reading: Reading, event: Event) -> str:
    """As it was run. Where that is not to be shown, its name has how its source begins."""
    words, facts = event.description.get("command"), event.facts
    sealed_at = reading.run.progress.sealed_at
    is_shown = (
        not facts or payload_slots.computed(payload_slots.arguments(event, facts), event, sealed_at).value
    )
    # The text of a command that is given values in variables reads worse than its source.
    if is_shown and isinstance(words, list) and words and "variables" not in event.description:
        return str(words[-1]) if words[-2:-1] == ["-c"] else " ".join(map(str, words))
    return event.name.removeprefix("exec:") + " …" * event.name.startswith("exec:")


def question(reading: Reading, request: Event) -> Shown:
    """What a wait asks, or the events that it is for."""
    if facts := request.facts:
        slot = payload_slots.computed(
            payload_slots.arguments(request, facts), request, reading.run.progress.sealed_at
        )
        if slot.value is None:
            return Shown(slot.state)
    asked = request.description.get("request")
    if events := listened_for(asked):
        return reading.wording.value("wait for " + " or ".join(str(each.get("event")) for each in events))
    message = asked.get("message") if isinstance(asked, dict) else None
    return reading.wording.value(message.strip() if isinstance(message, str) else asked)


def message(reading: Reading, step: Step) -> str | None:
    node = reading.notes.nodes.get(step.path)
    if node and step.outcome == "skipped":
        return reading.wording.brief(node[0].reason or "") or None
    if step.outcome in ("held", "unknown") and any(span.outcome == "unknown" for span in step.spans):
        return _DOUBT
    if step.outcome != "failed":
        return None
    if node and (faults := [each for each in node[1].get("diagnostics", ()) if each["severity"] == "error"]):
        return reading.wording.brief(str(faults[0].get("message")))
    return reading.wording.brief(_failure(step.last)) or None if step.last else None


def _failure(event: Event) -> str:
    if event.facts is None:
        value = event.record["result"].get("error", event.value)
    elif event.facts.decision:
        return "An operator resolved it as failed."
    elif event.facts.cause:
        return f"It was cut off ({event.facts.cause}), and may have taken effect."
    elif (slot := payload_slots.result(event, event.facts)) is None:
        return ""
    elif (value := decoded(slot := payload_slots.received(slot, event))) is None:
        return f"Its result is {slot.state}."
    if not isinstance(value, dict):
        return ""
    if code := value.get("exitCode"):
        stderr = str(value.get("stderr", "")).rstrip()
        tail = stderr if len(stderr) <= _TAIL else re.sub(r"\A\S*", "…", stderr[-_TAIL:])
        return f"The command exited with {code}.\n{tail}"
    error = value.get("error", value)
    return str(error.get("message", "") if isinstance(error, dict) else error)
