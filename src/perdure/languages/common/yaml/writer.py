"""Writes JSON values as YAML that reads back the same under YAML 1.1 and 1.2."""

import re

import yaml

from perdure.definition.canonical_json import Json


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)
# PyYAML quotes what YAML 1.1 would take for a number. These are numbers only in 1.2.
_NUMBER = re.compile(r"(?:[-+]?(?:\.[0-9]+|[0-9]+\.?[0-9]*)(?:[eE][-+]?[0-9]+)?|0o[0-7]+)\Z")
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-+.0123456789"))


def dump(value: Json) -> str:
    """Returns the YAML without a final newline, unless the last string in the value needs it."""
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**31)
    text = text.removesuffix("...\n") if text.endswith("\n...\n") else text
    return text[:-1] if yaml.safe_load(text[:-1]) == value else text
