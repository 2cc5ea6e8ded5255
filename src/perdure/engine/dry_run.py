"""What a dry run does with each kind of step. No dry run changes anything outside the run.

A *rehearsal*, which is the dry run of a runbook or a graph, leaves the world alone altogether. Its driver
answers with stand-ins, so the program goes on as though each step had succeeded.

A *suppression*, which is the dry run of a Workfile, is a recorded run that really reads. The program leaves
out each write, and each step that uses the result of one.
"""

import enum
from collections.abc import Iterator

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.workfile_json import Value
from perdure.engine.requests import Effect, StepError


class Treatment(enum.Enum):
    CARRY_OUT = "The step is carried out."
    STAND_IN = "The step is shown, and a stand-in takes the place of its result."
    SKIP = "The step ends at once."
    SUPPRESS = "The step is left out, and so is each step that uses its result."


class DryRunPolicy(Struct, frozen=True, kw_only=True):
    reads: Treatment
    writes: Treatment
    delegated_writes: Treatment
    """For a write that its service can be told only to rehearse."""
    pauses: Treatment
    """For a pause that the author has asked for."""
    waits: Treatment
    """For a question, or a wait for an event."""

    def of(self, effect: Effect, *, is_delegated: bool = False) -> Treatment:
        """The treatment of an action."""
        if effect == "read":
            return self.reads
        return self.delegated_writes if is_delegated else self.writes


REAL_RUN = DryRunPolicy(
    reads=Treatment.CARRY_OUT,
    writes=Treatment.CARRY_OUT,
    delegated_writes=Treatment.CARRY_OUT,
    pauses=Treatment.CARRY_OUT,
    waits=Treatment.CARRY_OUT,
)
REHEARSAL = DryRunPolicy(
    reads=Treatment.STAND_IN,
    writes=Treatment.STAND_IN,
    delegated_writes=Treatment.STAND_IN,
    pauses=Treatment.SKIP,
    waits=Treatment.STAND_IN,
)
SUPPRESSION = DryRunPolicy(
    reads=Treatment.CARRY_OUT,
    writes=Treatment.SUPPRESS,
    delegated_writes=Treatment.CARRY_OUT,
    pauses=Treatment.SKIP,
    waits=Treatment.SUPPRESS,
)


class Suppressed(StepError):
    """Ends a step that a dry run leaves out. It goes no further than that step."""

    def __init__(self, request: str = "") -> None:
        """`request` describes the write, if the step is one."""
        super().__init__("flow.suppressed", "Suppressed by the dry run")
        self.request = request


SUPPRESSED = object()
"""What a suppressed step binds. It is not null, which a step may really give."""


def is_suppressed(value: Value) -> bool:
    """Whether any part of the value is suppressed."""
    return any(part is SUPPRESSED for part in parts(value))


def parts(value: Value) -> Iterator[Value]:
    """The value and all that is in it. What a shared list or map holds comes once."""
    seen, stack = set(), [value]
    while stack:
        yield (item := stack.pop())
        if isinstance(item, dict | list) and id(item) not in seen:
            seen.add(id(item))
            stack += item.values() if isinstance(item, dict) else item


def suppressed_members(value: Value, pointer: str = "") -> Iterator[str]:
    """The JSON Pointers to the suppressed parts of a value, in order."""
    if value is SUPPRESSED:
        yield pointer
    elif isinstance(value, dict | list) and is_suppressed(value):
        for key in workfile_json.ordered(value) if isinstance(value, dict) else range(len(value)):
            name = str(key).replace("~", "~0").replace("/", "~1")
            yield from suppressed_members(value[key], f"{pointer}/{name}")  # type: ignore[index]


def nulled(value: Value) -> Value:
    """The value with null for each part that is suppressed."""
    if not is_suppressed(value):
        return value
    if isinstance(value, dict):
        return {key: nulled(item) for key, item in value.items()}
    return list(map(nulled, value)) if isinstance(value, list) else None
