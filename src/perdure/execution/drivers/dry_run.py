"""Plays a rehearsal: shows each step as it would be taken, and takes none that could change anything.

This is the driver's half of `engine.dry_run.REHEARSAL`. Pauses are skipped and questions get a stand-in here,
and each action's handler makes its own. Only files are really read, and only JavaScript is really computed.
"""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from perdure.connectors import registry
from perdure.connectors.context import DryRunContext
from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.notes import Guess
from perdure.engine.requests import Action, Done, Dropped, Outcome, Step, Timer, Wait
from perdure.engine.run_dirs import RunFolders
from perdure.engine.scheduler import CutOff, Engine, NoteMade, Started, key_of
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow
from perdure.secrets.masking import Secrets


class Rehearsal:
    def __init__(self, directory: Path, secrets: Secrets, show: Callable[[str], None]) -> None:
        self._directory = directory
        self._secrets = secrets
        self._show = show
        self._context = DryRunContext(directory, self._say)

    def run(self, workflow: Workflow, props: JsonObject, options: Options) -> None:
        """Raises StepError where a run would be sure to fail."""
        folders = RunFolders(str(self._directory), f"{tempfile.gettempdir()}/perdure")
        program = workflow.program(props, replace(options, rehearsing=True), folders)
        with contextlib.closing(Engine(program)) as engine:
            self._play(engine)

    def _play(self, engine: Engine) -> None:
        while not engine.root.ended:
            replies: list[tuple[Step, Outcome | None]] = []
            for event in engine.advance():
                if isinstance(event, Started):
                    replies.append((event.request, self._outcome_of(event.request)))
                elif isinstance(event, CutOff):
                    replies.append((event.request, Dropped()))
                elif isinstance(event, NoteMade) and isinstance(event.note, Guess):
                    self._say(f"# {event.note.position}: {event.note.value}")
            for step, outcome in replies:
                if outcome and key_of(step) in engine.pending:
                    engine.complete(key_of(step), outcome)
        engine.root.result()

    def _outcome_of(self, step: Step) -> Outcome | None:
        """Returns None for a step that stays pending, as a deadline or a daemon does."""
        if isinstance(step, Wait):
            is_approval = step.request["kind"] == "approval"
            self._context.show_step(
                step, "asks, and is taken as approved" if is_approval else "asks", step.request["message"]
            )
            return Done({"approved": True} if is_approval else withheld.stand_in(step.step.path))
        if isinstance(step, Timer):
            if not step.background:
                self._context.show_step(step, f"waits {step.seconds:g}s")
            return None if step.background else Done()
        assert isinstance(step, Action)
        return registry.handler_class(step).dry_run(step, self._context)

    def _say(self, text: str) -> None:
        self._show(self._secrets.mask(withheld.named(text)))
