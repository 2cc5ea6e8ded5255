"""What the parsers of all constructs share: reading terms, nested bodies and actions, and
reaching other files.
"""

from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace

from perdure.languages.common.source import Source
from perdure.languages.common.types import ANY, STRING, Type
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.manifests import Library
from perdure.languages.workfile.operations import Operation
from perdure.languages.workfile.parser import keys, terms
from perdure.languages.workfile.parser.shapes import STRUCTURE, is_given, shaped, text_of
from perdure.languages.workfile.syntax import (
    ActionInvocation,
    Body,
    Callee,
    MapTerm,
    Step,
    Subscription,
    Term,
    Unreadable,
)

SHELL = "shell.run"
_SHELL_TEXT = {"env": Type("map", items=STRING), "argv": Type("list", items=STRING)}


class Links(Protocol):
    """Reaches what lies outside the file. Each method gets the member that holds a path,
    and reports why it returns None.
    """

    @property
    def library(self) -> Library: ...

    def callee(self, member: Member) -> Callee | None: ...

    def file(self, member: Member) -> Source | None: ...


def below(pointer: str, *way: str | int) -> str:
    """Extends a JSON Pointer."""
    return pointer + "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in way)


class StepParser:
    def __init__(self, links: Links, read_step: Callable[["StepParser", Member, str], Step]) -> None:
        self.links = links
        self.library = links.library
        self._read_step = read_step

    def term(self, member: Member, wanted: Type = ANY) -> Term:
        return terms.read_term(member, wanted, self.library)

    def optional(self, member: Member, wanted: Type = ANY) -> Term | None:
        return self.term(member, wanted) if is_given(member) else None

    def members(self, member: Member, wanted: Type = ANY) -> MapTerm:
        return terms.read_members(member, wanted, self.library)

    def steps(self, member: Member, pointer: str) -> list[Step]:
        if is_given(member) and not member.is_list:
            member.error(STRUCTURE, f"{member.name} is a list of steps, each of which starts with `- id:`")
        return [self._read_step(self, item, below(pointer, n)) for n, item in enumerate(member.items())]

    def body(self, owner: Member, pointer: str, wanted: Type = ANY, *, may_be_empty: bool = False) -> Body:
        """Reads the `steps` and `result` of a mapping that may have other keys too."""
        steps = self.steps(owner["steps"], below(pointer, "steps"))
        is_empty = "steps" not in owner and "result" not in owner
        if owner.is_mapping and is_empty and not may_be_empty:
            owner.error(STRUCTURE, f"{owner.name} needs steps")
        is_readable = owner["steps"].is_list or ("steps" not in owner and owner.is_mapping and may_be_empty)
        if "result" in owner:
            return Body(steps, self.term(owner["result"], wanted), owner)
        return Body(steps, None if is_readable else Unreadable(owner), owner)

    def branch(self, member: Member, pointer: str) -> Body:
        """Reads a list of steps, or {steps, result}."""
        if member.is_list:
            return Body(self.steps(member, pointer), None, member)
        if member.is_mapping and "id" not in member:
            return self.body(shaped(member, keys.BODY), pointer)
        message = "is a list of steps, each of which starts with `- id:`, or {steps, result}; [] does nothing"
        member.error(STRUCTURE, f"{member.name} {message}")
        return Body([], Unreadable(member), member)

    def operation(self, name: Member, connection: Member) -> Operation | None:
        return self.library.operation(name, connection) if text_of(name) else None

    def invocation(self, owner: Member, connection: Member) -> ActionInvocation:
        """Reads the `action` and `with` of a mapping."""
        operation = self.operation(owner["action"], connection)
        wanted = operation.arguments if operation else ANY
        is_shell = owner["action"].string() == SHELL
        if is_shell and wanted.fields:
            wanted = replace(wanted, fields=wanted.fields | _SHELL_TEXT)
        arguments = terms.read_members(owner["with"], wanted, self.library, "script" if is_shell else None)
        return ActionInvocation(operation, arguments, owner["action"])

    def companion(self, step: Member, key: str) -> ActionInvocation | None:
        """Reads a step's `source` or `undo`, which shares the step's connection if it
        shares its connector.
        """
        if key not in step:
            return None
        member = shaped(step[key], keys.INVOCATION)
        namespaces = {(owner["action"].string() or "").partition(".")[0] for owner in (step, member)}
        shares = "connection" not in member and len(namespaces) == 1
        return self.invocation(member, (step if shares else member)["connection"])

    def subscription(self, owner: Member) -> Subscription:
        schema = terms.read_type(owner["schema"]) if "schema" in owner else ANY
        return Subscription(
            text_of(owner["event"]) or "", self.members(owner["match"], schema), schema, owner
        )
