"""Finds the commands that may have outlived their executor, and removes what they leave behind."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from perdure.connectors.shell.process_group import ProcessGroup, alive_among, end_all
from perdure.engine.requests import StepId
from perdure.errors import Position, WorkflowStepAliveError
from perdure.journal.state import Progress
from perdure.next_commands import command
from perdure.store.local import process_log
from perdure.store.sqlite.paths import RunFiles


class Survivor(Struct, frozen=True):
    step: StepId
    group: ProcessGroup
    position: Position | None

    def __str__(self) -> str:
        return (
            f"step {self.step.path} ({self.position}) may still be running, as process group {self.group.id}"
        )

    def kill(self) -> None:
        kill_all([self])


def kill_all(found: Sequence[Survivor]) -> None:
    """Ends them together, with one grace period."""
    left = set(end_all(survivor.group for survivor in found))
    for survivor in found:
        if survivor.group in left:
            raise WorkflowStepAliveError(f"{survivor}, and cannot be killed by this user")


def survivors(files: RunFiles, progress: Progress, *, executing: bool = False) -> list[Survivor]:
    """While another process is `executing` the run, the commands under way are its own."""
    intents = progress.orphans if executing else progress.orphans | progress.intents
    noted = process_log.read(files.processes) if intents else {}
    groups = {step: ProcessGroup.decode(noted[step]) for step in intents if step in noted}
    alive = set(alive_among(groups.values()))
    return [Survivor(step, group, intents[step].position) for step, group in groups.items() if group in alive]


def refuse_if_alive(files: RunFiles, progress: Progress, run_id: str) -> None:
    if alive := survivors(files, progress):
        raise WorkflowStepAliveError(
            f"{alive[0]}; end it with: {command('resolve', run_id, options=('--kill',))}"
        )


def remove_bindings_file(step: StepId, key: str) -> None:
    """Under semantics 1, $PERDURE_BINDINGS named a file in the temporary folder, which a crash has left."""
    import tempfile

    Path(tempfile.gettempdir(), f"perdure-{key}-{step.attempt}.json").unlink(missing_ok=True)


def remove_bindings_files(progress: Progress) -> None:
    for step, intent in progress.intents.items():
        if intent.idempotency_key and "bindings" in intent.payload.arguments:
            remove_bindings_file(step, intent.idempotency_key)
