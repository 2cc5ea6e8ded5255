"""Validates YAML as a stream of events, so that no alias is expanded and no tag is run."""

from typing import Any

import yaml

from perdure import limits
from perdure.builds.validators.faults import CannotValidate, InvalidContent
from perdure.builds.validators.reading import BLOCK, File
from perdure.languages.common.yaml import loader

_TOO_DEEP = f"it nests more than {limits.MARKUP_DEPTH:,} deep"


class _Feed:
    def __init__(self, file: File) -> None:
        self._file = file
        self.since_event = 0

    def read(self, size: int = BLOCK) -> bytes:
        if self.since_event > limits.TOKEN_BYTES:
            raise CannotValidate(f"a scalar or comment is longer than {limits.size(limits.TOKEN_BYTES)}")
        self.since_event += size
        return self._file.read(size)


def check(file: File) -> None:
    try:
        _follow(_Feed(file))
    except yaml.MarkedYAMLError as error:
        if error.problem == "exceeded maximum nesting depth":  # A newer libyaml gets there before we do.
            raise CannotValidate(_TOO_DEEP) from None
        # libyaml's words are fixed text. PyYAML's own parser quotes the file, which may hold a secret.
        problem = error.problem if loader.HAS_LIBYAML else "its syntax is wrong"
        cause = ", ".join(filter(None, [error.context, problem]))
        raise InvalidContent(cause + _where(error.problem_mark)) from None
    except yaml.reader.ReaderError as error:
        raise InvalidContent(f"{error.reason}, at offset {error.position}") from None


def _where(mark: Any) -> str:
    """libyaml's marks are of a class of their own."""
    return f", on line {mark.line + 1}" if mark else ""


def _follow(feed: _Feed) -> None:
    anchors: set[str | None] = set()
    depth = 0
    for event in loader.events(feed):
        feed.since_event = 0
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise InvalidContent("an alias has no anchor" + _where(event.start_mark))
        elif isinstance(event, yaml.NodeEvent):
            if event.anchor:
                anchors.add(event.anchor)
                if len(anchors) > limits.MARKUP_NAMES:
                    raise CannotValidate(f"a document has more than {limits.MARKUP_NAMES:,} anchors")
            if isinstance(event, yaml.CollectionStartEvent) and (depth := depth + 1) > limits.MARKUP_DEPTH:
                raise CannotValidate(_TOO_DEEP)
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        else:
            anchors.clear()
