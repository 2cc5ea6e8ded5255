"""The code of a Workfile or a graph: its parsed value, without comments, layout or descriptions."""

from perdure.definition.canonical_json import sha256
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.yaml import members
from perdure.languages.descriptions import Code


def parsed_code(path: str, content: bytes) -> Code:
    root = members.load(path, content, Report())
    inputs = (member for _, member in root["inputs"].entries())
    for member in (root, root["workflow"], *inputs, *root["nodes"].items()):
        if member.is_mapping:
            member.value.pop("description", None)
    return Code(sha256(ascii(root.value).encode()), content.decode(errors="replace"))
