"""Raising errors, printing them, handling them and trying again."""

from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.handler_failures import report_both
from perdure.engine.notes import TryFailed, aside
from perdure.engine.requests import Action, Program, StepError, Timer
from perdure.languages.runbook.elements.control import passes_prop
from perdure.languages.runbook.elements.fetch import asked_delay
from perdure.languages.runbook.expansion import count, duration, expand, guess, prop, text_prop
from perdure.languages.runbook.frames import Frame, Pass
from perdure.languages.runbook.nodes import Element, parts
from perdure.languages.runbook.references import Binding
from perdure.languages.runbook.scopes import finishing

_LONGEST_DELAY = 365 * 86400


def described(error: StepError) -> JsonObject:
    """An error as a document sees it."""
    value = {"type": "error", "name": error.code, "message": error.message}
    extras = {"source": error.position and str(error.position), "cause": error.cause}
    return value | {key: extra for key, extra in extras.items() if extra}


def _fail(element: Element, frame: Frame) -> Program[None]:
    raise StepError("flow.failed", (yield from text_prop(element, "message", frame)), element.position)


def _print_errors(element: Element, frame: Frame) -> Program[None]:
    return expand(element.children, frame if frame.mode == "throw" else replace(frame, mode="print"))


def _raising(frame: Frame) -> Frame:
    """Errors must reach the element that handles them, even under a <PrintErrors>."""
    return replace(frame, mode="output") if frame.mode == "print" else frame


def _try(element: Element, frame: Frame) -> Program[None]:
    nodes, handlers = element.children or [], parts(element.children, "Catch", "Finally")
    body = nodes[: nodes.index(handlers[0])]

    def handled() -> Program[None]:
        try:
            yield from expand(body, _raising(frame))
        except StepError as error:
            if (catch := handlers[0]).name != "Catch":
                raise
            own = {str(catch.attributes["as"]): Binding(described(error))} if "as" in catch.attributes else {}
            try:
                yield from expand(catch.children, replace(frame, bindings=frame.bindings | own))
            except StepError as second:
                # A retry goes on from where the trouble began.
                second.step, second.note = error.step, error.note
                # A <Fail> replaces the error with exactly what its author wants said.
                if second.code != "flow.failed":
                    yield from report_both(error, second, "its <Catch>")
                raise
        else:
            if frame.session.options.rehearsing and (catch := handlers[0]).name == "Catch":
                unknown = {str(catch.attributes.get("as")): Binding(withheld.stand_in("that fails"))}
                inner = replace(frame, bindings=frame.bindings | unknown)
                yield from guess(catch.children, "<Catch> runs if one of those steps fails:", catch, inner)

    if handlers[-1].name == "Finally":
        yield from finishing(handled(), lambda: expand(handlers[-1].children, frame))
    else:
        yield from handled()


def _retry(element: Element, frame: Frame) -> Program[None]:
    attempts = yield from passes_prop(element, "attempts", frame)
    delay = (yield from duration(element, "delay", frame)) or 0
    backoff = float((yield from prop(element, "backoff", frame, 1)))
    whole, at = frame.inside(element), element.position
    doubts: list[Action] = []
    for attempt in range(1, attempts + 1):
        yield from count(frame, at)
        # The mark is outside the idempotency key, so each try of a step has the same key.
        container, kept = Pass(whole, f"@{attempt}"), len(frame.scope.clean_ups)
        try:
            yield from expand(
                element.children,
                replace(_raising(frame), container=container, doubts=(*frame.doubts, doubts)),
            )
            return
        except StepError as error:
            if attempt == attempts or error.code == "approval.declined":
                raise
            if doubts:
                error.message += (
                    f"\nNot retried: step {doubts[0].step.path} may have taken effect, and is not idempotent."
                )
                raise
            pause = min(max(delay, asked_delay(error)), _LONGEST_DELAY)
            yield TryFailed("retry", {"attempt": attempt, "error": error.message}, at)
            then = f"trying again in {pause:g}s" if pause else "trying again"
            yield aside(f"Attempt {attempt} of {attempts} failed, {then}: {error.message}\n", at)
        # The next try starts its own daemons.
        while len(frame.scope.clean_ups) > kept:
            yield from frame.scope.clean_ups.pop()()
        if pause:
            yield Timer(container.step("$delay", at), pause, at)
        delay = min(delay * backoff, _LONGEST_DELAY)


HANDLERS = {"Fail": _fail, "PrintErrors": _print_errors, "Retry": _retry, "Try": _try}
