"""Finds the part of its workflow's outline that each of a run's steps belongs to."""

from collections.abc import Iterable

from msgspec import Struct

from perdure.engine import step_path
from perdure.errors import PerdureError
from perdure.journal.steps import StepNode
from perdure.languages.descriptions import Outline
from perdure.runs.inspect import Inspection
from perdure.runs.load import workflow_of


class Match(Struct, frozen=True, cache_hash=True):
    """The part that a step belongs to, and the parts around that, as indexes."""

    part: int | None
    around: tuple[int, ...] = ()


def matcher_of(inspection: Inspection) -> "Matcher | None":
    """Return None for a version-1 run, and where this installation cannot read the workflow."""

    def make() -> Matcher | None:
        if (bundle := inspection.database.bundle) is None:
            return None
        try:
            root = workflow_of(bundle)
            called = dict(root.with_callees(bundle.definition.entrypoint)) if inspection.call else {}
            workflow = called.get(inspection.summary.workflow) if inspection.call else root
            outline = workflow.outline() if workflow else None
        except PerdureError:
            return None
        return Matcher(outline) if outline and outline.parts else None

    return inspection.kept.remember("outline", inspection.call, make)


class Matcher:
    """Finds the part of each step. It is kept with the run's fold, and remembers its answers."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._by_path: dict[str, list[int]] = {}
        self._by_position = {
            part.position: index for index, part in enumerate(outline.parts) if part.position
        }
        self._by_text: dict[str, list[int]] = {}
        for index, part in enumerate(outline.parts):
            if part.path is not None:
                self._by_path.setdefault(part.path, []).append(index)
            for text in dict.fromkeys((part.label, part.detail.removesuffix(" …"))):
                self._by_text.setdefault(text, []).append(index)
        self._of_pattern: dict[str, Match] = {}
        self._of_step: dict[StepNode, Match] = {}

    def matches(self, inspection: Inspection, steps: Iterable[StepNode]) -> list[Match]:
        return [self._of_step.get(step) or self._match(inspection, step) for step in steps]

    def _match(self, inspection: Inspection, step: StepNode) -> Match:
        if not self._by_path:
            match = self._of_step[step] = Match(self._by_source(inspection, step))
            return match
        pattern = _without_passes(inspection.own_path(step.path) or step.path)
        candidates = self._by_path.get(pattern, [])
        if pattern not in self._of_pattern:
            outer = (self._by_path.get(path, ()) for path in step_path.above(pattern))
            around = tuple(parts[0] for parts in outer if len(parts) == 1)
            self._of_pattern[pattern] = Match(candidates[0] if candidates else None, around)
        match = self._of_pattern[pattern]
        if len(candidates) > 1:
            match = Match(self._among(candidates, inspection, step), match.around)
        if len(candidates) <= 1 or match.part is not None:
            self._of_step[step] = match
        return match

    def _among(self, candidates: list[int], inspection: Inspection, step: StepNode) -> int | None:
        """The cases of a route may use the same IDs. A route tells which it took only as it ends."""
        parts = self.outline.parts
        taken = {
            (_without_passes(inspection.own_path(route.path) or ""), route.branch)
            for route in inspection.tree.around(step)
        }
        at_position = [index for index in candidates if parts[index].position == step.position]
        found = at_position or [index for index in candidates if taken.issuperset(parts[index].cases)]
        return found[0] if found else None

    def _by_source(self, inspection: Inspection, step: StepNode) -> int | None:
        """An inherited step has the position that it had in another file, so its ID or text goes first."""
        if 0 < step.request <= inspection.run.progress.inherited_until and (
            request := inspection.read(step.request)
        ):
            asked = request.payload.arguments.get("request")
            text = (
                str(asked.get("message", "")) if isinstance(asked, dict) else request.name.partition(":")[2]
            )
            for key in step_path.last(step.path).text, text.strip().partition("\n")[0][:70]:
                if len(found := self._by_text.get(key, [])) == 1:
                    return found[0]
        return self._by_position.get(step.position) if step.position else None


def _without_passes(path: str) -> str:
    return (
        step_path.join("", *(segment.name for segment in step_path.segments(path))) if "[" in path else path
    )
