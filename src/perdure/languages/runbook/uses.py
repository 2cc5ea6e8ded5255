"""Checks each use of a name in a new source, against what is bound at its place and what is known of the
value.

What is sure to give a wrong result is a mistake. What may be meant, as braces in a README's prose or in an
awk program are, is at most a warning.
"""

from collections import deque
from collections.abc import Callable, Iterable

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.errors import Position
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook import known_members, member_reads
from perdure.languages.runbook.front_matter import FrontMatter
from perdure.languages.runbook.names import Names, Use

LET = 'bind it first, with <Let as="…" value={…} />'

_FOR_PROPS = ("input", "inputs", "param", "params", "args", "vars", "properties", "env")
"""What other workflow languages call props."""
_NAMES_COMPARED = 50


class Place(Struct, frozen=True):
    is_in_element: bool = False
    is_in_loop: bool = False
    is_in_question: bool = False
    expects_errors: bool = False
    components: tuple[str, ...] = ()
    """The components among whose children it is."""
    projected: set[str] | None = None
    """Directly in a component's children, the names that were bound there."""


class Uses:
    def __init__(self, matter: FrontMatter, report: Report, may_bind: Callable[[str, str], bool]) -> None:
        """`may_bind` says whether a component may bind a name for its children."""
        self._report = report
        self._may_bind = may_bind
        self._latest = deque[str](maxlen=_NAMES_COMPARED)
        self.props = matter.props.json.get("properties", {})
        self.meta = known_members.schema_of(matter.meta)
        self.environment = {*matter.requirements.env, *matter.requirements.secrets}
        self.names = Names(matter.props.json, report)
        self.place = Place()
        self.binds_unseen = False
        """Whether an eval block may bind names that its text does not declare."""

    def bind(self, names: Iterable[object], schema: JsonObject | None = None) -> None:
        for name in names:
            if isinstance(name, str):
                self.names.bind(name, schema)
                self._latest.append(name)
                if self.place.projected is not None:
                    self.place.projected.add(name)

    def reference(self, name: str, rest: str, at: Position, *, in_command: bool = False) -> None:
        """Checks a well-formed reference to a name that is bound."""
        keys, projected = rest.split(".")[1:], self.place.projected
        if name != "props" and projected is not None and name not in projected:
            message = f'{{{name}}} is the component\'s here; first write <Let as="{name}" value={{{name}}} />'
            self.complain(self.is_out_of_components(name), "reference.projected", message, at)
            return
        self.members(name, keys, at)
        if in_command and known_members.is_object(keys, self.names.schema(name)):
            example = ", such as stdout" if name != "props" else ""
            self.complain(
                True, "reference.member", f"{{{name}{rest}}} is an object; name a member{example}", at
            )

    def reads(self, reads: Iterable[member_reads.Read], free: Iterable[str], at: Position) -> None:
        bound = {name for name in free if name in self.names}
        for name, keys in dict.fromkeys(reads) if bound else ():
            if name in bound:
                self.members(name, keys, at, is_code=True)

    def members(
        self, name: str, keys: Iterable[str], at: Position, *, is_code: bool = False, is_mistake: bool = True
    ) -> None:
        schema = self.meta if name == "meta" else self.names.schema(name)
        if fault := known_members.fault(name, list(keys), schema, self._report, is_code=is_code):
            self.complain(
                is_mistake, "props.undeclared" if name == "props" else "reference.member", fault, at
            )

    def unbound(
        self, name: str, rest: str, at: Position, is_mistake: bool, if_known: bool, *, is_quiet: bool = False
    ) -> None:
        if not self.place.expects_errors:
            prop = rest[1:] or name
            advice = f" (did you mean {{props.{prop}}}?)" if prop in self.props else ""
            if is_mistake and not advice:
                advice = self._report.suggestion(name, self.names)
            self.names.use(Use(name, at, is_mistake, if_known, self.place.is_in_loop, advice, is_quiet))

    def unbound_in_code(self, name: str, at: Position, *, may_be_later: bool = False) -> None:
        if not self.place.expects_errors:
            is_mistake = self.is_out_of_components(name) and not self.binds_unseen
            advice = f" (did you mean props.{name}?)" if name in self.props else ""
            self.names.use(
                Use(name, at, is_mistake, is_mistake, may_be_later or self.place.is_in_loop, advice)
            )

    def is_out_of_components(self, name: str) -> bool:
        """Whether no component around this place can have bound the name."""
        return not any(self._may_bind(component, name) for component in self.place.components)

    def is_likely(self, name: str, rest: str) -> bool:
        """Whether braces around an unbound name are probably a mistyped reference."""
        import difflib

        key, prop = rest[1:].partition(".")[0], self.props.get(name)
        if not key:
            is_near = len(name) > 3 and difflib.get_close_matches(name, self._latest, 1, 0.75)
            return name in self.props or bool(is_near)
        return bool(
            difflib.get_close_matches(name.lower(), ["props", *self._latest], 1, 0.8)
            or key in known_members.COMMAND_RESULT["properties"]
            or (key in self.props and name in _FOR_PROPS)
            or (isinstance(prop, dict) and prop.get("type") == "object")
        )

    def complain(self, is_mistake: bool, code: str, message: str, at: Position) -> None:
        if not self.place.expects_errors:
            (self._report.mistake if is_mistake else self._report.warn)(code, message, at)


def unspaced(text: str) -> str:
    return f"{text} stays as it is; write {text.replace(' ', '')}, in one pair of braces and without spaces"
