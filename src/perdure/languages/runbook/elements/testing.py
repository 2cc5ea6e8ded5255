"""<Test> and <Testing>."""

from collections.abc import Iterator

from msgspec.structs import replace

from perdure.engine.notes import TestEnded, TestStarted
from perdure.engine.requests import Program, StepError
from perdure.engine.step_path import Role
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.runbook.elements.declaration import DURATION, OPTIONAL, BuiltIn, ElementSite
from perdure.languages.runbook.expansion import LoopBreak, duration, expand, invalid, text_prop, write
from perdure.languages.runbook.frames import Frame, TestCounts
from perdure.languages.runbook.nodes import Element
from perdure.languages.runbook.references import private
from perdure.languages.runbook.scopes import scoped, with_timeout

_SECONDS = 20


def judge(tally: TestCounts, position: Position | None) -> None:
    if tally.failed:
        raise StepError(
            "test.failed", f"{tally.failed} of {tally.passed + tally.failed} tests failed", position
        )
    if not tally.passed:
        raise StepError("test.none", "No tests were found", position)


def _testing(element: Element, frame: Frame) -> Program[None]:
    tally = TestCounts()
    yield from expand(element.children, replace(frame, tallies=(*frame.tallies, tally)))
    judge(tally, element.position)


def _test(element: Element, frame: Frame) -> Program[None]:
    if not frame.tallies:
        return
    if frame.in_test:
        raise invalid(element, "tests cannot nest")
    at, own = element.position, frame.inside(element)
    inner = replace(frame, bindings=private(frame.visible()), container=own, observed=True, in_test=True)
    name, failure, broke = f"the test at line {at.line}", None, False
    # A test in an <Execution>'s document is marked, so that it is not counted among this document's own.
    is_nested = frame.bundle is not None
    yield TestStarted("test", None, at, nested=is_nested)
    try:
        name = yield from text_prop(element, "name", frame, name)
        seconds = (yield from duration(element, "timeout", frame)) or _SECONDS

        def body(timed: Frame) -> Program[object]:
            return scoped(timed, lambda innermost: expand(element.children, innermost))

        yield from with_timeout(seconds, own.step(Role.TIMEOUT.value, at), "The test", at, inner, body)
    except StepError as error:
        failure = f"{error.position or at}: {error.message}"
    except LoopBreak:
        broke = True
    for tally in frame.tallies:
        tally.failed += failure is not None
        tally.passed += failure is None
    yield TestEnded(name, {"failure": failure}, at, nested=is_nested)
    detail = "".join(f"> {line}\n" for line in (failure or "").splitlines())
    yield from write(frame, f"\n> **{'FAIL' if failure else 'PASS'}** {name}\n{detail}")
    if broke:
        raise LoopBreak


def _test_mistakes(site: ElementSite) -> Iterator[WorkflowCandidateError]:
    if "Test" in site.parents:
        yield site.invalid("tests cannot nest")


ELEMENTS = {
    "Test": BuiltIn(
        props={"name": OPTIONAL, "timeout": DURATION},
        run=_test,
        mistakes=_test_mistakes,
        text="printed",
        scope="own",
    ),
    "Testing": BuiltIn(run=_testing, text="printed"),
}
