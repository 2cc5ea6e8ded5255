"""Finds the gates that every run of a Workfile reaches, with those of their rules that the text gives."""

from collections.abc import Iterator

from perdure.engine.approval import Rules
from perdure.errors import Position
from perdure.languages.workfile import syntax


def known_gates(document: syntax.WorkfileDocument) -> Iterator[tuple[Position, Rules]]:
    for step in document.main.steps if isinstance(document.main, syntax.Body) else ():
        if isinstance(step.kind, syntax.Gate) and not step.when:
            given = {
                key: term.value for key, term in step.kind.rules.items() if isinstance(term, syntax.Fixed)
            }
            people = tuple(given.get("from", ()))
            yield step.member.position, Rules(given.get("count", 1), people, given.get("not_starter", False))
