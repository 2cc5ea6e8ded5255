"""The elements for bindings, branches, loops, concurrency and time."""

from collections.abc import Iterator

from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.engine.concurrency import gather
from perdure.engine.notes import LoopEnded, LoopPass
from perdure.engine.requests import Program, StepError, Timer
from perdure.languages.runbook import expansion
from perdure.languages.runbook.elements.declaration import (
    OPTIONAL,
    REQUIRED,
    BuiltIn,
    ElementProp,
    ElementSite,
)
from perdure.languages.runbook.expansion import (
    LoopBreak,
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
from perdure.languages.runbook.nodes import Element, Node, element_names, parts
from perdure.languages.runbook.references import private
from perdure.languages.runbook.scopes import reporting_cut_writes, scoped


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
    except LoopBreak:
        outcome = "break"
    except StepError as error:
        failure, outcome = error, "error"
    yield LoopEnded(name, {"iterations": passes, "outcome": outcome}, at, loop=label)
    if failure:
        raise failure


def _break(element: Element, frame: Frame) -> Program[None]:
    raise LoopBreak


def _all(element: Element, frame: Frame) -> Program[None]:
    whole, spawns = frame.inside(element), parts(element.children, "Spawn")
    buffers = [Buffer(spawn.position) for spawn in spawns]

    def branch(index: int, inner: Frame) -> Program[object]:
        own = replace(
            inner,
            bindings=private(inner.bindings),
            buffer=buffers[index],
            shell=inner.subshell(),
            container=Pass(whole, f"[{index}]"),
        )
        return scoped(own, lambda innermost: expand(spawns[index].children, innermost))

    yield from reporting_cut_writes(
        frame, lambda inner: gather(branch(index, inner) for index in range(len(spawns)))
    )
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


def _let_faults(element: Element, children: list[Node]) -> Iterator[str]:
    has_value = "value" in element.attributes
    if bool(element.children) == has_value and element.children != []:
        yield "it takes either value={…} or children"
    if has_value and "select" in element.attributes:
        yield "select goes with children, not with value"


def _selector_fault(selector: Json) -> str | None:
    from perdure.languages.runbook.css_select import select

    try:
        select(str(selector), "")
    except ValueError as error:
        return f"is not a usable selector: {error}"
    return None


def _if_faults(element: Element, children: list[Node]) -> Iterator[str]:
    if "Else" in element_names(children[:-1]):
        yield "only whitespace may follow its <Else>"


def _switch_faults(element: Element, children: list[Node]) -> Iterator[str]:
    if set(element_names(children)) != {"Case"}:
        yield "it holds <Case> elements, with only whitespace between them"
    if any("default" in case.attributes for case in parts(children[:-1], "Case")):
        yield "<Case default> must be its last case"


def _case_faults(element: Element, children: list[Node]) -> Iterator[str]:
    attributes = element.attributes
    if ("value" in attributes) == ("default" in attributes) or attributes.get("default", True) is not True:
        yield "it takes either value or a bare default"
    if element.children is None:
        yield "it needs a closing tag"


def _all_faults(element: Element, children: list[Node]) -> Iterator[str]:
    if len(children) < 2 or set(element_names(children)) != {"Spawn"}:
        yield "it holds two or more <Spawn> elements, with only whitespace between them"


def _break_placement(site: ElementSite) -> Iterator[str]:
    nearest = next((name for name in reversed(site.parents) if name in ("Loop", "Spawn")), None)
    if nearest != "Loop":
        yield "it cannot leave a <Spawn>" if nearest else "it must be inside a <Loop> of the same file"


def _passes_fault(value: Json) -> str | None:
    is_positive = type(value) in (int, float) and value >= 1 and value == int(value)
    return None if is_positive else "must be a positive integer in braces, such as {3}"


PASSES = ElementProp(required=True, rule=_passes_fault, in_braces="a positive integer")

ELEMENTS = {
    "Let": BuiltIn(
        props={
            "as": REQUIRED,
            "value": OPTIONAL,
            "select": ElementProp(kind="literal", rule=_selector_fault),
        },
        run=_let,
        shape_faults=_let_faults,
        is_heading=False,
        scope="shared",
        always_runs_children=True,
    ),
    "If": BuiltIn(
        props={"condition": ElementProp(required=True, kind="condition")},
        run=_if,
        shape_faults=_if_faults,
        text="printed",
        scope="shared",
        chooses_branch=True,
    ),
    "Else": BuiltIn(children="required", parent="If", text="printed", scope="shared"),
    "Switch": BuiltIn(
        props={"value": ElementProp(required=True, kind="subject")},
        run=_switch,
        shape_faults=_switch_faults,
        text="printed",
        scope="shared",
        chooses_branch=True,
    ),
    "Case": BuiltIn(
        props={"value": OPTIONAL, "default": OPTIONAL},
        parent="Switch",
        shape_faults=_case_faults,
        text="printed",
        scope="shared",
    ),
    "Loop": BuiltIn(
        props={"max": PASSES, "name": ElementProp(kind="literal"), "id": OPTIONAL},
        run=_loop,
        text="printed",
        scope="shared",
        repeats=True,
    ),
    "Break": BuiltIn(run=_break, children="none", placement_faults=_break_placement),
    "All": BuiltIn(
        props={"id": OPTIONAL},
        run=_all,
        children="required",
        shape_faults=_all_faults,
        text="printed",
        always_runs_children=True,
    ),
    "Spawn": BuiltIn(parent="All", text="printed", scope="own", always_runs_children=True),
    "Sleep": BuiltIn(
        props={"for": ElementProp(required=True, kind="duration"), "id": OPTIONAL},
        run=_sleep,
        children="none",
        is_step=True,
    ),
}
