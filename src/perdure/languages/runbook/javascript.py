"""JavaScript, evaluated by QuickJS within limits of time and memory."""

import contextlib
import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import UNSET, Struct

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject, check_depth
from perdure.engine import withheld
from perdure.engine.requests import StepError
from perdure.errors import Position, shortened
from perdure.languages.runbook.nodes import Block, Expression
from perdure.languages.runbook.partial_results import Partial
from perdure.languages.runbook.references import Binding, Bindings, Opaque, Unresolved, named_in
from perdure.lazy_regex import lazily

Mode = Literal["json", "truth", "keep"]
"""How a result comes back: as a JSON copy (UNSET for undefined), as a boolean, or untouched."""

_ENTRIES = (
    *("report", "adopt", "adoptPartial", "compile", "evaluate", "json", "lookUp"),
    *("compileBlock", "begin", "resume", "status", "member"),
)
_OUT_OF_MEMORY = f"out of memory; JavaScript may use {limits.size(limits.EXPRESSION_BYTES)}"
_CLOCK = lazily(r"\b(?:Date|random)\b")
_FUNCTION = lazily(r"\b(?:function|class)\b|=>|\)\s*\{")
_STACK_BYTES = limits.MIB
_STRING = lazily(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_DATA = lazily(r"(?:[\s\d{}\[\],:.-]|[\w$]+\s*:|true|false|null)*+")


class NeedsClock(Exception):
    """The expression reads the time or a random number. Evaluate it again with a journaled reading.

    A callback would be simpler, but the binding refuses callbacks while a time limit is set.
    """


class Sandbox:
    """One JavaScript realm, started on first use."""

    def __init__(self) -> None:
        self._compiled: dict[tuple[str, tuple[str, ...]], Any] = {}
        self._has_clock_reader = False

    @functools.cached_property
    def _context(self) -> Any:
        import quickjs

        return quickjs.Context()

    @functools.cached_property
    def _entries(self) -> dict[str, Any]:
        import pkgutil

        entry = self._context.eval((pkgutil.get_data(__name__, "sandbox.js") or b"").decode())
        self._context.set_time_limit(limits.EXPRESSION_SECONDS)
        self._context.set_memory_limit(limits.EXPRESSION_BYTES)
        return {name: entry(name) for name in _ENTRIES}

    @functools.cached_property
    def globals(self) -> frozenset[str]:
        listing = Expression("Object.getOwnPropertyNames(globalThis)", Position("", 0, 1, 1))
        return frozenset(self.evaluate(listing, {}, "json").to_json())

    def is_data(self, expression: Expression) -> bool:
        return bool(_DATA.fullmatch(_STRING.sub("0", expression.source)))

    def constant(self, expression: Expression) -> Json:
        """Returns the value of an expression that is only data, and None for any other."""
        if self.is_data(expression):
            with contextlib.suppress(StepError):
                return self.evaluate(expression, {}, "json").value
        return None

    def syntax_error(self, expression: Expression) -> str | None:
        try:
            self._compile(expression, ())
        except StepError as error:
            return error.message
        return None

    def evaluate(self, expression: Expression, bindings: Bindings, mode: Mode, clock: Json = None) -> Binding:
        named = named_in(expression.source, bindings)
        compiled, boxes = self._compile(expression, tuple(named)), self._boxes(expression, named)
        return self._binding(
            expression, *self.call(expression, "evaluate", compiled, mode, json.dumps(clock), *boxes)
        )

    def block_error(self, block: Block, position: Position) -> tuple[str, int] | None:
        """Returns what is wrong with a block's syntax and on which of its lines, or None."""
        _, report = self.call(Expression("", position), "compileBlock", json.dumps([[], block.code]))
        return (report["fault"], report["line"]) if report else None

    def begin(self, block: Block, bindings: Bindings, position: Position) -> "RunningBlock":
        origin, named = Expression("", position), named_in(block.code, bindings)
        key = "\0" + block.code, tuple(named)
        if key not in self._compiled:
            self._compiled[key], _ = self.call(origin, "compileBlock", json.dumps([key[1], block.code]))
        boxes = self._boxes(origin, named)
        self._has_clock_reader |= bool(_CLOCK.search(block.code) and _FUNCTION.search(block.code))
        for name, binding in named.items():
            # The block may change the object, so from here on JavaScript's copy is the value.
            if isinstance(binding.value, dict | list) and name != "props" and not binding.python:
                binding.value = _Boxed(self, binding.boxed, origin)
        return RunningBlock(self.call(origin, "begin", self._compiled[key], *boxes)[0], origin)

    def resume(
        self, task: "RunningBlock", given: Json, seconds_left: Callable[[], float] | None
    ) -> JsonObject:
        """Runs a block until it ends or waits. `seconds_left` is None in a replay, when
        it is known to get there.
        """
        context, finished = self._context, False
        try:
            self._allow(seconds_left)
            self._entries["resume"](task.box, json.dumps(given))
            self._allow(seconds_left)
            while context.execute_pending_job():
                self._allow(seconds_left)
            finished = True
            return self.call(task.origin, "status", task.box)[1]
        except self._failures as error:
            if "interrupted" in str(error):
                raise TimeoutError from None
            raise _failure(task.origin, _OUT_OF_MEMORY) from None
        finally:
            context.set_time_limit(limits.EXPRESSION_SECONDS)
            if not finished:
                self._drop_jobs()

    def copy(self, binding: Binding, position: Position) -> Binding:
        """Copies plain data. Functions and instances of classes cannot be copied, and stay shared."""
        if not isinstance(binding.value, _Boxed):
            return Binding(binding.value)
        return self.evaluate(Expression("__perdure.clone(it)", position), {"it": binding}, "keep")

    def is_object(self, binding: Binding) -> bool:
        test = Expression('typeof it === "object"', Position("", 0, 1, 1))
        return isinstance(binding.value, _Boxed) and bool(self.evaluate(test, {"it": binding}, "truth").value)

    def calls_clock_reader(self, expression: Expression, bindings: Bindings) -> bool:
        """Whether the expression may call a block's function that reads the clock, and so
        must not be evaluated twice.
        """
        if not self._has_clock_reader or "(" not in expression.source or "__perdure" in expression.source:
            return False
        return any(
            isinstance(binding.value, _Boxed) for binding in named_in(expression.source, bindings).values()
        )

    def member(self, task: "RunningBlock", name: str) -> Binding:
        return self._binding(task.origin, *self.call(task.origin, "member", task.box, json.dumps(name)))

    def _allow(self, seconds_left: Callable[[], float] | None) -> None:
        if seconds_left and (seconds := seconds_left()) <= 0:
            raise TimeoutError
        self._context.set_time_limit(seconds if seconds_left else -1)

    def _drop_jobs(self) -> None:
        """Discards the jobs of a stopped block, which must not run in the next one. With
        no stack, each job fails.
        """
        self._context.set_max_stack_size(1)
        with contextlib.suppress(*self._failures):
            while self._context.execute_pending_job():
                pass
        self._context.set_max_stack_size(_STACK_BYTES)

    @property
    def _failures(self) -> tuple[type[Exception]]:
        import quickjs

        return (quickjs.JSException,)

    def _boxes(self, origin: Expression, bindings: Bindings) -> list[object]:
        for binding in bindings.values():
            if binding.boxed is None and isinstance(partial := binding.value, Partial):
                encoded = json.dumps(partial.members), json.dumps(partial.unusable)
                binding.boxed = self._enter(origin, "adoptPartial", *encoded)
            elif binding.boxed is None:
                binding.boxed = self._enter(origin, "adopt", json.dumps(binding.to_json()))
        return [binding.boxed for binding in bindings.values()]

    def _binding(self, origin: Expression, box: Any, report: JsonObject) -> Binding:
        return (
            Binding(_Boxed(self, box, origin), box)
            if report.get("opaque")
            else Binding(report.get("value", UNSET))
        )

    def call(self, expression: Expression, entry: str, *arguments: Any) -> tuple[Any, JsonObject]:
        box = self._enter(expression, entry, *arguments)
        text = self._enter(expression, "report", box)
        if len(text) > limits.VALUE_BYTES:
            raise _failure(expression, f"its value is larger than {limits.size(limits.VALUE_BYTES)}")
        try:
            check_depth(report := json.loads(text))
        except (ValueError, RecursionError):
            raise _failure(expression, f"its value nests more than {limits.DATA_DEPTH} deep") from None
        if needs := report.get("needs"):
            raise NeedsClock() if needs == "clock" else withheld.Needed(needs["path"])
        if "error" in report:
            raise _failure(
                expression, _OUT_OF_MEMORY if "out of memory" in report["error"] else report["error"]
            )
        return box, report

    def _compile(self, expression: Expression, names: tuple[str, ...]) -> Any:
        key = expression.source, names
        if key not in self._compiled:
            self._compiled[key], _ = self.call(expression, "compile", json.dumps([names, expression.source]))
        return self._compiled[key]

    def _enter(self, expression: Expression, entry: str, *arguments: Any) -> Any:
        try:
            return self._entries[entry](*arguments)
        except self._failures as error:
            if "interrupted" in str(error):
                raise _failure(expression, f"it ran for more than {limits.EXPRESSION_SECONDS}s") from None
            raise _failure(expression, _OUT_OF_MEMORY) from None


class RunningBlock(Struct, frozen=True):
    """An eval block that has begun."""

    box: Any
    origin: Expression


class _Boxed(Opaque):
    def __init__(self, sandbox: Sandbox, box: Any, origin: Expression) -> None:
        self._sandbox = sandbox
        self._box = box
        self._origin = origin

    def look_up(self, keys: Sequence[str]) -> str | Unresolved:
        try:
            report = self._read("lookUp", json.dumps(keys))
        except withheld.Needed as needed:
            return withheld.stand_in(needed.path)
        return report["value"] if "value" in report else Unresolved(report["lastKey"])

    def to_json(self) -> Json:
        return self._read("json").get("value", UNSET)

    def _read(self, entry: str, *arguments: str) -> JsonObject:
        try:
            return self._sandbox.call(self._origin, entry, self._box, *arguments)[1]
        except NeedsClock:
            raise _failure(self._origin, "its value reads the clock when it is turned into text") from None


def _failure(expression: Expression, cause: str) -> StepError:
    if not expression.source:
        return StepError("eval.failed", f"Eval block failed: {cause}", expression.position)
    shown = " ".join(expression.source.split())
    shown = shortened(shown, 60)
    return StepError("expression.failed", f"{{{shown}}} failed: {cause}", expression.position)
