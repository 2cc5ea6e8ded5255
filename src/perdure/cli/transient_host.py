"""Hosts a run that is not kept, for `run` and `test`."""

import contextlib
import os
from pathlib import Path

from perdure.cli.host import Foreground
from perdure.cli.output.console import console
from perdure.cli.output.stop_reason import explain
from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic
from perdure.languages.options import Options
from perdure.remote.routing import Fleet
from perdure.runs import lifecycle, status
from perdure.runs.actors import decider, default_actor
from perdure.runs.load import Candidate
from perdure.store.sqlite.inbox import CANCEL, Inbox, Message

_LEFT = Diagnostic(
    "error",
    "wait.unanswered",
    "The question was left open; `perdure start` can wait for an answer, an event or a decision",
)


class Once(Foreground):
    """Nothing can resume it, so a first signal cancels it and lets clean-up run. A second stops it."""

    was_signalled = False

    def execute(
        self,
        candidate: Candidate,
        props: JsonObject,
        how: Options,
        directory: Path | None = None,
        fleet: Fleet | None = None,
    ) -> Diagnostic | None:
        """Returns why the document failed."""
        actor, self.patience = default_actor(), "timers"
        invocation = lifecycle.Invocation(
            self, os.environ, actor, directory, self._secret_detection, options=how, fleet=fleet
        )
        with self._hosting():
            ending = lifecycle.start(self.store, candidate, props, invocation)
        assert self._run_id is not None
        self.at_stop(self._run_id)
        if ending == "failed":
            return status.status(self.store, self._run_id).failure
        if self._has_stopped:
            console.say("\n".join(explain(status.status(self.store, self._run_id))))
        return _LEFT if ending == "suspended" else None

    def _on_signal(self, *_: object) -> None:
        is_first, self.was_signalled = not self.was_signalled, True
        self._signalled = True
        if is_first and self._run_id:
            with contextlib.suppress(Exception):
                Inbox(self.store.files(self._run_id)).post(CANCEL, Message(decider()))
                self._signalled = False
