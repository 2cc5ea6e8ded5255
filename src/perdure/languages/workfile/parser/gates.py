"""Reads the steps `approve` and `ask`."""

from perdure.languages.common import types
from perdure.languages.common.types import ANY, STRING, Type
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile import syntax
from perdure.languages.workfile.parser import keys
from perdure.languages.workfile.parser.reader import StepParser
from perdure.languages.workfile.parser.shapes import STRUCTURE, shaped

_RULES = {"count": ANY, "from": Type("list", items=STRING), "not_starter": ANY, "expires": ANY}


def read_approve(reader: StepParser, step: Member, pointer: str) -> syntax.Kind | None:
    if step["approve"].spelling() is not None:
        return syntax.Gate(reader.term(step["approve"], STRING), {}, None)
    return _gate(reader, shaped(step["approve"], keys.APPROVE), None)


def read_ask(reader: StepParser, step: Member, pointer: str) -> syntax.Kind | None:
    member = shaped(step["ask"], keys.ASK)
    return _gate(reader, member, types.read_fields(member["fields"], STRUCTURE))


def _gate(reader: StepParser, member: Member, form: Type | None) -> syntax.Gate | None:
    if not member.is_mapping:
        return None
    rules = {key: reader.term(member[key], wanted) for key, wanted in _RULES.items() if key in member}
    return syntax.Gate(reader.term(member["message"], STRING), rules, form)
