"""Where a step runs, and the evaluation of its terms there."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition import workfile_json
from perdure.definition.unusable import Unusable, UnusableError
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.engine.notes import Evaluation
from perdure.engine.requests import Action, Program, StepId
from perdure.engine.run_dirs import Places
from perdure.errors import Position, shortened
from perdure.languages.common.types import ANY, DURATION, Misfit, Type, conform
from perdure.languages.options import Options
from perdure.languages.workfile.expressions import Text
from perdure.languages.workfile.expressions.signatures import UNUSABLE, Fault, Filter
from perdure.languages.workfile.expressions.tree import Path
from perdure.languages.workfile.interpreter.failures import SUPPRESSED, Failure, Suppressed
from perdure.languages.workfile.syntax import Computed, Fixed, Items, Members, Term
from perdure.languages.workflow import Caller, Undo

if TYPE_CHECKING:
    from perdure.languages.workfile.syntax import Body


class Run(Struct, kw_only=True):
    options: Options
    places: Places
    filters: Mapping[str, Filter]
    above: str
    """For a child run, the path of its call and a dot."""
    run_body: Callable[["Body", "Frame"], Program[None]]
    caller: Caller | None
    doubts: list[str] = []
    """The writes that may have happened and have no result, by path."""
    unsure: list[str] = []
    """The idempotent ones, which are safe to repeat only under the same key."""
    steps: int = 0
    recoverable: int = 0
    """How many bodies are under way that a recovery may take back. Only then is the following kept."""
    undos: list[Undo] = []
    """In the order of completion."""
    branches: dict[str, dict[str, Value]] = {}
    """By the path of a `parallel`, what its branches have given."""
    preserved: dict[str, dict[str, Value]] = {}
    """Those that a redo does not run again."""
    tested: dict[tuple[object, int], tuple[Value, bool]] = {}
    """With the value, so that no other gets its identity."""

    def doubt(self, action: Action) -> None:
        (self.doubts if action.effect == "write" else self.unsure).append(action.step.untried)
        if self.caller:
            self.caller.in_doubt(action)

    @property
    def keeps_undos(self) -> bool:
        return bool(self.recoverable or (self.caller and self.caller.keep_undo))

    def keep_undo(self, undo: Undo) -> None:
        self.undos.append(undo)
        if self.caller and self.caller.keep_undo:
            self.caller.keep_undo(undo)

    def explain(self, path: str, what: str, value: Value) -> Program[None]:
        """Of a pure boundary. Without a path it is the run's own, which only the root explains."""
        if self.options.explained and (path or not self.caller):
            text = _text_within(value, limits.VALUE_BYTES)
            yield Evaluation(f"{untried(path) or 'root'}.{what}", text)

    def holds(self, test: Callable[[Value], object], value: Value) -> bool:
        """A loop may ask this of the same large value in every pass."""
        if not isinstance(value, dict | list):
            return bool(test(value))
        if (key := (test, id(value))) not in self.tested:
            self.tested[key] = value, bool(test(value))
        return self.tested[key][1]


class Frame(Struct, frozen=True):
    run: Run
    prefix: str
    """Of its steps' paths."""
    bindings: ChainMap[str, Value]
    """The first map has those of its own steps."""
    runs_on: str | None = None
    """That of the innermost step around that has one."""

    @property
    def own(self) -> dict[str, Value]:
        return dict(self.bindings.maps[0])

    def inside(self, prefix: str, **given: Value) -> "Frame":
        return Frame(
            self.run, prefix, ChainMap({}, *[given] * bool(given), *self.bindings.maps), self.runs_on
        )

    def seeing(self, given: dict[str, Value]) -> "Frame":
        return replace(self, bindings=ChainMap(self.bindings.maps[0], given, *self.bindings.maps[1:]))

    def gives(self, body: "Body") -> Value:
        """Once the body's steps have run here."""
        return self.own if body.result is None else self.partly(body.result)

    def value(self, term: Term, wanted: Type = ANY) -> Value:
        """Raises Suppressed, or a Failure that is a fault."""
        value = self._value(term)
        try:
            return value if wanted is ANY else conform(value, wanted, term.member.name, filling=False)
        except Misfit as misfit:
            withheld.require(value)
            raise fault("fault.type", str(misfit), term.member.position) from None
        except UnusableError as error:
            raise fault(UNUSABLE, str(error), term.member.position) from None

    def partly(self, term: Term) -> Value:
        """What is suppressed stays so, member by member."""
        if isinstance(term, Members) and self.run.options.dry_run:
            return {key: self.partly(each) for key, each in term.members.items()}
        try:
            return self._value(term)
        except Suppressed:
            return SUPPRESSED

    def seconds(self, term: Term) -> float:
        length: timedelta = self.value(term, DURATION)
        return max(length.total_seconds(), 0)

    def evaluate(self, text: Text) -> Value:
        """Raises Fault."""
        run = self.run
        for value in map(self._at, text.references) if run.options.dry_run else ():
            if run.holds(is_suppressed, value):
                raise Suppressed
        for value in map(self._at, text.references) if not text.is_plain and withheld.is_any_made() else ():
            if run.holds(withheld.origin, value):
                withheld.require(value)
        return text.evaluate(self.bindings, self.run.filters)

    def _value(self, term: Term) -> Value:
        if isinstance(term, Fixed):
            return term.value
        if isinstance(term, Members):
            return {key: self._value(each) for key, each in term.members.items()}
        if isinstance(term, Items):
            return [self._value(each) for each in term.items]
        assert isinstance(term, Computed)
        try:
            return self.evaluate(term.text)
        except Fault as error:
            source = " ".join(term.text.source.split())
            shown = shortened(source, 120)
            raise fault(error.code, f"{error.message}, in {shown}", term.member.position) from None

    def _at(self, path: Path) -> Value:
        """As far as the path leads."""
        value = self.bindings.get(str(path[0]))
        for key in path[1:]:
            if isinstance(value, dict | list):
                try:
                    value = value[key]  # type: ignore[index]
                except (LookupError, TypeError):
                    return None
        return value


