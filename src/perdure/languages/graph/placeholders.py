"""Fills a template's ${matrix.NAME} with a case's variables."""

from typing import Any

from msgspec import Struct

from perdure.languages.common.bash.quoting import Evaluated, Script, for_bash
from perdure.languages.common.bash.scanner import HOLE
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Mapping, Scalar, Sequence, as_json
from perdure.lazy_regex import lazily

_PLACEHOLDER = lazily(r"\$\{matrix\.([A-Za-z0-9_.-]+)\}")


class Filled(Scalar, frozen=True):
    """Text that remembers how it was made, so that a script can take the values as text."""

    template: str
    values: tuple[str, ...]


class CaseVariables(Struct, frozen=True):
    case_id: str
    variables: dict[str, str]
    anywhere: set[str]
    """The variables that any case has. A variable that no case has is the template's
    fault, and is reported once.
    """


def text_of(value: Any) -> str:
    """Formats a value as Python prints it, like FreshForge, except that a number stays as
    typed: 3.10, not 3.1.
    """
    is_number = isinstance(value, Scalar) and type(value.value) in (int, float)
    return str(value.text if is_number else as_json(value))


def filled(member: Member, filling: CaseVariables) -> Any:
    """Returns the member's value with placeholders filled in. Parts without any are
    shared with the template.
    """
    value = member.value
    if isinstance(value, str):
        return _text(member, filling) if "${matrix." in value else value
    copy: Mapping | Sequence
    if isinstance(value, Mapping):
        copy = Mapping()
        copy.update((key, filled(entry, filling)) for key, entry in member.entries())
    elif isinstance(value, Sequence):
        copy = Sequence()
        copy += (filled(item, filling) for item in member.items())
    else:
        return value
    copy.positions = value.positions
    return value if copy == value else copy


def script(member: Member) -> Script | None:
    """Returns a script with its placeholders' values quoted for bash, or None if it had no placeholders."""
    if not isinstance(text := member.value, Filled) or HOLE in text.text:
        return None
    try:
        return for_bash(text.template, text.values)
    except Evaluated as error:
        member.error("matrix.placeholder.unsafe", f"the value {text.values[error.number]!r} {error}")
    except RecursionError:
        member.error("limit.nesting", "this script nests too deeply")
    return None


def _text(member: Member, filling: CaseVariables) -> Filled:
    names, variables = _PLACEHOLDER.findall(member.value), filling.variables
    for name in names:
        if name not in variables:
            near = member.report.suggestion(name, variables)
            lack = f"the case {filling.case_id} has no" if name in filling.anywhere else "no case has the"
            member.error("matrix.placeholder.missing", f"{lack} variable {name}{near}")
    text = _PLACEHOLDER.sub(lambda found: variables.get(found[1], found[0]), member.value)
    template = _PLACEHOLDER.sub(lambda found: HOLE if found[1] in variables else found[0], member.value)
    return Filled(text, text, template, tuple(variables[name] for name in names if name in variables))
