"""Expression props, evaluated by QuickJS within limits of time and memory."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import UNSET

from perdure import limits
from perdure.definition.canonical import Json, JsonObject, check_depth
from perdure.engine import withheld
from perdure.engine.requests import StepError
from perdure.languages.markdown.nodes import Expression
from perdure.languages.markdown.references import IDENTIFIER, Binding, Bindings, Opaque, Unresolved

Mode = Literal["json", "truth", "keep"]
"""How a result comes back: as a JSON copy (UNSET for undefined), as a boolean, or untouched."""

_NAMES = re.compile(IDENTIFIER)


class NeedsClock(Exception):
    """The expression reads the time or a random number. Evaluate it again with a journaled reading.

    A callback would be simpler, but the binding refuses callbacks while a time limit is set.
    """


class Sandbox:
    """One JavaScript realm, started on first use."""

    def __init__(self) -> None:
        self._compiled: dict[tuple[str, tuple[str, ...]], Any] = {}

    @functools.cached_property
    def _entries(self) -> dict[str, Any]:
        import pkgutil

        import quickjs

        context = quickjs.Context()
        entry = context.eval((pkgutil.get_data(__name__, "sandbox.js") or b"").decode())
        context.set_time_limit(limits.EXPRESSION_SECONDS)
        context.set_memory_limit(limits.EXPRESSION_BYTES)
        return {name: entry(name) for name in ("report", "adopt", "compile", "evaluate", "json", "lookUp")}

    def syntax_error(self, expression: Expression) -> str | None:
        try:
            self._compile(expression, ())
        except StepError as error:
            return error.message
        return None

    def evaluate(self, expression: Expression, bindings: Bindings, mode: Mode, clock: Json = None) -> Binding:
        names = tuple(dict.fromkeys(name for name in _NAMES.findall(expression.source) if name in bindings))
        for binding in (bindings[name] for name in names):
            if binding.boxed is None:
                binding.boxed = self._enter(expression, "adopt", json.dumps(binding.value))
        boxes = [bindings[name].boxed for name in names]
        compiled = self._compile(expression, names)
        box, report = self.call(expression, "evaluate", compiled, mode, json.dumps(clock), *boxes)
        if report.get("opaque"):
            return Binding(_Boxed(self, box, expression), box)
        return Binding(report.get("value", UNSET))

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
            raise _failure(expression, report["error"])
        return box, report

    def _compile(self, expression: Expression, names: tuple[str, ...]) -> Any:
        key = expression.source, names
        if key not in self._compiled:
            self._compiled[key], _ = self.call(expression, "compile", json.dumps([names, expression.source]))
        return self._compiled[key]

    def _enter(self, expression: Expression, entry: str, *arguments: Any) -> Any:
        import quickjs

        try:
            return self._entries[entry](*arguments)
        except quickjs.JSException as error:
            if "interrupted" in str(error):
                raise _failure(expression, f"it ran for more than {limits.EXPRESSION_SECONDS}s") from None
            raise _failure(expression, f"it needs more than {limits.size(limits.EXPRESSION_BYTES)}") from None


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
        return self._read("json").get("value")

    def _read(self, entry: str, *arguments: str) -> JsonObject:
        try:
            return self._sandbox.call(self._origin, entry, self._box, *arguments)[1]
        except NeedsClock:
            raise _failure(self._origin, "its value reads the clock when it is turned into text") from None


def _failure(expression: Expression, cause: str) -> StepError:
    shown = " ".join(expression.source.split())
    shown = shown if len(shown) <= 60 else shown[:59] + "…"
    return StepError("expression.failed", f"{{{shown}}} failed: {cause}", expression.position)