def fault(code: str, message: str, position: Position | None, details: Value = None) -> Failure:
    failure = Failure(code, message, position, details)
    failure.is_fault = True
    return failure


def untried(path: str) -> str:
    return StepId(path).untried


def is_suppressed(value: Value) -> bool:
    """Whether any part of it is."""
    return any(part is SUPPRESSED for part in _parts(value))


def _parts(value: Value) -> Iterator[Value]:
    """The value, and all that is in it. What a shared list or map holds comes once."""
    seen, stack = set(), [value]
    while stack:
        yield (item := stack.pop())
        if isinstance(item, dict | list) and id(item) not in seen:
            seen.add(id(item))
            stack += item.values() if isinstance(item, dict) else item


def suppressed_members(value: Value, pointer: str = "") -> Iterator[str]:
    """As JSON Pointers, in order."""
    if value is SUPPRESSED:
        yield pointer
    elif isinstance(value, dict | list) and is_suppressed(value):
        for key in workfile_json.ordered(value) if isinstance(value, dict) else range(len(value)):
            name = str(key).replace("~", "~0").replace("/", "~1")
            yield from suppressed_members(value[key], f"{pointer}/{name}")  # type: ignore[index]


def nulled(value: Value) -> Value:
    """With null for each member that is suppressed."""
    if not is_suppressed(value):
        return value
    if isinstance(value, dict):
        return {key: nulled(item) for key, item in value.items()}
    return list(map(nulled, value)) if isinstance(value, list) else None


def shown(outputs: dict[str, Value]) -> dict[str, Value]:
    """An output of which any part is suppressed is null."""
    return {name: None if is_suppressed(value) else value for name, value in outputs.items()}


def encoded(value: Value, what: str, position: Position | None) -> str:
    """For the journal."""
    if excess := _excess(value, limits.VALUE_BYTES):
        raise fault("fault.limit", f"{what} {excess}", position)
    try:
        return workfile_json.encode(value)
    except UnusableError as error:
        raise fault(UNUSABLE, f"{error}, in {what}", position) from None


def require_usable(value: Value, what: str, position: Position | None) -> None:
    for part in _parts(value):
        if type(part) is Unusable:
            raise fault(UNUSABLE, f"{part.why}, in {what}", position)


def retained(value: Value) -> str | None:
    """For the record of a step, which has only a binding that is small."""
    text = _text_within(value, limits.RETAINED_BINDING)
    return text if text and len(text) <= limits.RETAINED_BINDING else None


def _text_within(value: Value, most: int) -> str | None:
    try:
        return None if _excess(value, most) else workfile_json.encode(nulled(value))
    except UnusableError:
        return None


def _excess(value: Value, most: int) -> str | None:
    """A value that shares its parts may be far larger as text than it is in memory."""
    size, level = 0, [value]
    for _ in range(limits.DATA_DEPTH + 1):
        below: list[Value] = []
        for item in level:
            size += len(item) if isinstance(item, str | list | dict) else 1
            if size > most:
                return f"is larger than {limits.size(most)}"
            if isinstance(item, dict | list):
                below += item.values() if isinstance(item, dict) else item
        if not (level := below):
            return None
    return f"nests more than {limits.DATA_DEPTH} deep"
