"""The names that are visible at a place, and what is known there about their values.

There is one scope for a document. Leaving a body undoes what the body added, so nothing is ever copied.
"""

import contextlib
import itertools
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeAlias

from msgspec.structs import replace

from perdure.languages.common.types import Type
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.checker.type_algebra import TypeAlgebra, present

Fact: TypeAlias = tuple[Hashable, ...]
"""One of these, about expressions by their forms:

("present", form)            it is not null
("equals", form, text, bool) it is, or is not, that text
("holds", form, bool)        it is true, or false

The form of a name is its Binding, and that of a member is `member_of` its map's.
"""

_SUGGESTED = 500


def member_of(form: Hashable, key: str) -> Hashable:
    return form, repr(key)


class TypedBinding:
    """Compared by identity, so that a fact about one `item` says nothing of another."""

    __slots__ = "facts", "member", "ran", "tag", "type", "variants", "why"

    def __init__(self, given: Type, member: Member | None = None) -> None:
        self.type = given
        self.member = member
        self.facts: list[Fact] = []
        """The facts that follow from its step's `when`."""
        self.ran = given
        """Its type where that `when` is known to be true."""
        self.tag = "branch"
        self.variants: dict[str | None, Type] = {}
        """For a route or for `trigger`, its type for each value of its member `tag`."""
        self.why = ""
        """Why it may be null, for messages."""


class TypeScope:
    def __init__(self) -> None:
        self.algebra = TypeAlgebra()
        self._names: dict[str, TypedBinding] = {}
        self._hidden: list[tuple[str, TypedBinding | None]] = []
        self._facts: dict[Fact, None] = {}

    @contextlib.contextmanager
    def nested(self, facts: Iterable[Fact] = (), /, **bindings: Type) -> Iterator[None]:
        names, known = len(self._hidden), len(self._facts)
        self.assume(facts)
        for name, given in bindings.items():
            self.bind(name, TypedBinding(given))
        yield
        while len(self._facts) > known:
            self._facts.popitem()
        while len(self._hidden) > names:
            name, hidden = self._hidden.pop()
            if hidden:
                self._names[name] = hidden
            else:
                del self._names[name]

    def bind(self, name: str, binding: TypedBinding) -> None:
        self._hidden.append((name, self._names.get(name)))
        self._names[name] = binding

    def declare(self, name: str, binding: TypedBinding, at: Member) -> None:
        """Binds a name that the author chose."""
        if name in self._names and name not in ("inputs", "trigger", "run", "error"):
            first = self._names[name].member
            where = f"on line {first.position.line}" if first else "here"
            at.error("document.name", f"{name} is already bound {where}; choose another name")
            # Later readers may mean either.
            binding = TypedBinding(Type("any"), first)
        if name and name not in ("inputs", "trigger", "run"):
            self.bind(name, binding)

    def get(self, name: str) -> TypedBinding | None:
        return self._names.get(name)

    def recent(self) -> Iterator[str]:
        """Yields the names among which to look for a suggestion."""
        return itertools.chain(itertools.islice(reversed(self._names), _SUGGESTED), ("inputs", "trigger"))

    def assume(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            self._facts[fact] = None
            if fact[0] == "present" and isinstance(fact[1], TypedBinding):
                # A step that has a value was not skipped.
                self._facts.update(dict.fromkeys(fact[1].facts))

    def knows(self, *fact: Hashable) -> bool:
        return fact in self._facts

    def type_of(self, binding: TypedBinding) -> Type:
        has_run = all(fact in self._facts for fact in binding.facts if fact[0] == "holds")
        given = binding.ran if has_run else binding.type
        given = present(given) if self.knows("present", binding) else given
        if not binding.variants:
            return given
        tag = member_of(binding, binding.tag)
        left = [key for key in binding.variants if self.knows("equals", tag, key, True)] or [
            key
            for key in binding.variants
            if not (self.knows("present", tag) if key is None else self.knows("equals", tag, key, False))
        ]
        if not 0 < len(left) < len(binding.variants):
            return given
        narrow = self.algebra.join(binding.variants[key] for key in left).fields or {}
        fields = {
            key: field if key == binding.tag else narrow.get(key, field)
            for key, field in (given.fields or {}).items()
        }
        return replace(given, fields=fields)

    def settled(self, binding: TypedBinding) -> Type:
        """Returns the binding's type with all that is known here of its members, for a
        value that leaves this place.
        """
        return self._settled(self.type_of(binding), binding)

    def _settled(self, given: Type, form: Hashable) -> Type:
        if not self.knows("present", form):
            return given
        fields = given.fields and {
            key: self._settled(field, member_of(form, key)) for key, field in given.fields.items()
        }
        return replace(given, nullable=False, fields=fields)
