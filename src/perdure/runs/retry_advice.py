"""Works out how to go on from a failed run, so that no command is recommended that would be refused.

It asks the very checks that a retry makes. A missing secret or program is left to whoever types the command.
"""

import contextlib
from collections.abc import Iterator, Mapping

from msgspec import Struct

from perdure.errors import PerdureError, WorkflowCandidateError, WorkflowDivergenceError
from perdure.execution.host import Host
from perdure.next_commands import command
from perdure.runs import control_status, next_actions
from perdure.runs.client_types import Amendment
from perdure.runs.fork import inherit
from perdure.runs.fork.obstacles import obstacles as find_obstacles
from perdure.runs.fork.origin import Origin
from perdure.runs.invocation import Invocation
from perdure.runs.load import path_and_selector
from perdure.runs.status import RunStatus
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.paths import Store

_OBSTACLES = {
    "already-continued": "It has been retried, and that run is no longer stored.",
    "cleaned-up": "Clean-up ran after the failure, and may have undone steps that a retry takes as done.",
    "write-in-doubt": "Its clean-up was cut off, and a retry may repeat that.",
    "folder-lost": "The files of its <TempDir> are gone, though the steps that made them count as done.",
    "source-changed": "The source of a node has changed, and a retry does not run that node again.",
}


class Advice(Struct, frozen=True):
    sentence: str
    command: str | None = None


def ways_on(store: Store, run: RunStatus, environment: Mapping[str, str]) -> list[Advice]:
    """For a stored run that has failed, and is no build. The first command is the one to prefer."""
    run_id = run.record.run_id
    if latest := control_status.latest_successor(store, run.record):
        sentence = f"It has been retried. The latest retry is {latest.run_id} ({latest.status}):"
        advice = [Advice(sentence, command("status", latest.run_id))]
    elif next_actions.keeps_enough_to_go_on(run):
        advice = list(_retries(store, run, environment))
    else:
        advice = []
    if control_status.lock_state(store, run) == "kept":
        advice.append(Advice("It keeps its lock for a retry. To release that:", command("unlock", run_id)))
    return advice


def _retries(store: Store, run: RunStatus, environment: Mapping[str, str]) -> Iterator[Advice]:
    run_id = run.record.run_id
    try:
        with open_run(store.files(run_id), run_id) as database:
            origin = Origin(database)
            obstacles, first_event = find_obstacles(store, origin), inherit.before_any_write(origin.events).id
            directory = origin.locations.directory
    except PerdureError as error:
        yield Advice(f"It cannot be retried: {error}")
        return
    is_isolated = run.progress.settings and run.progress.settings.isolated
    place = ("--dir", "DIR") if directory and not is_isolated and not directory.is_dir() else ()
    flags = (*place, "--force") if obstacles else place
    if place:
        yield Advice(f"Its directory, {directory}, is gone, so name another.")
    yield from (Advice(_OBSTACLES[code]) for code in obstacles)
    if obstacles and "already-continued" not in obstacles:
        again = command("fork", run_id, options=("--at", first_event, *place))
        yield Advice("Remove the cause, and do all of it again with:", again)
    words = (run_id, "FILE") if run.needs_correction else (run_id,)
    yield Advice(_headline(run, is_forced=bool(obstacles)), command("retry", *words, options=flags))
    if run.edits and (misfit := _misfit(store, run_id, run.edits.source, environment)):
        yield Advice(f"{run.edits.difference}. A retry cannot use the edits: {misfit}")
    elif run.edits:
        edited = command("retry", run_id, run.edits.source, options=flags)
        yield Advice(f"{run.edits.difference}. To use the edits:", edited)


def _headline(run: RunStatus, *, is_forced: bool) -> str:
    if is_forced:
        return "If that does no harm, go on from the failure all the same:"
    if run.failure and run.failure.code in ("approval.declined", "approval.expired"):
        return "Ask again, in a new run that goes on from there, with:"
    if run.needs_correction:
        return "The workflow raised this itself. Correct its file, and go on from there:"
    return "Remove the cause, and go on from there. A corrected file may follow the ID:"


def _misfit(store: Store, run_id: str, source: str, environment: Mapping[str, str]) -> str | None:
    """Says why a retry would refuse the edited file, if that is for the sake of the file."""
    from perdure.runs.start_fork import planned_fork

    given = Amendment(*path_and_selector(source)), Invocation(Host(), environment, "")
    with contextlib.suppress(PerdureError):
        try:
            with planned_fork(store, run_id, *given, None, is_retry=True, force=True) as fork:
                fork.check()
        except (WorkflowCandidateError, WorkflowDivergenceError) as error:
            return str(error)
    return None
