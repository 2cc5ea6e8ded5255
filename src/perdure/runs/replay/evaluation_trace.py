"""Stands between a program and the engine, and lists what the program evaluates."""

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
    """A subclass follows the program through `evaluated`, `asked`, `answered` and `noted`.

    Raising from one of those ends the program there.
    """

    def __init__(self, boundaries: Boundaries, secrets: Secrets) -> None:
        self.evaluations: list[JsonObject] = []
        self.decisions: list[JsonObject] = []
        self.boundaries = boundaries
        self.secrets = secrets
        self._listed: set[str] = set()
        self._has_met_secret = False

    def watch(self, program: Program[JsonObject]) -> Program[JsonObject]:
        return relayed(program, self._on_request, self._on_reply)

    def evaluated(self, name: str, text: str | None) -> None:
        """An expression has been evaluated, at the pure boundary of that name."""

    def asked(self, request: Step, boundary: Boundary) -> None:
        """The program has asked for a step."""

    def answered(self, request: Step, boundary: Boundary, outcome: Done) -> None:
        """The program is about to get a step's result."""

    def noted(self, note: Note) -> None:
        """The program has made a note."""

    def shown(self, text: str | None) -> str | None:
        """Returns the text as it may be reported.

        Nothing is shown after a secret, since no mask would find one that an expression has worked on.
        """
        return None if text is None or self._has_met_secret else self.secrets.mask(text)

    def enter(self, name: str, text: str | None) -> None:
        """Adds an evaluation to the list."""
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
        boundaries = [
            boundary
            for boundary in self.boundaries.of(key_of(request), listened)
            if boundary.kind != "timeout"
        ]
        records = self.boundaries.records.get(key_of(request))
        # The tries of a call, and the turns of an agent, share a boundary. Each has its own request.
        is_shared = bool(boundaries) and boundaries[0].kind in ("child", "agent")
        if records and is_shared and not (boundaries[0].events and boundaries[0].begun is records[0]):
            return [replace(boundaries[0], events=records[:1], ending=None)]
        return boundaries

    def _on_request(self, request: Request) -> Request | None:
        if isinstance(request, Evaluation):
            self.enter(request.name, request.value)
            self.evaluated(request.name, request.value)
            return None
        if isinstance(request, Note):
            self.noted(request)
        elif isinstance(request, Action | Timer | Wait):
            for boundary in self.boundaries_of(request):
                if boundary.kind != "subscription" and boundary.purpose in (None, "wait"):
                    self.enter_request(request, boundary)
                self.asked(request, boundary)
        return request

    def _on_reply(self, request: Request, reply: Any) -> None:
        if not isinstance(reply, Done) or not isinstance(request, Action | Timer | Wait | Hold):
            return
        if isinstance(request, Action | Hold) and not self._has_met_secret:
            # A stand-in is no secret: nothing can be worked out from it.
            text = masked(plain(reply.value))
            self._has_met_secret = getattr(request, "secret", False) or self.secrets.mask(text) != text
        boundaries = self.boundaries_of(request)
        if boundaries and boundaries[0].kind == "subscription":
            boundaries = [self.boundaries.taken(key_of(request), delivered(reply.value).get("name"))]
        for boundary in boundaries:
            self.answered(request, boundary, reply)


def text_of(request: Step, boundary: Boundary) -> str:
    """Returns a request as JSON text."""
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
