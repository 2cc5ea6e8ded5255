"""That the controls reported the work which a record shows. An adapter that sees none would else pass."""

from collections import Counter

from conformance.runner.canonical import Record
from conformance.runner.comparing import require

_WAITS = "wait", "timer"


class Effects:
    """Those of a root run and its descendants, so far."""

    def __init__(self) -> None:
        self._actions: Counter[str | None] = Counter()

    def add(self, effects: list[Record]) -> None:
        self._actions.update(each.get("step") for each in effects if each["kind"] == "action")

    def check(self, steps: Record, *, is_whole: bool) -> None:
        """`steps` are by path from the root, and `is_whole` if there are no others."""
        made = Counter({path: len(_dispatched(step)) for path, step in steps.items()})
        named = Counter({path: count for path, count in self._actions.items() if path})
        unseen = made - named
        require(
            unseen.total() <= self._actions[None],
            f"step {min(unseen, default='')} has an attempt that no control had among its effects",
        )
        for path in named - made:
            # A read that is under way, or was given up, need not be among the attempts.
            is_open = steps[path]["outcome"] in ("active", "cancelled") if path in steps else not is_whole
            require(is_open, f"the effects have a dispatch of {path} that is not among its attempts")


def _dispatched(step: Record) -> list[Record]:
    attempts = step.get("attempts", ())
    return [
        each for each in attempts if each["action"] not in _WAITS and each["dispatch"] != "not-dispatched"
    ]
