"""<Fail>, <PrintErrors>, <Try> and <Retry>: the elements that raise errors and deal with them."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import step_path, withheld
from perdure.engine.handler_failures import report_both
from perdure.engine.intercept import relayed
from perdure.engine.notes import TryFailed
from perdure.engine.requests import Action, Program, Request, StepError, Timer, Wait
from perdure.engine.retry import Backoff, RetryPolicy, Tries
from perdure.engine.step_path import Role
from perdure.languages.options import Options
from perdure.languages.runbook.elements.control import PASSES, passes_prop
from perdure.languages.runbook.elements.declaration import DURATION, OPTIONAL, REQUIRED, BuiltIn, ElementProp
from perdure.languages.runbook.expansion import count, duration, expand, guess, prop, text_prop
from perdure.languages.runbook.frames import Frame, Pass
from perdure.languages.runbook.nodes import Element, Node, element_names, parts
from perdure.languages.runbook.references import Binding
from perdure.languages.runbook.scopes import with_clean_up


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
    """The frame for a body whose errors must reach their handler, even under <PrintErrors>."""
    return replace(frame, mode="output") if frame.mode == "print" else frame


def _rehearses(body: Program[None], options: Options) -> Program[bool]:
    """Runs the body, and returns whether it was rehearsed, rather than run or taken whole from a journal."""
    if not options.recorded:
        yield from body
        return options.rehearsing
    paths: set[str] = set()

    def noted(request: Request) -> Request:
        if isinstance(request, Action | Wait):
            paths.add(request.step.path)
        return request

    yield from relayed(body, noted)
    return not paths <= options.recorded


def _try(element: Element, frame: Frame) -> Program[None]:
    nodes, handlers = element.children or [], parts(element.children, "Catch", "Finally")
    body = nodes[: nodes.index(handlers[0])]

    def handled() -> Program[None]:
        try:
            was_rehearsed = yield from _rehearses(expand(body, _raising(frame)), frame.session.options)
        except StepError as error:
            if (catch := handlers[0]).name != "Catch":
                raise
            own = {str(catch.attributes["as"]): Binding(described(error))} if "as" in catch.attributes else {}
            try:
                yield from expand(catch.children, replace(frame, bindings=frame.bindings | own))
            except StepError as second:
                # `perdure retry` goes on from the step that failed first.
                second.step, second.note = error.step, error.note
                # A <Fail> replaces the error with exactly what its author wants said.
                if second.code != "flow.failed":
                    yield from report_both(error, second, "its <Catch>")
                raise
        else:
            if was_rehearsed and (catch := handlers[0]).name == "Catch":
                unknown = {str(catch.attributes.get("as")): Binding(withheld.stand_in("that fails"))}
                inner = replace(frame, bindings=frame.bindings | unknown)
                yield from guess(catch.children, "<Catch> runs if one of those steps fails:", catch, inner)

    if handlers[-1].name == "Finally":
        yield from with_clean_up(handled(), lambda: expand(handlers[-1].children, frame))
    else:
        yield from handled()


def _retry(element: Element, frame: Frame) -> Program[None]:
    attempts = yield from passes_prop(element, "attempts", frame)
    delay = (yield from duration(element, "delay", frame)) or 0
    backoff = float((yield from prop(element, "backoff", frame, 1)))
    yield from count(frame, element.position)
    yield from _RetryTries(RetryPolicy(attempts=attempts, delay=delay, backoff=backoff), element, frame).run()


class _RetryTries(Tries[None]):
    """The tries at the children of a <Retry>. It takes its ordinal only once it holds a step."""

    def __init__(self, policy: RetryPolicy, element: Element, frame: Frame) -> None:
        super().__init__(policy, None, element.position)
        self._element = element
        self._frame = frame
        self._whole = self._current = frame.inside(element)
        self._doubts: list[Action] = []
        self._clean_ups_before = len(frame.scope.clean_ups)

    def attempt(self) -> Program[None]:
        # The try number is outside the idempotency key, so each try of a step has the same key.
        self._current = Pass(self._whole, step_path.tried("", self.used, mark_first=True))
        doubts = (*self._frame.doubts, self._doubts)
        frame = replace(_raising(self._frame), container=self._current, doubts=doubts)
        return expand(self._element.children, frame)

    def is_retryable(self, error: StepError) -> bool:
        return error.code != "approval.declined"

    def obstacle(self) -> str | None:
        if not self._doubts:
            return None
        return f"Not retried: step {self._doubts[0].step.path} may have taken effect, and is not idempotent."

    def pause(self, backoff: Backoff) -> Program[None]:
        at, clean_ups = self._element.position, self._frame.scope.clean_ups
        yield TryFailed("retry", {"attempt": self.used, "error": backoff.error.message}, at)
        yield self.announcement(backoff)
        # The next try starts its own daemons.
        while len(clean_ups) > self._clean_ups_before:
            yield from clean_ups.pop()()
        if backoff.seconds:
            yield Timer(self._current.step(Role.DELAY.value, at), backoff.seconds, at)
        yield from count(self._frame, at)


def _try_faults(element: Element, children: list[Node]) -> Iterator[str]:
    handlers = element_names(parts(children, "Catch", "Finally"))
    is_in_order = handlers in (["Catch"], ["Finally"], ["Catch", "Finally"])
    if not is_in_order or element_names(children)[-len(handlers) :] != handlers:
        yield "it must end with a <Catch>, a <Finally>, or both in that order"


def _backoff_fault(value: Json) -> str | None:
    is_number = type(value) in (int, float) or (
        isinstance(value, str) and re.fullmatch(r"\d{1,9}(\.\d+)?", value)
    )
    return None if is_number and float(value) >= 1 else "must be a number of at least 1, such as {2}"


ELEMENTS = {
    "Fail": BuiltIn(props={"message": REQUIRED}, run=_fail, children="none"),
    "PrintErrors": BuiltIn(run=_print_errors, text="printed", scope="shared"),
    "Try": BuiltIn(run=_try, children="required", shape_faults=_try_faults, text="printed", scope="shared"),
    "Catch": BuiltIn(props={"as": OPTIONAL}, parent="Try", text="printed", scope="own", inner_binding="as"),
    "Finally": BuiltIn(parent="Try", text="printed", scope="shared"),
    "Retry": BuiltIn(
        props={
            "attempts": PASSES,
            "delay": DURATION,
            "backoff": ElementProp(rule=_backoff_fault),
            "id": OPTIONAL,
        },
        run=_retry,
        children="required",
        text="printed",
        scope="shared",
        always_runs_children=True,
        repeats=True,
    ),
}
