"""Names the step at which a run stands, for lists. It uses only facts, so that the index may keep it."""

from collections.abc import Iterator

from perdure.engine import step_path
from perdure.errors import Position
from perdure.runs.status import RunStatus
from perdure.store.models import ENDED


def current_step(run: RunStatus, call: str | None = None) -> str | None:
    """Returns the most pressing open step with a count of the others, or the step at which the run ended
    short. With `call`, only the steps of that child run count."""
    found: dict[str, Position | None] = {}
    for path, position in _candidates(run):
        owner = step_path.owner(path)
        own = owner if call is None else step_path.relative(owner, call)
        if own and not step_path.is_helper(own):
            found.setdefault(own, position)
    if not found:
        return None
    name, position = next(iter(found.items()))
    # A runbook's step without an ID has only a number, which its author has never seen.
    line = f" (line {position.line})" if position and step_path.last(name).name.isdigit() else ""
    return name + line + (f" +{len(found) - 1}" if len(found) > 1 else "")


def _candidates(run: RunStatus) -> Iterator[tuple[str, Position | None]]:
    progress = run.progress
    if close := progress.close:
        if path := close.conclusion.stop.step if close.conclusion.stop else close.failed_step:
            yield path, close.failed_at
    elif run.record.status not in ENDED:
        yield from ((hold.path, hold.location) for hold in run.holds)
        yield from ((wait.step, wait.location) for wait in run.waits if wait.step)
        for opening in (*progress.intents.values(), *progress.timers.values()):
            if not opening.background:
                yield opening.step.path, opening.position
