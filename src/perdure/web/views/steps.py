"""Every step of a run of any form, with how it stands and when it was at work."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, TypeAlias

from msgspec import Struct

from perdure.engine.requests import StepId
from perdure.errors import Diagnostic, Position
from perdure.evidence.step_entries import OF_XMD
from perdure.journal.codec import Facts
from perdure.journal.graph_nodes import GraphNotes
from perdure.journal.records import Event
from perdure.journal.timestamps import seconds_of
from perdure.languages import CHILD_END, CHILD_START
from perdure.languages.graph import NODES_NOTE
from perdure.languages.graph.publication import PUBLISH
from perdure.languages.workfile import STEP_NOTE
from perdure.runs.inspect import Inspection
from perdure.store.models import ENDED

Outcome: TypeAlias = Literal[
    "succeeded", "reused", "failed", "running", "waiting", "held", "unknown", "stopped",
    "cancelled", "skipped", "suppressed", "superseded", "pending",
]  # fmt: skip
"""`unknown` was cut off and may have taken effect. `stopped` goes on with the next resume."""
SpanKind: TypeAlias = Literal["action", "wait", "timer", "hold", "group"]

CURRENT: tuple[Outcome, ...] = "held", "running", "waiting", "unknown", "stopped"
"""Those of a step that has not ended, the most pressing first."""

_OUTCOMES: dict[str, Outcome] = {
    "complete": "succeeded",
    "succeeded": "succeeded",
    "reused": "reused",
    "failed": "failed",
    "held": "held",
    "cancelled": "cancelled",
    "skipped": "skipped",
    "suppressed": "suppressed",
    "superseded": "superseded",
}
_OPEN: dict[str, Outcome] = {"wait": "waiting", "timer": "waiting", "hold": "held"}


class Span(Struct):
    kind: SpanKind
    start: float
    end: float
    outcome: Outcome
    is_open: bool = False


class Step(Struct):
    path: str
    outcome: Outcome = "pending"
    code: str | None = None
    spans: list[Span] = []
    first: Event | None = None
    """The record that says what it asked for."""
    last: Event | None = None
    """That of its last attempt's end, or of what it is waiting for."""
    position: Position | None = None
    is_inherited: bool = False
    inside: list["Step"] = []
    depth: int = 0


