"""Watches a program from between it and the engine, and lists what it evaluates."""

from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine.intercept import relayed
from perdure.engine.notes import Evaluation, Note
from perdure.engine.requests import Action, Done, Hold, Program, Request, Step, Timer, Wait
from perdure.engine.scheduler import key_of
from perdure.engine.withheld import masked
from perdure.journal.attempts import request_text
from perdure.journal.boundaries import Boundaries, Boundary, delivered
from perdure.secrets.masking import Secrets


class EvaluationTrace:
    """A subclass follows the program through four hooks. Raising from one ends the program there."""

    def __init__(self, boundaries: Boundaries, secrets: Secrets) -> None:
        self.evaluations: list[JsonObject] = []
        self.decisions: list[JsonObject] = []
        self.boundaries = boundaries
        self.secrets = secrets
        self._listed: set[str] = set()
        self._has_met_secret = False

    def watch(self, program: Program[JsonObject]) -> Program[JsonObject]:
        return relayed(program, self._outward, self._inward)

    def evaluated(self, name: str, text: str | None) -> None:
        """An expression has been evaluated, at the pure boundary of that name."""

    def asked(self, request: Step, boundary: Boundary) -> None:
        pass

    def answered(self, request: Step, boundary: Boundary, outcome: Done) -> None:
        pass

    def noted(self, note: Note) -> None:
        pass

    def shown(self, text: str | None) -> str | None:
        """Nothing is shown after a secret, since no mask would find one that an expression has worked on."""
        return None if text is None or self._has_met_secret else self.secrets.mask(text)

    def enter(self, name: str, text: str | None) -> None:
        value = {} if (shown := self.shown(text)) is None else {"value": shown}
        self.evaluations.append({"boundary": name} | value | {"after": len(self.decisions)})

    def enter_request(self, request: Step, boundary: Boundary) -> None:
        """Lists a request only once, though an agent has many turns."""
        if boundary.name not in self._listed:
            self._listed.add(boundary.name)
            self.enter(boundary.name, text_of(request, boundary))

    def boundaries_of(self, request: Step) -> list[Boundary]:
        if isinstance(request, Timer) and not request.seconds and request.until is None:
            return []
        listened = request.request.get("events", ()) if isinstance(request, Wait) else ()
        own = [each for each in self.boundaries.of(key_of(request), listened) if each.kind != "timeout"]
        records = self.boundaries.records.get(key_of(request))
        # The tries of a call, and the turns of an agent, share a boundary. Each has its own request.
        if (
            records
            and own
            and own[0].kind in ("child", "agent")
            and not (own[0].events and own[0].begun is records[0])
        ):
            return [replace(own[0], events=records[:1], ending=None)]
        return own

    def _outward(self, request: Request) -> Request | None:
        if isinstance(request, Evaluation):
            self.enter(request.name, request.value)
            self.evaluated(request.name, request.value)
            return None
        if isinstance(request, Note):
            self.noted(request)
        elif isinstance(request, Action | Timer | Wait):
            for each in self.boundaries_of(request):
                if each.kind != "subscription" and each.purpose in (None, "wait"):
                    self.enter_request(request, each)
                self.asked(request, each)
        return request

    def _inward(self, request: Request, reply: Any) -> None:
        if not isinstance(reply, Done) or not isinstance(request, Action | Timer | Wait | Hold):
            return
        if isinstance(request, Action | Hold) and not self._has_met_secret:
            # A stand-in is no secret: nothing can be worked out from it.
            text = masked(plain(reply.value))
            self._has_met_secret = getattr(request, "secret", False) or self.secrets.mask(text) != text
        own = self.boundaries_of(request)
        if own and own[0].kind == "subscription":
            own = [self.boundaries.taken(key_of(request), delivered(reply.value).get("name"))]
        for each in own:
            self.answered(request, each, reply)


def text_of(request: Step, boundary: Boundary) -> str:
    """Returns a request as a value."""
    if isinstance(request, Timer):
        return timer_text(round(request.seconds * 1000), request.until)
    asked = members_of(request)
    return request_text(boundary.kind, asked) or workfile_json.encode(asked)


def timer_text(delay_ms: int, until: float | None) -> str:
    return workfile_json.encode(
        {"delay_ms": delay_ms} if until is None else {"until": datetime.fromtimestamp(until, UTC)}
    )


def members_of(request: Step) -> JsonObject:
    if isinstance(request, Action):
        return request.arguments
    if isinstance(request, Wait):
        return request.request if request.background else {"request": request.request}
    return {}
