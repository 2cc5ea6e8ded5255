"""Which of a run's steps belong to each part of its workflow's outline, and so how that part stands."""

from perdure.errors import PerdureError
from perdure.lazy_regex import lazily
from perdure.runs.load import workflow_of
from perdure.web.views import captions
from perdure.web.views.context import Reading
from perdure.web.views.outline import Outline, Part, chain, outline
from perdure.web.views.steps import Outcome, Step, above, most_pressing

_PASS = lazily(r"\[\d+\]")
_ENDED: tuple[Outcome, ...] = "failed", "cancelled", "succeeded", "reused", "suppressed", "superseded"


def standings(reading: Reading) -> tuple[Outline, list[tuple[Outcome, int]]]:
    """For each part its outcome, and how many steps it stands for."""
    if (known := _outline(reading)) is None:
        parts = [Part(step.path, captions.title(reading, step)) for step in reading.steps]
        return chain(parts), [(step.outcome, 1) for step in reading.steps]
    own: list[list[Outcome]] = [[] for _ in known.parts]
    inner: dict[int, list[Outcome]] = {}
    finder = _Finder(reading, known.parts)
    for step in reading.steps:
        if (index := finder.part_of(step)) is not None:
            own[index].append(step.outcome)
        # A step that encloses others has no record before it ends.
        for index in finder.around(step) if step.depth == 0 or most_pressing([step.outcome]) else ():
            inner.setdefault(index, []).append(step.outcome)
    between: Outcome = "running" if reading.run.executing else "stopped"
    return known, [
        (_together(outcomes), len(outcomes))
        if outcomes
        else (most_pressing(inner[index]) or between, 1)
        if index in inner and not reading.run.progress.close
        else ("cancelled" if index in inner else "pending", 0)
        for index, outcomes in enumerate(own)
    ]


def _outline(reading: Reading) -> Outline | None:
    """None for a version-1 run, and where this installation cannot read the workflow."""
    try:
        known = outline(workflow_of(reading.database.bundle)) if reading.database.bundle else None
    except PerdureError:
        return None
    return known if known and known.parts else None


def _together(outcomes: list[Outcome]) -> Outcome:
    return most_pressing(outcomes) or next((each for each in _ENDED if each in outcomes), "skipped")


class _Finder:
    def __init__(self, reading: Reading, parts: list[Part]) -> None:
        self._reading, self._parts = reading, parts
        self._by_path: dict[str, list[int]] = {}
        for index, part in enumerate(parts):
            if part.path is not None:
                self._by_path.setdefault(part.path, []).append(index)
        self._by_position = {part.position: index for index, part in enumerate(parts) if part.position}
        self._by_text: dict[str, list[int]] = {}
        for index, part in enumerate(parts):
            for text in dict.fromkeys((part.label, part.detail.removesuffix(" …"))):
                self._by_text.setdefault(text, []).append(index)

    def part_of(self, step: Step) -> int | None:
        if not self._by_path:
            return self._of_runbook(step)
        found = self._by_path.get(_PASS.sub("", step.path), [])
        if len(found) > 1:
            # The cases of a route, and a step's handlers, may use the same IDs.
            records = self._reading.inspection.steps
            routes = (records[path] for path in above(step.path) if path in records)
            taken = {(_PASS.sub("", each.path), each.branch) for each in routes}
            at = [each for each in found if self._parts[each].position == step.position]
            found = at or [each for each in found if taken.issuperset(self._parts[each].cases)]
        return found[0] if found else None

    def around(self, step: Step) -> list[int]:
        outer = (self._by_path.get(path, ()) for path in above(_PASS.sub("", step.path)))
        return [found[0] for found in outer if len(found) == 1]

    def _of_runbook(self, step: Step) -> int | None:
        """An inherited step has the position that it had in another file, so its ID or text comes first."""
        if step.is_inherited and step.first:
            told, text = step.first.description.get("request"), step.first.name.partition(":")[2]
            text = str(told.get("message", "")) if isinstance(told, dict) else text
            for key in (step.path.rpartition(".")[2], text.strip().partition("\n")[0][:70]):
                if len(found := self._by_text.get(key, [])) == 1:
                    return found[0]
        return self._by_position.get(step.position) if step.position else None
