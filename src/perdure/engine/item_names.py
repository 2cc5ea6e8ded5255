"""Works out what people call the items of a loop."""

from collections.abc import Sequence

from perdure.engine import semantics, step_path
from perdure.engine.requests import NameItems, Program
from perdure.engine.semantics import Rule

_NAMING_MEMBERS = "name", "host", "hostname", "id"
_LONGEST = 64


def name_items(loop: str, items: Sequence[object], *, are_given: bool) -> Program[None]:
    """`are_given` says that the items stand in the source or the run's props, and so come of no secret."""
    if (yield from semantics.applies(Rule.ITEM_LABELS)):
        labels = [] if _only_count(items) else [_label(item) for item in items]
        yield NameItems(step_path.untried(loop), labels if any(labels) else [], are_given)


def _only_count(items: Sequence[object]) -> bool:
    """Labels such as 1, 2 and 3 would say no more than the indexes do."""
    return any(items == list(range(first, first + len(items))) for first in (0, 1))


def _label(item: object) -> str:
    """Long text gets none. It is never cut short, since no mask would find a part of a secret."""
    if isinstance(item, dict):
        item = next((item[key] for key in _NAMING_MEMBERS if key in item), None)
    is_small_number = type(item) is int and abs(item) < 10**18
    text = item if isinstance(item, str) else str(item) if is_small_number else ""
    return text if len(text) <= _LONGEST and text.isprintable() else ""
