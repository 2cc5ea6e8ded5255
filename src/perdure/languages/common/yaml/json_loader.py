"""Reads JSON into the values that the YAML loader gives.

The YAML parser cannot do this, because it accepts a trailing comma and refuses an escaped emoji.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from perdure import limits
from perdure.definition.canonical_json import is_unicode
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.source import Source
from perdure.languages.common.yaml.loader import scalar
from perdure.languages.common.yaml.nodes import Mapping, Sequence
from perdure.lazy_regex import lazily

_TOKEN = lazily(r'"(?:[^"\\]++|\\.)*+"|[][{}]|[^][{}\s,:]+')


def load(source: Source) -> Any:
    try:
        json.loads(source.text, parse_int=str)
    except json.JSONDecodeError as error:
        raise _error(source, error.msg.removesuffix(" at"), error.pos) from None
    except RecursionError:
        raise _error(source, f"it nests more than {limits.DATA_DEPTH} deep", 0) from None
    # The text is known to be JSON, so this second pass only has to note where things are.
    builder = _Builder(source)
    return builder.value(next(builder.tokens), 0)


class _Builder:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.tokens = _TOKEN.finditer(source.text)
        self._count = 0

    def value(self, token: re.Match[str], depth: int) -> Any:
        self._count += 1
        if depth > limits.DATA_DEPTH:
            raise _error(self._source, f"it nests more than {limits.DATA_DEPTH} deep", token.start())
        if self._count > limits.YAML_NODES:
            raise _error(self._source, f"it has more than {limits.YAML_NODES:,} values", token.start())
        if token[0] == "{":
            return self._mapping(depth)
        if token[0] == "[":
            items = Sequence()
            for item in self._until("]"):
                items.positions.append(self._source.position(item.start()))
                items.append(self.value(item, depth + 1))
            return items
        if token[0].startswith('"'):
            if not is_unicode(text := json.loads(token[0])):
                raise _error(self._source, "a string holds half of a surrogate pair", token.start())
            return text
        if isinstance(value := scalar(token[0], wide=True), str):
            raise _error(self._source, "a number is out of range", token.start())
        return value

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        for token in self._until("}"):
            if (key := self.value(token, depth)) in mapping:
                first = mapping.positions[key].line
                raise _error(
                    self._source, f"the key {key!r} is given twice, first on line {first}", token.start()
                )
            self._count -= 1
            mapping.positions[key] = self._source.position(token.start())
            mapping[key] = self.value(next(self.tokens), depth + 1)
        return mapping

    def _until(self, end: str) -> Iterator[re.Match[str]]:
        while (token := next(self.tokens))[0] != end:
            yield token


def _error(source: Source, fault: str, index: int) -> WorkflowCandidateError:
    return source.error("json.invalid", f"invalid JSON: {fault}", index)
