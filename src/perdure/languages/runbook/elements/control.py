"""Bindings, branches, loops, concurrency and time."""

from msgspec.structs import replace

from perdure import limits
from perdure.engine import withheld
from perdure.engine.concurrency import gather
from perdure.engine.notes import Guess, LoopEnded, LoopPass
from perdure.engine.requests import Program, StepError, Timer
from perdure.languages.runbook import expansion
from perdure.languages.runbook.expansion import (
    Break,
    apply,
    bound,
    count,
    evaluate,
    expand,
    invalid,
    prop,
    write,
)
from perdure.languages.runbook.frames import Buffer, Frame, Pass
from perdure.languages.runbook.nodes import Element, Node, parts
from perdure.languages.runbook.references import Binding, private
from perdure.languages.runbook.scopes import minding_cuts, scoped


def _let(element: Element, frame: Frame) -> Program[None]:
    if "value" in element.attributes:
        value = yield from expansion.carried(element, "value", frame, "keep")
        frame.bind(element.attributes["as"], value, element.position)
        return

    def finish(text: str) -> str:
        if not isinstance(selector := element.attributes.get("select"), str):
            return text.rstrip()
        from perdure.languages.runbook.css_select import select

        withheld.require(text)
        try:
            return select(selector, text.rstrip())
        except ValueError as error:
            raise invalid(element, f"select is not a usable selector: {error}") from None

    yield from bound(
        element, replace(frame, capturing=True), lambda inner: expand(element.children, inner), finish
    )


def _if(element: Element, frame: Frame) -> Program[None]:
    then, otherwise = element.children or [], parts(element.children, "Else")
    branches = [then[: then.index(otherwise[0])], otherwise[0].children] if otherwise else [then, None]
    try:
        holds = (yield from evaluate(element, "condition", frame, "truth")).value
    except withheld.Needed as needed:
        yield from _guess(element, frame, needed, branches)
    else:
        yield from expand(branches[not holds], frame)


def _switch(element: Element, frame: Frame) -> Program[None]:
    cases = parts(element.children, "Case")
    try:
        value = yield from evaluate(element, "value", frame, "keep")
        for case in cases:
            if "default" in case.attributes:
                break
            other = yield from evaluate(case, "value", frame, "keep")
            if (yield from apply("value === other", case, frame, value=value, other=other)):
                break
        else:
            return
    except withheld.Needed as needed:
        yield from _guess(element, frame, needed, [case.children for case in cases])
    else:
        yield from expand(case.children, frame)


def _guess(
    element: Element, frame: Frame, needed: withheld.Needed, branches: list[list[Node] | None]
) -> Program[None]:
    """A rehearsal cannot know which branch a run would take, and shows them all."""
    if not frame.session.options.rehearsing:
        raise needed
    for number, branch in enumerate(branches, 1):
        if branch:
            label = f"branch {number} of <{element.name}> may run, depending on step {needed.path}:"
            yield from expansion.guess(branch, label, element, frame)


def _each(element: Element, frame: Frame) -> Program[None]:
    try:
        items = yield from prop(element, "in", frame)
    except withheld.Needed as needed:
        if not frame.session.options.rehearsing:
            raise
        yield Guess("", f"once for each item that step {needed.path} gives:", element.position)
        items, frame = [withheld.stand_in(needed.path)], replace(frame, guessing=True)
    check_passes(len(items), element)
    loop = frame.inside(element)

    def passes(inner: Frame) -> Program[None]:
        for index, item in enumerate(items):
            yield from count(frame, element.position)
            bindings = inner.visible() | {str(element.attributes["let"]): Binding(item)}
            yield from expand(
                element.children, replace(inner, bindings=bindings, container=Pass(loop, f"[{index}]"))
            )

    yield from bound(element, frame, passes)


def _loop(element: Element, frame: Frame) -> Program[None]:
    most = yield from passes_prop(element, "max", frame)
    loop, name, at = frame.inside(element), f"loop:{frame.session.count('loops') - 1}", element.position
    label = element.attributes.get("name")
    failure, outcome, passes = None, "exhausted", 0
    try:
        for index in range(most):
            yield from count(frame, at)
            check_passes(frame.session.count("loop passes"), element)
            passes, guessed = passes + 1, frame.session.count("guessed breaks", 0)
            yield LoopPass(f"{name}:iteration:{index}", {"iteration": index}, at, loop=label)
            yield from expand(element.children, replace(frame, container=Pass(loop, f"[{index}]")))
            if frame.session.count("guessed breaks", 0) > guessed:
                break  # Every further pass of a rehearsal would look the same.
    except Break:
        outcome = "break"
    except StepError as error:
        failure, outcome = error, "error"
    yield LoopEnded(name, {"iterations": passes, "outcome": outcome}, at, loop=label)
    if failure:
        raise failure


def _break(element: Element, frame: Frame) -> Program[None]:
    raise Break


def _all(element: Element, frame: Frame) -> Program[None]:
    whole, spawns = frame.inside(element), parts(element.children, "Spawn")
    buffers = [Buffer(spawn.position) for spawn in spawns]

    def branch(index: int, inner: Frame) -> Program[object]:
        own = replace(
            inner,
            bindings=private(inner.bindings),
            buffer=buffers[index],
            container=Pass(whole, f"[{index}]"),
        )
        return scoped(own, lambda innermost: expand(spawns[index].children, innermost))

    yield from minding_cuts(frame, lambda inner: gather(branch(index, inner) for index in range(len(spawns))))
    for buffer in buffers:
        if frame.buffer:
            frame.buffer.errors += buffer.errors
        yield from write(frame, buffer.text())


def _sleep(element: Element, frame: Frame) -> Program[None]:
    if (seconds := (yield from expansion.duration(element, "for", frame))) is None:
        raise invalid(element, "it needs the prop for")
    yield Timer(frame.step(element), seconds, element.position)


def passes_prop(element: Element, key: str, frame: Frame) -> Program[int]:
    check_passes(value := (yield from prop(element, key, frame)), element)
    return int(value)


def check_passes(passes: float, element: Element) -> None:
    if passes > limits.LOOP_PASSES:
        message = f"<{element.name}> may make at most {limits.LOOP_PASSES:,} passes"
        raise StepError("limit.loop", message, element.position)


HANDLERS = {
    "All": _all,
    "Break": _break,
    "Each": _each,
    "If": _if,
    "Let": _let,
    "Loop": _loop,
    "Sleep": _sleep,
    "Switch": _switch,
}