class Steps:
    def __init__(
        self, inspection: Inspection, notes: GraphNotes, inherited: Collection[str], until: float
    ) -> None:
        self._run, self._records, self._notes = inspection.run, inspection.steps, notes
        self._workflow = inspection.summary.workflow
        self._inherited, self._until = inherited, until
        self._is_over = self._run.record.status in ENDED
        self._held = {hold.path for hold in self._run.holds}
        self._steps: dict[str, Step] = {}
        self._open: dict[tuple[str, StepId], Span] = {}
        self._noted: dict[str, float] = {}
        """When a step was last noted, which is all the time that a pure one has."""
        self._states: list[Step] = []
        for event in inspection.events:
            if event.facts:
                self._add(event, event.facts)
            else:
                self._add_xmds(event)

    def in_order(self) -> list[Step]:
        top: list[Step] = []
        placed: set[str] = set()
        for step in self._steps.values():
            chain = [step, *(self._steps[path] for path in above(step.path) if path in self._steps)]
            for inner, outer in zip(chain, [*chain[1:], None], strict=True):
                if inner.path not in placed:
                    placed.add(inner.path)
                    (outer.inside if outer else top).append(inner)
        ordered = list(_walk(top, 0))
        for step in reversed(ordered):
            self._settle(step)
        # A state that was left has done its part, though its wait was given up.
        for state in self._states:
            if state is not self._states[-1]:
                state.outcome = "succeeded"
            elif self._run.record.status in ("failed", "cancelled"):
                state.outcome = _OUTCOMES[self._run.record.status]
        return ordered

    def _step(self, path: str, event: Event) -> Step:
        step = self._steps.setdefault(path, Step(path))
        step.position = event.position or step.position
        # A fork makes its last notes again, so they do not tell where the work was done.
        if step.last is None or (event.facts and event.facts.step):
            step.is_inherited = event.id in self._inherited
        return step

    def _add(self, event: Event, facts: Facts) -> None:
        at = seconds_of(facts.at)
        # The note of a child's state does not say whose it is.
        is_state = event.type == "state" and _is_in(event, self._workflow)
        if event.type in (STEP_NOTE, CHILD_START, CHILD_END) or is_state:
            step = self._step(event.name, event)
            self._noted[step.path] = at
            if event.type in (CHILD_START, "state"):
                step.first = event
                step.spans.append(Span("group", at, at, "succeeded"))
            self._states += [step] * (event.type == "state")
        elif event.type == NODES_NOTE:
            for report in event.description["reports"]:
                if report["step"] in self._notes.nodes:
                    self._noted[self._step(report["step"], event).path] = at
        elif facts.step and not facts.background and (kind := facts.opens or facts.closes):
            path, owner = facts.step_id.untried, facts.step_id.owner
            # Of the steps that perdure adds, only publishing changes the world. The others serve a step.
            is_own = "$" not in path or path.endswith(PUBLISH)
            if is_own or ((kind != "action" or "$turn" in path) and "$" not in owner):
                self._attempted(self._step(path if is_own else owner, event), kind, event, facts, is_own)

    def _attempted(self, step: Step, kind: SpanKind, event: Event, facts: Facts, is_own: bool) -> None:
        at, key = seconds_of(facts.at), (kind, facts.step_id)
        if is_own:
            step.first, step.last = step.first or event, event
        if facts.opens:
            outcome = _OPEN.get(kind) or ("running" if self._run.executing else "unknown")
            outcome = "cancelled" if self._is_over and kind != "action" else outcome
            self._open[key] = Span(kind, at, max(self._until, at), outcome, True)
            step.spans.append(self._open[key])
            return
        if (span := self._open.pop(key, None)) is None:
            # A read has no intent, so only its end is known.
            step.spans.append(span := Span(kind, at, at, "succeeded"))
        span.end, span.is_open = max(at, span.start), False
        span.outcome = _OPEN.get(kind) or _closed(event, facts)

    def _add_xmds(self, event: Event) -> None:
        """Its records have no times and no paths. They are numbered as a manifest numbers them."""
        is_open = event.type == "suspension_request" and event.name in self._run.progress.waits
        if is_open or event.type in OF_XMD:
            step = self._step(str(len(self._steps) + 1), event)
            step.first = step.last = event
            told = event.value if isinstance(event.value, dict) and event.type != "suspension_answer" else {}
            has_failed = event.status == "err" or told.get("exitCode") or told.get("kind") == "refused"
            if is_open:
                step.outcome = "cancelled" if self._is_over else "waiting"
            else:
                step.outcome = "failed" if has_failed else "succeeded"

    def _settle(self, step: Step) -> None:
        """Those inside it are settled already."""
        record, node = self._records.get(step.path), self._notes.nodes.get(step.path)
        step.code = record.code if record else None
        inner = most_pressing(each.outcome for each in step.inside)
        still = most_pressing(span.outcome for span in step.spans if span.is_open)
        if step.path in self._held:
            step.outcome = "held"
        elif (failure := self._run.failure) and self._was_declined(step, failure):
            step.outcome, step.code = "failed", failure.code
        elif node:
            step.outcome = _OUTCOMES[node[0].state]
        elif record and record.outcome in _OUTCOMES and (self._is_over or not (still or inner)):
            step.outcome = _OUTCOMES[record.outcome]
        elif pressing := most_pressing(filter(None, (still, inner))):
            step.outcome = pressing
        elif record:
            step.outcome = "running" if self._run.executing else "stopped"
        elif step.spans:
            step.outcome = _OUTCOMES.get(step.spans[-1].outcome, "succeeded")
        if step.outcome == "cancelled" and step.spans and step.spans[-1].outcome == "unknown":
            step.outcome = "unknown"
        self._enclose(step)

    def _was_declined(self, step: Step, failure: Diagnostic) -> bool:
        is_answered = (
            step.last and step.last.type == "suspension_answer" and step.position == failure.location
        )
        return bool(is_answered and step.last and step.last.value == {"approved": False})

    def _enclose(self, step: Step) -> None:
        """A step without work of its own lasts from the first of what is inside it until it is noted."""
        if any(span.kind != "group" for span in step.spans):
            step.spans = [span for span in step.spans if span.kind != "group"]
            return
        spans = [*step.spans, *(span for each in step.inside for span in each.spans)]
        times = [time for span in spans for time in (span.start, span.end)]
        has_ended = step.outcome not in CURRENT
        step.is_inherited |= (
            has_ended and bool(step.inside) and all(each.is_inherited for each in step.inside)
        )
        if step.path in self._noted and step.outcome != "skipped" and not (step.is_inherited and step.inside):
            times.append(self._noted[step.path])
        is_open = not (has_ended or self._is_over)
        if times:
            end = max([*times, self._until] if is_open else times)
            step.spans = [Span("group", min(times), end, step.outcome, is_open)]


def most_pressing(outcomes: Iterable[Outcome]) -> Outcome | None:
    """Of those that have not ended."""
    present = set(outcomes)
    return next((each for each in CURRENT if each in present), None)


def above(path: str) -> Iterator[str]:
    """The paths of whatever may enclose a step, innermost first."""
    return (path[: found.start()] for found in reversed(list(re.finditer(r"[.\[]", path))))


def _is_in(event: Event, file: str) -> bool:
    return event.position is not None and event.position.path == file


def _closed(event: Event, facts: Facts) -> Outcome:
    if event.status == "cancelled":
        return "cancelled"
    return "unknown" if facts.cause else "failed" if facts.code else "succeeded"


def _walk(steps: list[Step], depth: int) -> Iterator[Step]:
    for step in steps:
        step.depth = depth
        yield step
        yield from _walk(step.inside, depth + 1)
