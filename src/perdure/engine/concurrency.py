"""Concurrency for languages, built from Spawn, Join and Stop.

Each combinator does its work in a branch of its own, so that it never joins a branch of its caller's.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

from msgspec.structs import replace

from perdure.engine.requests import Branch, Join, Program, Spawn, StepError, Stop, Timer
from perdure.engine.unknown_outcome import awaited

T = TypeVar("T")


def gather(programs: Iterable[Program[T]], limit: int | None = None) -> Program[list[T]]:
    """Runs at most `limit` programs at a time. The first failure cancels the rest, then is raised."""
    values: list[T] = yield from apart(_gather(programs, limit))
    return values


def within(timer: Timer, program: Program[T], what: str = "Step") -> Program[T]:
    """Runs `program`, cancelling it and failing with flow.timeout if `timer` fires first."""
    value: T = yield from apart(_within(replace(timer, background=True), program, what))
    return value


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


def _within(timer: Timer, program: Program[Any], what: str) -> Program[Any]:
    work: Branch = yield Spawn(program)
    yield Spawn(awaited(timer))
    if (yield Join()) is work:
        return work.result()
    yield Stop(work)
    raise StepError("flow.timeout", f"{what} timed out after {timer.seconds:g}s", timer.position).of(
        timer.step
    )


def ended(branch: Branch) -> Program[Branch]:
    """Waits for one of the caller's branches. Others that end meanwhile count as joined."""
    while not branch.ended:
        yield Join()
    return branch


def apart(program: Program[Any]) -> Program[Any]:
    """Whatever branches the program leaves behind are cancelled when it ends."""
    return (yield from ended((yield Spawn(program)))).result()
