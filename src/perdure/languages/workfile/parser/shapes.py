"""Reads mappings with fixed keys, names, and constants, which may not be computed."""

import re
from collections.abc import Collection, Iterable

from msgspec import UNSET

from perdure.definition import times, workfile_json
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Mapping, Scalar
from perdure.languages.workfile.expressions.parsing import KEYWORDS
from perdure.languages.workfile.parser.keys import KINDS, STEP, Table
from perdure.languages.workfile.syntax import RESERVED

STRUCTURE = "document.structure"
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# What other workflow languages call the same thing.
_SYNONYMS = {
    "if": "when",
    "name": "id",
    "args": "with",
    "items": "in",
    "else": "default",
    "max_attempts": "attempts",
    "retries": "retry",
    "sleep": "wait",
}


def nearest(member: Member, word: str, known: Iterable[str]) -> str | None:
    return member.report.suggestion(word, known).removeprefix(" (did you mean ").removesuffix("?)") or None


def shaped(member: Member, table: Table, rivals: Collection[str] = ()) -> Member:
    """Reports unknown and missing keys. At most one of the `rivals` is meant to be there.

    Returns the member with each misspelt key under its right name, so that one typo is reported once.
    """
    what = member.name or "a Workfile"
    if not member.is_mapping:
        member.error(STRUCTURE, f"{what} is a mapping, with keys such as {', '.join(list(table)[:5])}")
        return member
    meant: dict[str, str] = {}
    for key in [key for key in member.value if key not in table and not key.startswith("x-")]:
        near = _SYNONYMS[key] if _SYNONYMS.get(key) in table else nearest(member, key, table)
        hint = f" (did you mean {near}?)" if near else f"; it takes {', '.join(table)}"
        if not near and key in STEP and key not in KINDS and member.name.rpartition(".")[2] in KINDS:
            hint = "; that is a key of the step, so indent it like id"
        member[key].error("document.unknown_key", f"{what} has no key {key}{hint}")
        has_rival = near in rivals and any(rival in member or rival in meant for rival in rivals)
        if near and near not in member and not has_rival:
            meant.setdefault(near, key)
    if meant:
        mended = Mapping()
        for key, written in ({key: key for key in member.value} | meant).items():
            mended[key], mended.positions[key] = member.value[written], member.value.positions[written]
        member = Member(mended, member.name, member.position, member.report)
    for key, spec in table.items():
        if spec.is_required and key not in member:
            member.error(
                STRUCTURE, f"{what} needs {key}: {spec.description[0].lower()}{spec.description[1:]}"
            )
    return member


def is_given(member: Member) -> bool:
    return member.value is not UNSET


def named(member: Member, what: str) -> list[tuple[str, Member]]:
    """Returns the entries of a mapping, and reports it if it is empty."""
    if is_given(member) and not (member.is_mapping and member.value):
        member.error(STRUCTURE, f"{member.name} maps {what}, and has at least one")
    return list(member.entries())


def check_name(name: str, at: Member, taken: Collection[str] = (*RESERVED, *KEYWORDS)) -> None:
    if not NAME.fullmatch(name):
        mended = re.sub(r"\W+", "_", name, flags=re.ASCII)
        hint = f" (did you mean {mended}?)" if NAME.fullmatch(mended) and mended.strip("_") else ""
        message = f"{name!r} is not a name: that has letters, digits and _, and no digit first{hint}"
        at.error("document.name", message)
    elif name in taken:
        at.error("document.name", f"{name} is reserved here; choose another name")


def name_of(member: Member) -> str:
    """Returns a checked name, or "" if there is none."""
    if name := text_of(member):
        check_name(name, member)
    return name or ""


def text_of(member: Member) -> str | None:
    """Returns text that must be known before the run, and so has no expression."""
    text = (member.spelling() or "").strip()
    if is_given(member) and not text:
        member.error(STRUCTURE, f"{member.name} is text that is not empty")
    elif "{{" in text:
        member.error(STRUCTURE, f"{member.name} is fixed before the run, so it cannot hold an expression")
        return None
    return text or None


def number_of(member: Member) -> int | float | None:
    value = member.value.value if isinstance(member.value, Scalar) else None
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def count_of(member: Member, default: int) -> int:
    if isinstance(count := number_of(member), int) and 1 <= count <= workfile_json.INT_MAX:
        return count
    if is_given(member):
        member.error(STRUCTURE, f"{member.name} is a whole number above 0{_constant(member)}")
    return default


def seconds_of(member: Member, *, may_be_zero: bool = True) -> float | None:
    length = times.duration(member.string() or "")
    if length is not None and (length.total_seconds() > 0 or (may_be_zero and not length)):
        return length.total_seconds()
    if is_given(member):
        bound = "" if length is None else " that is not negative" if may_be_zero else " above 0"
        member.error(
            STRUCTURE, f"{member.name} is a duration{bound}{_constant(member)}: {times.DURATION_FORM}"
        )
    return None


def _constant(member: Member) -> str:
    return ", not an expression" if "{{" in (member.string() or "") else ""
