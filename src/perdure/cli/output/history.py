"""A journal, for people."""

import re

from perdure.definition.canonical_json import plain
from perdure.errors import shortened
from perdure.journal.codec import FACTS
from perdure.journal.payload_classes import REDUCED, removed_from
from perdure.journal.records import Event


def summary(event: Event) -> str:
    return "  ".join(filter(None, [operation(event), source(event), result(event)]))


def time_of(event: Event) -> str:
    if event.facts:
        return event.facts.at
    facts = event.value.get(FACTS) if event.is_root_close and isinstance(event.value, dict) else None
    return str(facts.get("at", "")) if isinstance(facts, dict) else ""


def step(event: Event) -> str:
    facts = event.facts
    if facts is None or facts.step is None:
        return ""
    # A helper, such as pay.$retry, goes by the step that it serves.
    path = re.sub(r"(?:\A|\.)\$([a-z]+(?:\[\d+\])?)\Z", r" (\1)", facts.step).strip()
    return path + (f" (attempt {facts.attempt})" if facts.attempt > 1 else "")


def operation(event: Event) -> str:
    if event.type == "aside":
        return _short(f"message {event.value or ''}")
    name = event.name.removeprefix(f"{event.type}:").strip()
    if event.type == "suspension_request" and isinstance(request := event.description.get("request"), dict):
        name = str(request.get("message", name))
    return _short(event.type if name == event.type else f"{event.type} {name}")


def source(event: Event) -> str:
    return str(event.position or "")


def result(event: Event) -> str:
    facts, value = event.facts, event.value
    members = value if isinstance(value, dict) else {}
    if event.status != "ok":
        text = _short(event.record["result"].get("error", {}).get("message", event.status))
    elif "outcome" in event.description:
        text = " ".join(filter(None, [event.description["outcome"], event.description.get("code")]))
    elif isinstance(members.get("error"), dict):
        text = _short(f"failed: {members['error'].get('code')}")
    elif event.type == "suspension_answer":
        text = "answered" if "events" in removed_from(event) else _short(plain(value))
    elif event.type == REDUCED:
        text = f"{', '.join([*members.get('classes', ()), *members.get('payloads', ())])} removed"
    elif facts and facts.decision == "again" and (facts.step or "").endswith(".$recover"):
        text = "recover"
    elif facts and (facts.decision or facts.cause or facts.opens):
        opened = {"action": "started", "hold": "held"}.get(facts.opens or "", "waiting")
        text = facts.decision or (f"cut off by {facts.cause}" if facts.cause else opened)
    elif "exitCode" in members:
        text = f"exit {members['exitCode']}"
    else:
        text = str(members.get("kind" if event.type == "workspace_file" else "status", "ok"))
    removed = removed_from(event)
    if facts and (withheld := [name for name in facts.payloads if name not in ("digest", *removed)]):
        text += f" ({', '.join(withheld)} withheld)"
    if removed:
        text += f" ({', '.join(removed)} removed)"
    if facts and (files := [change.path[1:] for change in facts.changes if change.withheld]):
        text += f" (not retained: {_short(', '.join(files))})"
    if facts and facts.remote:
        text += f" on {facts.remote.worker}" if facts.remote.worker else f" in the queue {facts.remote.queue}"
    if facts and facts.by:
        text += f" by {facts.by.actor}" + (f": {facts.by.reason}" if facts.by.reason else "")
    return text


def _short(text: str) -> str:
    text = " ".join(text[:200].split())
    return shortened(text, 60)
