"""Step paths, and the keys of attempts."""

import re
from collections.abc import Iterable

from conformance.runner.canonical import Record

UNDO = ".(undo)"
_AUXILIARY = re.compile(r"(\.\((source|undo)\)(@\d+)?|\[\d+\])\Z")


def step_of(path: str) -> str:
    """A source, an undo and a tool call are no steps, but each belongs to one."""
    return _AUXILIARY.sub("", path)


def is_step(path: str) -> bool:
    return step_of(path) == path


def is_within(path: str, roots: Iterable[str]) -> bool:
    return any(f"{path}.".startswith((f"{root}.", f"{root}[")) for root in roots)


def runs_around(path: str, runs: Iterable[str]) -> list[str]:
    """From the root to the run that owns the path. A call's handlers belong to its caller."""
    children = (run for run in runs if path.startswith(f"{run}.") and not path.startswith(f"{run}.("))
    return ["root", *sorted(children, key=len)]


def key_of(action: Record) -> str:
    generation = f"@{action['generation']}" if "generation" in action else ""
    return f"{action['path']}{generation}#{action['attempt']}"


def path_of(key: str) -> str:
    return key.partition("#")[0].partition("@")[0]
