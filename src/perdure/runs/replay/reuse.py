"""Lists a continuation's decisions as it runs: what it reuses, what it invalidates, and where it goes
live."""

from collections import deque
from collections.abc import Callable, Sequence

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Done, Hold, Step, StepId, Timer
from perdure.engine.scheduler import key_of
from perdure.engine.unknown_outcome import RESOLVED_AS_FAILED
from perdure.journal.attempts import dispatch
from perdure.journal.boundaries import Boundaries, Boundary
from perdure.journal.records import Closing, Record
from perdure.runs.replay.evaluation_trace import EvaluationTrace
from perdure.secrets.masking import Secrets


class ReuseTrace(EvaluationTrace):
    """Like the executor, it counts nothing as live before all that is kept has been replayed."""

    def __init__(
        self,
        whole: Boundaries,
        kept: Sequence[Record],
        secrets: Secrets,
        actor_of: Callable[[StepId], str | None],
    ) -> None:
        """`kept` are the events of the history `whole` that the continuation begins with."""
        super().__init__(Boundaries(kept), secrets)
        kept_ids, standing = {event.id for event in kept}, list(filter(_is_standing, whole.all))
        self.reused = [boundary for boundary in standing if boundary.events[0].id in kept_ids]
        self.discarded = [boundary for boundary in standing if boundary.events[0].id not in kept_ids]
        self._undecided = deque(
            sorted([*self.reused, *self.discarded[:1]], key=lambda boundary: boundary.events[0].sequence)
        )
        self._actor_of = actor_of
        self._asked: set[str] = set()
        self._first_live: str | None = None
        self._is_live = False

    def finish(self) -> None:
        """Makes the remaining decisions, which are all of them for a plan that is not carried out."""
        self._asked.update(boundary.name for boundary in self.reused)
        self._decide(has_moved_on=True)

    def asked(self, request: Step, boundary: Boundary) -> None:
        if key_of(request) in self.boundaries.records:
            self._asked.add(boundary.name)
            self._decide(has_moved_on=False)
        elif isinstance(request, Timer):  # It has no effect until it expires.
            self._decide(has_moved_on=True)
        else:
            self._go_live(boundary)

    def answered(self, request: Step, boundary: Boundary, outcome: Done) -> None:
        if any(isinstance(record, Closing) for record in self.boundaries.records.get(key_of(request), ())):
            return
        self._go_live(boundary)
        if isinstance(request, Hold):
            decision = {"kind": "resolve", "boundary": boundary.name, "actor": self._actor_of(request.step)}
            self.decisions.append(decision | self._resolution(outcome.value))

    def _resolution(self, decided: JsonObject) -> JsonObject:
        result = decided["result"] or {}
        if decided["decision"] == "fail":
            return {"outcome": "failure", "code": result.get("error", {}).get("code", RESOLVED_AS_FAILED)}
        if decided["decision"] == "again":
            return {"outcome": "again"}
        text = self.shown(value) if isinstance(value := result.get("value"), str) else None
        return {"outcome": "success"} | ({} if text is None else {"result": text})

    def _go_live(self, boundary: Boundary) -> None:
        self._first_live = self._first_live or boundary.name
        self._decide(has_moved_on=True)

    def _decide(self, *, has_moved_on: bool) -> None:
        """Makes decisions in the history's order. An invalidation waits until its replacement is
        evaluated."""
        while self._undecided:
            first = self._undecided[0]
            if self.discarded and first is self.discarded[0]:
                if not (has_moved_on or self._first_live or len(self._undecided) > 1):
                    return
                discarded = [boundary.name for boundary in self.discarded]
                self.decisions.append({"kind": "invalidate", "boundary": first.name, "discarded": discarded})
            elif first.name in self._asked:
                self.decisions.append({"kind": "reuse", "boundary": first.name})
            else:
                return
            self._undecided.popleft()
        if self._first_live and not self._is_live:
            self._is_live = True
            self.decisions.append({"kind": "live", "boundary": self._first_live, "complete": True})


def _is_standing(boundary: Boundary) -> bool:
    """Leaves out timeouts, steps that a recovery took back, and actions that never began."""
    was_given_up = boundary.kind == "action" and dispatch(boundary)[0] == "not-dispatched"
    return not (boundary.kind == "timeout" or boundary.superseded or was_given_up)
