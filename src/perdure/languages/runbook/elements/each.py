"""<Each>, which expands its children for each item of an array, one at a time or several at once."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.engine.fan_out import FanOut, FanOutPolicy
from perdure.engine.item_names import name_items
from perdure.engine.notes import Guess
from perdure.engine.requests import Program, StepError
from perdure.languages.runbook.elements.control import check_passes
from perdure.languages.runbook.elements.declaration import OPTIONAL, BuiltIn, ElementProp, rule_that
from perdure.languages.runbook.expansion import LoopBreak, bound, count, expand, invalid, prop, write
from perdure.languages.runbook.frames import Buffer, Container, Frame, Pass
from perdure.languages.runbook.nodes import Command, Element, Expression, Node
from perdure.languages.runbook.references import Binding, private
from perdure.languages.runbook.scopes import reporting_cut_writes, scoped

_NO_BREAK = "a <Break /> cannot leave it, since it has concurrency or maxFailures"
_WITHOUT_STEPS = "Break", "Case", "Each", "Else", "If", "Json", "Let", "Loop", "Switch", "Yaml"


def _each(element: Element, frame: Frame) -> Program[None]:
    try:
        items = yield from prop(element, "in", frame)
    except withheld.Needed as needed:
        if not frame.session.options.rehearsing:
            raise
        yield Guess("", f"once for each item that step {needed.path} gives:", element.position)
        items, frame = [withheld.stand_in(needed.path)], replace(frame, guessing=True)
    check_passes(len(items), element)
    policy = yield from _policy(element, frame)
    loop = frame.inside(element)

    def passes(inner: Frame) -> Program[None]:
        if policy.is_serial:
            return _in_turn(element, items, loop, inner)
        return _in_branches(element, items, loop, policy, inner)

    if not _may_hold_steps(element.children):
        yield from bound(element, frame, passes)
        return
    path = loop.foreseen_path()
    yield from name_items(path, items, are_given=_are_given(element, frame))
    try:
        yield from bound(element, frame, passes)
    except (StepError, LoopBreak):
        yield from _withdraw_names(path, loop)
        raise
    yield from _withdraw_names(path, loop)


def _may_hold_steps(nodes: list[Node] | None) -> bool:
    elements = [node for node in nodes or () if isinstance(node, Element)]
    return any(isinstance(node, Command) for node in nodes or ()) or any(
        element.name not in _WITHOUT_STEPS or _may_hold_steps(element.children) for element in elements
    )


def _are_given(element: Element, frame: Frame) -> bool:
    """Whether the items stand in the source, or are a prop of the run's own document."""
    written = element.attributes["in"]
    assert isinstance(written, Expression)
    is_prop = not frame.components and re.fullmatch(r"\s*props(\.\w+)+\s*", written.source)
    return bool(is_prop) or frame.session.sandbox.is_data(written)


def _withdraw_names(path: str, loop: Container) -> Program[None]:
    """A loop that has held no step leaves its path to whatever comes next."""
    if not loop.has_path:
        yield from name_items(path, [], are_given=True)


def _policy(element: Element, frame: Frame) -> Program[FanOutPolicy]:
    """A rehearsal that lacks one of the values shows the items one after the other."""
    try:
        return FanOutPolicy(
            int((yield from prop(element, "concurrency", frame, 1))),
            (yield from prop(element, "failFast", frame, False)),
            int((yield from prop(element, "maxFailures", frame, 0))),
        )
    except withheld.Needed:
        if not frame.session.options.rehearsing:
            raise
        return FanOutPolicy()


def _in_turn(element: Element, items: list[Json], loop: Container, frame: Frame) -> Program[None]:
    for index, item in enumerate(items):
        yield from count(frame, element.position)
        bindings = frame.visible() | {str(element.attributes["let"]): Binding(item)}
        yield from expand(
            element.children, replace(frame, bindings=bindings, container=Pass(loop, f"[{index}]"))
        )


def _in_branches(
    element: Element, items: list[Json], loop: Container, policy: FanOutPolicy, frame: Frame
) -> Program[None]:
    """Each item is like a <Spawn>. Their text follows in their own order, whichever ends first."""

    def one(index: int, outer: Frame) -> Program[Buffer]:
        yield from count(outer, element.position)
        buffer = Buffer(element.position)
        own = replace(
            outer,
            bindings=private(outer.visible()) | {str(element.attributes["let"]): Binding(items[index])},
            buffer=buffer,
            shell=outer.subshell(),
            container=Pass(loop, f"[{index}]"),
        )
        try:
            yield from scoped(own, lambda inner: expand(element.children, inner))
        except LoopBreak:
            raise invalid(element, _NO_BREAK) from None
        return buffer

    def every(outer: Frame) -> Program[list[Buffer]]:
        return FanOut(policy, len(items), lambda index: one(index, outer), loop.foreseen_path).run()

    for buffer in (yield from reporting_cut_writes(frame, every)):
        if frame.buffer:
            frame.buffer.errors += buffer.errors
        if (text := buffer.text()).strip() or frame.buffer:
            yield from write(frame, text)


def _faults(element: Element, children: list[Node]) -> Iterator[str]:
    if element.attributes.keys() & {"concurrency", "maxFailures"} and _breaks_out(children):
        yield _NO_BREAK


def _breaks_out(nodes: list[Node] | None) -> bool:
    elements = (node for node in nodes or () if isinstance(node, Element) and node.name != "Loop")
    return any(element.name == "Break" or _breaks_out(element.children) for element in elements)


def _whole_number(least: int, most: int) -> ElementProp:
    def fits(value: Json) -> bool:
        return type(value) in (int, float) and least <= value <= most and value == int(value)

    message = f"must be a whole number from {least} to {most:,} in braces, such as {{2}}"
    return ElementProp(rule=rule_that(fits, message), in_braces="a whole number")


ELEMENTS = {
    "Each": BuiltIn(
        props={
            "in": ElementProp(
                required=True,
                rule=rule_that(lambda value: isinstance(value, list), "must be an array"),
                in_braces="an array",
            ),
            "let": ElementProp(required=True, kind="binding"),
            "as": OPTIONAL,
            "id": OPTIONAL,
            "concurrency": _whole_number(1, limits.CONCURRENCY),
            "failFast": ElementProp(
                rule=rule_that(lambda value: isinstance(value, bool), "stands alone, or is {true} or {false}")
            ),
            "maxFailures": _whole_number(0, limits.LOOP_PASSES),
        },
        run=_each,
        shape_faults=_faults,
        text="printed",
        scope="own",
        inner_binding="let",
    ),
}
