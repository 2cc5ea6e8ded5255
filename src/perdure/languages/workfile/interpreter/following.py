"""Lists the actions and calls that follow a gate, up to the next gate, for its approver to read.

An expression is replaced by its value if all that it reads is known now, and otherwise stays as written.
"""

import contextlib
import itertools
import re
import shlex
import textwrap
from collections.abc import Iterator

from msgspec.structs import replace

from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.engine.requests import StepError
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile import syntax
from perdure.languages.workfile.expressions import ExpressionSyntaxError, Text, parse_template, to_text
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.interpreter.frames import BodyFrame
from perdure.languages.workfile.syntax import Body, Step

_MOST_ITEMS = 10
_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)


def commands_after(gate: Step, frame: BodyFrame) -> list[str]:
    main, unknown, lines = frame.run.main, {gate.id}, list[str]()

    def listed(steps: list[Step]) -> list[str]:
        unknown.update(step.id for step in syntax.parts(steps, Step))
        unknown.update(loop.name for loop in syntax.parts(steps, syntax.ForEach))
        return list(_Listing(frame, unknown).steps(steps))

    around = (
        body for body in syntax.parts(main, Body) if any(_holds(step, gate.pointer) for step in body.steps)
    )
    loops = {id(loop.body): loop for loop in syntax.parts(main, syntax.ForEach)}
    earlier: list[Step] = []
    # A body that is nested more deeply ends sooner.
    for body in sorted(around, key=lambda body: -len(body.steps[0].pointer)):
        index = next(n for n, step in enumerate(body.steps) if _holds(step, gate.pointer))
        earlier, rest = [*body.steps[:index], *earlier], body.steps[index + 1 :]
        lines += listed(until_gate := _until_gate(rest))
        if len(until_gate) < len(rest):
            break
        if loop := loops.get(id(body)):
            # In a loop, what stands before the gate also comes after it.
            unknown.add(loop.name)
            if entries := listed(_until_gate(earlier)):
                lines.append("# in the loop's next pass, if it has one")
                lines += (textwrap.indent(entry, "  ") for entry in entries)
    # A later gate does not stand between this one and the handlers of the steps around it.
    holders = [step for step in syntax.parts(main, Step) if _holds(step, gate.pointer)]
    for step in sorted(holders, key=lambda step: -len(step.pointer)):
        lines += _Listing(frame, unknown).handlers(step, besides=gate)
    return lines


def _until_gate(steps: list[Step]) -> list[Step]:
    return list(itertools.takewhile(lambda step: not isinstance(step.kind, syntax.Gate), steps))


def _holds(step: Step, pointer: str) -> bool:
    return f"{pointer}/".startswith(f"{step.pointer}/")


class _Listing:
    def __init__(self, frame: BodyFrame, unknown: set[str]) -> None:
        """`unknown` has the names that are yet to be bound, or to be bound again."""
        self._frame = frame
        self._unknown = unknown

    def steps(self, steps: list[Step]) -> Iterator[str]:
        for step in steps:
            member = step.member
            when = f", when {self._text(member['when'])}" if step.when else ""
            if isinstance(step.kind, syntax.Act | syntax.CallStep):
                name = member["action"].spelling() or f"call {member['call'].spelling()}"
                yield f"# {step.id}: {name}{when}"
                yield from self._arguments(member["with"], is_shell=name == "shell.run")
            elif inner := list(self._inside(step)):
                loop = member["for_each"]
                each = f", for each of {self._text(loop['in'])}" if loop.is_mapping else ""
                yield f"# {step.id}{each}{when}"
                yield from (textwrap.indent(entry, "  ") for entry in inner)
            yield from self.handlers(step)

    def handlers(self, step: Step, besides: Step | None = None) -> Iterator[str]:
        """A rollback is as much a part of what is approved as the change itself.

        The handler that holds the step `besides` is left out.
        """
        inner = _Listing(self._frame, self._unknown | {"error"})
        for body in _outermost(replace(step, kind=None)):
            if besides and any(_holds(each, besides.pointer) for each in body.steps):
                continue
            if entries := list(inner.steps(body.steps)):
                yield f"# {step.id}, {'in any case' if body is step.clean_up else 'if it fails'}"
                yield from (textwrap.indent(entry, "  ") for entry in entries)

    def _inside(self, step: Step) -> Iterator[str]:
        """A short loop whose items are known is shown once for each."""
        kind = step.kind
        if isinstance(kind, syntax.ForEach) and (items := self._items(kind)):
            for item in items:
                one = _Listing(self._frame.shadowed({kind.name: item}), self._unknown - {kind.name})
                yield from one.steps(kind.body.steps)
            return
        for body in _outermost(step.kind):
            yield from self.steps(body.steps)

    def _items(self, loop: syntax.ForEach) -> list[Value]:
        with contextlib.suppress(StepError, withheld.Needed):
            if all(map(self._is_known, syntax.parts(loop.over, Text))):
                items = self._frame.value(loop.over)
                return items if isinstance(items, list) and len(items) <= _MOST_ITEMS else []
        return []

    def _is_known(self, text: Text) -> bool:
        names = {str(path[0]) for path in text.references}
        return names.isdisjoint(self._unknown) and all(name in self._frame.bindings for name in names)

    def _arguments(self, arguments: Member, *, is_shell: bool) -> Iterator[str]:
        """A script is never interpolated, so its variables are shown before it."""
        for key, value in arguments.entries():
            if is_shell and key == "env" and value.is_mapping:
                yield from (f"{name}={shlex.quote(self._text(entry))}" for name, entry in value.entries())
            elif not (is_shell and key == "script"):
                is_setting = is_shell and key != "argv"
                yield f"{'# ' if is_setting else ''}{key}: {self._text(value)}"
        if is_shell and (script := arguments["script"].spelling()):
            yield script.strip("\n")

    def _text(self, member: Member) -> str:
        if member.is_mapping:
            return "{" + ", ".join(f"{key}: {self._text(value)}" for key, value in member.entries()) + "}"
        if member.is_list:
            return "[" + ", ".join(map(self._text, member.items())) + "]"
        return _EXPRESSION.sub(self._filled, member.spelling() or "null")

    def _filled(self, expression: re.Match[str]) -> str:
        with contextlib.suppress(ExpressionSyntaxError, Fault, StepError, withheld.Needed):
            if self._is_known(text := parse_template(expression[0])):
                return to_text(self._frame.evaluate(text))
        return expression[0]


def _outermost(part: object) -> list[Body]:
    """The bodies in a piece of syntax, without those of the steps inside them."""
    bodies = list(syntax.parts(part, Body))
    nested = {id(inner) for body in bodies for inner in syntax.parts(body.steps, Body)}
    return [body for body in bodies if id(body) not in nested]
