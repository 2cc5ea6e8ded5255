"""What an approval's answer looks like, whoever asks for it."""

from perdure.definition.canonical_json import Json

SCHEMA = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}


def is_approval(answer: Json) -> bool:
    return isinstance(answer, dict) and answer.get("approved") is True
