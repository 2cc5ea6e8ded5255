"""Hosts a run that is not kept, for `run` and `test`."""

import contextlib
from pathlib import Path

from perdure.cli.host import Foreground
from perdure.cli.output.console import console
from perdure.cli.output.stop_reason import explain
from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic
from perdure.execution.stepping_host import ShownStep, StepChoice
from perdure.languages.options import Options
from perdure.remote.routing import Fleet
from perdure.runs.client_types import ExecutionSetup
from perdure.runs.load import Candidate

_UNANSWERED = Diagnostic(
    "error",
    "wait.unanswered",
    "The question was left open; `perdure start` can wait for an answer, an event or a decision",
)


class TransientHost(Foreground):
    """Nothing can resume the run, so a first signal cancels it and lets its clean-up run. A second stops
    it."""

    was_signalled = False

    def execute(
        self,
        candidate: Candidate,
        props: JsonObject,
        how: Options,
        directory: Path | None = None,
        fleet: Fleet | None = None,
        env_files: tuple[Path, ...] = (),
    ) -> Diagnostic | None:
        """Returns why the workflow failed, if it did."""
        self.patience = "timers"
        with self.hosting():
            ending = self.client.start(
                candidate,
                props,
                ExecutionSetup(self, directory, options=how, fleet=fleet, env_files=env_files),
            )
        assert self.run_id is not None
        self.at_stop(self.run_id)
        if ending == "failed":
            return self.client.status(self.run_id).failure
        if self._ended_by_stop_step:
            console.say("\n".join(explain(self.client.status(self.run_id))))
        return _UNANSWERED if ending == "suspended" else None

    def choose(self, step: ShownStep) -> StepChoice:
        """Quitting counts as a signal does, so the person is then asked about the clean-up."""
        if (choice := super().choose(step)).word != "quit":
            return choice
        self._on_signal()
        return StepChoice("obsolete")

    def _on_signal(self, *_: object) -> None:
        is_first, self.was_signalled = not self.was_signalled, True
        self._signalled = True
        if is_first and self.run_id:
            with contextlib.suppress(Exception):
                self.client.request_cancel(self.run_id)
                self._signalled = False
