"""Tracks the names that are bound at each place of a file, as far as its text shows."""

import contextlib
from collections import ChainMap
from collections.abc import Iterator

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.errors import Position
from perdure.languages.common.diagnostics import Report


class Use(Struct, frozen=True):
    """A use of a name that nothing has bound so far."""

    name: str
    position: Position
    is_mistake: bool
    """Whether it is a mistake whatever the rest of the file binds."""
    is_mistake_if_known: bool
    """Whether it is a mistake if the file binds the name elsewhere."""
    may_be_bound_later: bool = False
    """It is true in a loop, where the next pass sees a later step's binding."""
    advice: str = ""
    is_quiet: bool = False
    """If true, it gets no warning when it is not a mistake."""


class Names:
    def __init__(self, props: JsonObject, report: Report) -> None:
        self._report = report
        self._bound: ChainMap[str, JsonObject] = ChainMap({"props": props})
        self._ended: set[str] = set()
        """The names that were bound in a scope which has ended."""
        self._unbound: list[Use] = []
        self._early: list[Use] = []

    def __contains__(self, name: str) -> bool:
        return name in self._bound

    def __iter__(self) -> Iterator[str]:
        return iter(self._bound)

    def schema(self, name: str) -> JsonObject:
        """Returns what is known of a name's value, which may be an empty schema."""
        return self._bound.get(name, {})

    def bind(self, name: str, schema: JsonObject | None = None) -> None:
        """A name that is bound twice may have either value, depending on the branches taken."""
        self._bound[name] = (schema or {}) if self._bound.get(name, schema) == schema else {}

    def use(self, use: Use) -> None:
        self._unbound.append(use)

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        outer, self._unbound, self._bound = self._unbound, [], self._bound.new_child()
        yield
        self._unbound = outer + self._still_unbound()
        self._ended.update(self._bound.maps[0])
        self._bound = self._bound.parents

    def finish(self) -> None:
        # `from math import *` may bind anything.
        if "*" in self._bound:
            return
        for use in self._still_unbound():
            if use.name in self._ended:
                why = " here; its binding ends with the element that it is in"
                self._complain(use, f"nothing binds {use.name}{why}", use.is_mistake_if_known)
            else:
                near = use.advice or self._report.suggestion(use.name, self._bound)
                self._complain(use, f"nothing binds {use.name}{near}", use.is_mistake)
        for use in self._early:
            self._complain(
                use, f"{use.name} is bound only further down; move that step up", use.is_mistake_if_known
            )

    def _still_unbound(self) -> list[Use]:
        """Returns the uses that are still unbound, and sets aside those that this scope bound later."""
        own = self._bound.maps[0]
        self._early += (use for use in self._unbound if use.name in own and not use.may_be_bound_later)
        return [use for use in self._unbound if use.name not in own]

    def _complain(self, use: Use, message: str, is_mistake: bool) -> None:
        if is_mistake:
            self._report.mistake("name.unbound", message, use.position)
        elif not use.is_quiet:
            self._report.warn("name.unbound", message, use.position)
