"""The paths that name steps. No other module builds their marks or takes them apart.

A path is text, because that is what records hold and what users type. It is a list of segments with dots
between them. A segment is a name and then any marks:

    deploy        a step of the author's, by its id or its ordinal
    $retry        a helper: a step that perdure adds to serve the step before it
    (catch)       a handler of the step before it
    deploy[3]     the fourth pass of a loop
    deploy@2      the second try
    deploy~1      the first redo, after a recovery

The functions here are called for every record, so each answers for a plain path without parsing it.
"""

import enum
import functools
from collections.abc import Iterator

from msgspec import Struct

from perdure.lazy_regex import lazily


class Role(enum.StrEnum):
    """What a segment is for, where the author did not name it. The value is its spelling in a path."""

    RETRY = "$retry"
    """A Workfile's pause before another attempt."""
    DELAY = "$delay"
    """The same in a runbook or a graph."""
    TIMEOUT = "$timeout"
    """The deadline of a step, or of the run if it is the whole path."""
    ATTEMPT = "$attempt"
    """The deadline of one try at a step that holds other steps."""
    INTERVAL = "$interval"
    """The pause between the passes of a loop."""
    AFTER = "$after"
    """The time for which a state waits for an event."""
    RECOVERY = "$recovery"
    """The pause before a recovery."""
    RECOVER = "$recover"
    """The hold of a step whose recoveries are used up."""
    CHILD = "$child"
    """The wait that stands for a child run."""
    NOTICE = "$notice"
    """The moment at which a caller learns that its child run has ended."""
    TURN = "$turn"
    """One request to an agent's model."""
    AGAIN = "$again"
    """An approval that is asked for again, because what it covered has changed."""
    EXPIRES = "$expires"
    """The deadline of a gate."""
    RUN = "$run"
    """The read of the run's own ID and start time."""
    LOOK = "$look"
    """A read of the clock that lets a deadline interrupt a runbook's pure work."""
    SURVEY = "$survey"
    LOOKUP = "$lookup"
    MEASURE = "$measure"
    COLLECT = "$collect"
    VALIDATE = "$validate"
    SCREEN = "$screen"
    PUBLISH = "$publish"
    """This and the six before it are the stages of a build."""

    CATCH = "(catch)"
    FINALLY = "(finally)"
    UNDO = "(undo)"
    RECONCILE = "(reconcile)"
    ON_EXHAUSTED = "(on_exhausted)"
    SOURCE = "(source)"


class Segment(Struct, frozen=True):
    text: str
    """As it stands in the path, with its marks."""
    name: str
    role: Role | None = None
    index: int | None = None
    try_number: int = 1
    redo_number: int = 0

    @property
    def is_helper(self) -> bool:
        return self.name.startswith("$")

    @property
    def is_handler(self) -> bool:
        return self.name.startswith("(")


_ROLES = {role.value: role for role in Role}
_SEGMENT = lazily(r"(?s)(.*?)((?:[@~]\d+|\[\d+\])*)")
_MARK = lazily(r"([@~\[])(\d+)")
_TRY_OR_REDO = lazily(r"[@~]\d+")
_BOUNDARY = lazily(r"[.\[]")


def segments(path: str) -> list[Segment]:
    return [_segment(text) for text in path.split(".")] if path else []


def last(path: str) -> Segment:
    return _segment(path.rpartition(".")[2])


@functools.lru_cache(maxsize=1024)
def _segment(text: str) -> Segment:
    parts = _SEGMENT.fullmatch(text)
    assert parts is not None
    name = parts[1]
    marks = {sign: int(digits) for sign, digits in _MARK.findall(parts[2])}
    # A helper may have a number in its name, as $validate2 has.
    found = _ROLES.get(name.rstrip("0123456789"))
    return Segment(text, name, found, marks.get("["), marks.get("@", 1), marks.get("~", 0))


def role(path: str) -> Role | None:
    """The role of the last segment."""
    return last(path).role if "$" in path or "(" in path else None


def has_role(path: str, *roles: Role) -> bool:
    """Whether any segment has one of these roles."""
    return ("$" in path or "(" in path) and any(segment.role in roles for segment in segments(path))


def is_helper(path: str) -> bool:
    """Whether perdure added this step. A step in a handler is the author's."""
    return "$" in path


def untried(path: str) -> str:
    """The path without its try and redo numbers, which is how users name the step."""
    return _TRY_OR_REDO.sub("", path) if "@" in path or "~" in path else path


def owner(path: str) -> str:
    """The untried path of the step that a helper serves. Any other step owns itself, and so does a helper of
    the whole run, such as $publish."""
    return untried(path).partition(".$")[0] if "$" in path or "@" in path or "~" in path else path


def parent(path: str) -> str:
    """The path without its last segment."""
    return path.rpartition(".")[0]


def without(path: str, *roles: Role) -> str:
    """The path without its last segment if that has one of these roles, and otherwise the path itself."""
    return parent(path) if ("$" in path or "(" in path) and last(path).role in roles else path


def before(path: str, wanted: Role) -> str | None:
    """What precedes the innermost segment with this role: `a` for `a.(catch).b`. None if there is none."""
    if wanted not in path:
        return None
    while path and last(path).role is not wanted:
        path = parent(path)
    return parent(path) if path else None


def without_index(path: str) -> str:
    """The loop of which this path is a pass: `a` for `a[3]`. Any other path is returned as it is."""
    return path.rpartition("[")[0] if path.endswith("]") else path


def is_within(path: str, *roots: str) -> bool:
    """Whether it is the path of one of these steps, or of anything inside one."""
    return f"{path}.".startswith(tuple(root + mark for root in roots for mark in ".["))


def above(path: str) -> Iterator[str]:
    """The paths that this one is inside, outermost first: `a` and `a[3]` for `a[3].b`."""
    return (path[: boundary.start()] for boundary in _BOUNDARY.finditer(path))


def relative(path: str, call: str) -> str | None:
    """The path as the child run at `call` names it, or None if the step is not the child's. The call's own
    helpers and handlers belong to the caller."""
    rest = path.removeprefix(f"{call}.")
    return None if rest == path or rest.startswith(("(", "$")) else rest


def join(path: str, *names: str) -> str:
    """The path of a step, a helper or a handler under `path`, which is empty for the run itself."""
    return ".".join((path, *names) if path else names)


def numbered(path: str, helper: Role, number: int) -> str:
    """The path of one of several like helpers of a step, such as page.$validate2."""
    return f"{path}.{helper}{number}"


def indexed(path: str, index: int) -> str:
    return f"{path}[{index}]"


def tried(path: str, number: int, *, mark_first: bool = False) -> str:
    """The path of a try, counted from 1. Only a runbook marks the first."""
    return f"{path}@{number}" if number > 1 or mark_first else path


def redone(path: str, number: int) -> str:
    """The path of a step after `number` recoveries."""
    return f"{path}~{number}" if number else path
