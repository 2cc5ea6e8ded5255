"""Reads values, with the expressions in their strings, and declared types."""

from collections.abc import Iterator

from msgspec import UNSET

from perdure.definition import workfile_json
from perdure.definition.workfile_json import Value
from perdure.languages.common import types
from perdure.languages.common.types import ANY, Type
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Mapping
from perdure.languages.workfile.expressions import ExpressionSyntaxError, parse
from perdure.languages.workfile.manifests import Library
from perdure.languages.workfile.parser import keys
from perdure.languages.workfile.parser.shapes import STRUCTURE, is_given, shaped
from perdure.languages.workfile.syntax import Computed, Fixed, Items, MapTerm, Term, Unreadable


def read_term(member: Member, wanted: Type, library: Library) -> Term:
    """`wanted` only decides how a scalar is read. Whether the term fits it is for the checker to say."""
    if member.is_mapping:
        members = read_members(member, wanted, library)
        fixed = {key: term.value for key, term in members.members.items() if isinstance(term, Fixed)}
        return Fixed(member, fixed) if len(fixed) == len(members.members) else members
    if member.is_list:
        items = [read_term(item, wanted.items or ANY, library) for item in member.items()]
        values = [item.value for item in items if isinstance(item, Fixed)]
        return Fixed(member, values) if len(values) == len(items) else Items(member, items)
    if not is_given(member):
        return Unreadable(member)
    value = types.literal(member.value, wanted)
    if refuse_wide(member, value):
        return Unreadable(member)
    if not isinstance(value, str) or "{{" not in value:
        return Fixed(member, value)
    try:
        text = parse(value)
    except ExpressionSyntaxError as error:
        rest = value[error.at :].partition("\n")[0][:30].strip()
        place = f", at `{rest}`" if rest else ""
        member.error("expression.syntax", f"{member.name}: {error.message}{place}")
        return Unreadable(member)
    for name in sorted(text.packaged):
        library.filter(name, member)
    return Computed(member, text)


def read_members(member: Member, wanted: Type, library: Library, verbatim: str | None = None) -> MapTerm:
    """The text under the key `verbatim` is not searched for expressions."""
    if not member.is_mapping and not member.is_absent:
        member.error(STRUCTURE, f"{member.name} is a mapping from names to values")
    members = {
        key: Fixed(entry, entry.spelling())
        if key == verbatim and entry.spelling() is not None
        else read_term(entry, wanted.at(key) or ANY, library)
        for key, entry in member.entries()
    }
    return MapTerm(member, members)


def read_type(member: Member) -> Type:
    tidy = Member(_tidied(member), member.name, member.position, member.report)
    declared = types.read_type(tidy, STRUCTURE)
    return ANY if refuse_wide(member, list(_constants(declared))) else declared


def _tidied(member: Member) -> object:
    """Returns a type's declaration without its unknown keys, which are reported under their own code."""
    if not member.is_mapping:
        return member.value
    has_unknown_keys = any(key not in keys.TYPE and not key.startswith("x-") for key in member.value)
    member = shaped(member, keys.TYPE)
    if has_unknown_keys and not any(key in member for key in ("type", "fields", "enum")):
        return "any"
    values = {key: entry.value for key, entry in member.entries() if key in keys.TYPE}
    if "items" in member:
        values["items"] = _tidied(member["items"])
    if (fields := member["fields"]).is_mapping:
        values["fields"] = _like(fields, {name: _tidied(entry) for name, entry in fields.entries()})
    return _like(member, values)


def _like(member: Member, values: dict[str, object]) -> Mapping:
    mapping = Mapping()
    mapping.update(values)
    mapping.positions = member.value.positions
    return mapping


def refuse_wide(member: Member, value: Value) -> bool:
    """Reports an integer beyond 64 bits, and returns whether there was one."""
    if is_wide := _is_too_wide(value):
        message = "has an integer beyond 64 bits; put it in quotes to have it as text"
        member.error(STRUCTURE, f"{member.name} {message}")
    return is_wide


def _constants(declared: Type) -> Iterator[Value]:
    yield from declared.enum or ()
    if declared.default is not UNSET:
        yield declared.default
    for inner in filter(None, (declared.items, *(declared.fields or {}).values())):
        yield from _constants(inner)


def _is_too_wide(value: Value) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_too_wide, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int) and not workfile_json.INT_MIN <= value <= workfile_json.INT_MAX
