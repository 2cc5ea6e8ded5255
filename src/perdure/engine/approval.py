"""The shape of the answer to an approval, in every form."""

from perdure.definition.canonical_json import Json

SCHEMA = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}


def is_approval(answer: Json) -> bool:
    return isinstance(answer, dict) and answer.get("approved") is True
