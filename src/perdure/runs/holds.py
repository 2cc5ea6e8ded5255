"""Finds the held steps that a person names, and stores decisions on them, for `resolve` and `recover`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from perdure.engine import step_path
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowRequestError, some_of
from perdure.next_commands import command
from perdure.runs.status import OpenHold, RunStatus
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.inbox import Inbox, Message, about_hold


class StepNames:
    """Looks up steps by the names that a person may give them.

    A name is a step's exact path, or else its path as status shows it, or else the end of its path, or else
    the path of a loop, a pass or a block that the step is inside.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = dict.fromkeys(paths)
        self._by_shown: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._by_enclosing: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            for name in {step_path.untried(path), step_path.owner(path)}:
                self._by_shown[name].append(path)
            for name in _endings(path):
                self._by_ending[name].append(path)
            for name in {*step_path.above(path), *step_path.above(step_path.untried(path))}:
                self._by_enclosing[name].append(path)

    def paths(self, name: str) -> list[str]:
        if name in self._paths:
            return [name]
        return self._by_shown.get(name) or self._by_ending.get(name) or self._by_enclosing.get(name, [])


def _endings(path: str) -> Iterator[str]:
    """A number alone is left out, since the unnamed steps of every block have the same numbers."""
    segments = [segment.text for segment in step_path.segments(path)]
    for first in range(1, len(segments)):
        if not (ending := step_path.join(*segments[first:])).isdigit():
            yield ending


def named_holds(run_id: str, holds: Sequence[OpenHold], names: Sequence[str], advice: str) -> list[OpenHold]:
    """Returns the undecided hold that each name means, or without names the only undecided hold.

    `advice` tells a person what to do where that could be several holds.
    """
    if not names:
        return [_only_undecided(run_id, holds, advice)]
    by_path = {hold.step: hold for hold in holds}
    lookup = StepNames(by_path)
    chosen = []
    for name in names:
        if not (paths := lookup.paths(name)):
            raise _not_held(run_id, holds, name)
        chosen.append(_only_undecided(run_id, [by_path[path] for path in paths], advice))
    return list({hold.step: hold for hold in chosen}.values())


def _not_held(run_id: str, holds: Sequence[OpenHold], name: str) -> WorkflowRequestError:
    undecided = [hold.path for hold in holds if not hold.decision]
    candidates = f"; it holds {some_of(undecided)}" if undecided else ""
    return WorkflowRequestError(
        f"run {run_id} does not hold a step {name}{candidates}; see: {command('status', run_id)}"
    )


def undecided_holds(run_id: str, holds: Sequence[OpenHold]) -> list[OpenHold]:
    """Raises if there is none."""
    if undecided := [hold for hold in holds if not hold.decision]:
        return undecided
    if not holds:
        fault = "has no step to resolve"
    elif holds[0].code == EXHAUSTED and holds[0].decision == "again":
        fault = f"may recover step {holds[0].path} once more already, which its next resume does"
    else:
        fault = f"has had step {holds[0].path} resolved already (--{holds[0].decision})"
    raise WorkflowRequestError(f"run {run_id} {fault}; see: {command('status', run_id)}")


def _only_undecided(run_id: str, holds: Sequence[OpenHold], advice: str) -> OpenHold:
    undecided = undecided_holds(run_id, holds)
    if len(undecided) > 1:
        paths, see = some_of([hold.path for hold in undecided]), command("status", run_id)
        raise WorkflowRequestError(f"run {run_id} holds the steps {paths}, so {advice}; see: {see}")
    return undecided[0]


def post_decision(database: RunDatabase, run: RunStatus, hold: OpenHold, message: Message) -> None:
    Inbox(database.files).post(about_hold(run.cut_off[hold.step].step), message)
