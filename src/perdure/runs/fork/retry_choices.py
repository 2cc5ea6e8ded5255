"""`retry --skip` and `retry --from`: finds the steps that they name, and what going back to one repeats."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from perdure.definition.canonical_json import fingerprint
from perdure.engine import step_path
from perdure.errors import WorkflowRequestError, some_of
from perdure.execution.skipped_steps import can_skip
from perdure.journal.gates import GateChange
from perdure.journal.graph_nodes import GraphNotes
from perdure.journal.records import ActionEnded, ActionOpening, Intent, OfStep, Record
from perdure.journal.writes import Write
from perdure.languages.workflow import Workflow
from perdure.runs.fork import failure_cut, inherit
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.fork.origin import Origin
from perdure.runs.holds import StepNames


def going_back(origin: Origin, after_failure: Inheritance, name: str) -> tuple[str, Inheritance]:
    """Returns the path of the step, and what a plain retry would inherit from before that step began."""
    steps = [record for record in origin.events if _is_of_workflow(record) and isinstance(record, OfStep)]
    begun = dict.fromkeys(record.step.owner for record in steps if not step_path.is_helper(record.step.owner))
    if (path := _named(origin, name, list(begun))) is None:
        raise WorkflowRequestError(
            f"--from names a step that the run has begun, and {name} is none; it began {some_of([*begun])}"
        )
    first = next(record for record in steps if step_path.is_within(record.step.untried, path))
    if first.sequence > failure_cut.failure(origin.events).sequence:
        raise WorkflowRequestError(
            f"step {path} began after the failure; --from names that or an earlier one"
        )
    earlier, settled = inherit.before(origin.events, first), {record.id for record in after_failure.events}
    events = [record for record in earlier.events if record.id in settled]
    kept = {record.id for record in events}
    return path, replace(
        after_failure,
        events=events,
        checkpoint=events[-1] if events else earlier.checkpoint,
        root=earlier.root,
        changes=earlier.changes,
        repeats=[record for record in earlier.repeats if record.id in settled and record.id not in kept],
        has_failed_step=True,
        undecided_changes=[],
        shared_paths=set(),
    )


def repeated_writes(origin: Origin, inherited: Inheritance) -> list[Write]:
    """The writes that took effect, and that a retry which goes back makes again."""
    paths = {record.step.path for record in inherited.repeats if isinstance(record, Intent)}
    return [write for write in origin.writes if write.fate == "done" and write.step.path in paths]


def gate_changes(origin: Origin, inherited: Inheritance, path: str) -> Iterator[GateChange]:
    """An approval was for making each write once, so it does not cover a second time."""
    unsafe = [
        record for record in inherited.repeats if isinstance(record, Intent) and record.effect == "write"
    ]
    if unsafe:
        listed = "\n".join(line.strip() for line in inherit.listing(unsafe).split("\n"))
        occasion = fingerprint([origin.events[-1].id, path])
        yield GateChange(f"the run goes back to step {path}, and makes again", None, occasion, listed)


def to_skip(
    origin: Origin, inherited: Inheritance, workflow: Workflow, names: Sequence[str]
) -> tuple[str, ...]:
    """Returns the paths that the names mean. Each is, or encloses, an action that the retry would take."""
    if not names:
        return ()
    kept = {record.id for record in inherited.events} - {record.id for record in inherited.unsettled}
    left = dict.fromkeys(
        record.step.untried
        for record in origin.events
        if isinstance(record, OfStep) and record.id not in kept and _is_skippable(record)
    )
    # The path of a step that the run has not come to is known only if it has an id, and is inside no other.
    begun = {record.step.untried for record in origin.events if isinstance(record, OfStep)}
    planned = (step for step in workflow.planned() if step.effect and not step.within)
    graph = GraphNotes(origin.events).report
    later = [*(step.id for step in planned if step.id), *(graph.steps if graph else ())]
    excluded = begun | workflow.gate_paths()
    left |= dict.fromkeys(path for path in later if path not in excluded)
    paths = []
    for name in names:
        if (path := _named(origin, name, list(left))) is None:
            choice = f"it can skip {some_of([*left])}" if left else "it has none that can be skipped"
            raise WorkflowRequestError(
                f"--skip names a command or action that the retry would take, and {name} is none that it"
                f" knows; {choice}. A gate is never skipped. To skip any other command, use --step"
            )
        paths.append(path)
    return tuple(dict.fromkeys(paths))


def _named(origin: Origin, name: str, paths: list[str]) -> str | None:
    """A name is a path, or that of something around steps, or the end of just one of those.

    Or else it is the label of a loop's item, such as web4 or web4.restart.
    """
    every = dict.fromkeys(each for path in paths for each in (*step_path.above(path), path))
    found = StepNames(every).paths(name) or [path for path in _by_label(origin, name) if path in every]
    if len(found) > 1:
        raise WorkflowRequestError(f"{name} could be {some_of(found)}; give the whole path")
    return found[0] if found else None


def _by_label(origin: Origin, name: str) -> Iterator[str]:
    for loop, labels in origin.progress.item_names.items():
        for index, label in enumerate(labels.value or ()):
            if label and f"{name}.".startswith(f"{label}."):
                yield step_path.indexed(loop, index) + name.removeprefix(label)


def _is_of_workflow(record: Record) -> bool:
    return record.coroutine.startswith("root")


def _is_skippable(record: Record) -> bool:
    if not isinstance(record, ActionOpening | ActionEnded) or record.background or not record.action:
        return False
    return _is_of_workflow(record) and can_skip(record.action, record.step.path, has_terms=record.has_terms)
