"""Concurrency for programs, built from Spawn and Join.

Each combinator does its work in a branch of its own, so that it never joins a branch of its caller's.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

from perdure.engine.requests import Branch, Join, Program, Spawn

T = TypeVar("T")


def gather(programs: Iterable[Program[T]], limit: int | None = None) -> Program[list[T]]:
    """Runs at most `limit` programs at a time. The first failure cancels the rest, then is raised."""
    values: list[T] = yield from apart(_gather(programs, limit))
    return values


def _gather(programs: Iterable[Program[T]], limit: int | None) -> Program[list[T]]:
    queue = iter(programs)
    branches: list[Branch] = []
    for program in islice(queue, limit):
        branches.append((yield Spawn(program)))
    joined = 0
    while joined < len(branches):
        (yield Join()).result()
        joined += 1
        for program in islice(queue, 1):
            branches.append((yield Spawn(program)))
    return [branch.value for branch in branches]


def ended(branch: Branch) -> Program[Branch]:
    """Waits for one of the caller's branches. Others that end meanwhile count as joined."""
    while not branch.ended:
        yield Join()
    return branch


def apart(program: Program[Any]) -> Program[Any]:
    """Runs a program in a branch of its own, so that any branches it leaves behind are cancelled."""
    return (yield from ended((yield Spawn(program)))).result()
