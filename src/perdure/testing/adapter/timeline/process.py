"""The process that executes a timeline's run."""

import contextlib
import multiprocessing
import traceback
from collections.abc import Collection
from multiprocessing.connection import Connection

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action
from perdure.errors import PerdureError
from perdure.runs import lifecycle
from perdure.runs.load import Candidate
from perdure.runs.open_run import locked_run
from perdure.runs.status import status
from perdure.store.models import ENDED
from perdure.testing.adapter import UnsupportedCase, dependencies
from perdure.testing.adapter.deployment import RUN_ID, Deployment, options_of, props_of
from perdure.testing.adapter.timeline.director import TimelineDirector


class ExecutorProcess:
    """A fork of the adapter. The adapter never executes the run, so a fork has no earlier state of it."""

    def __init__(
        self, deployment: Deployment, fences: Collection[str], candidate: Candidate | None = None
    ) -> None:
        """Without a candidate, it resumes the run."""
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=self._execute, args=(deployment, fences, candidate, theirs), daemon=True
        )
        self._process.start()
        self.instance = f"process {self._process.pid}"
        theirs.close()

    def ask(self, operation: JsonObject) -> tuple[JsonObject, list[Action]]:
        """Returns the observation, and the actions that have been dispatched since the last one."""
        if "restore" not in operation:  # Starting the process was the restore.
            with contextlib.suppress(BrokenPipeError):  # It has failed, and has sent the reason.
                self._pipe.send(operation)
        observation, dispatched = self._pipe.recv()
        if "failure" in observation:
            raise (UnsupportedCase if observation["unsupported"] else RuntimeError)(observation["failure"])
        return observation, dispatched

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _execute(
        self, deployment: Deployment, fences: Collection[str], candidate: Candidate | None, pipe: Connection
    ) -> None:
        self._pipe.close()
        case, store = deployment.case, deployment.store
        director = TimelineDirector(store, case["timeline"], fences, pipe, is_restore=candidate is None)
        try:
            if candidate:
                invocation = director.invocation(options_of(case))
                lifecycle.start(store, candidate, props_of(case, candidate), invocation, RUN_ID)
            elif status(store, RUN_ID).record.status not in ENDED:
                lifecycle.resume(store, RUN_ID, director.invocation())
            else:
                with locked_run(store, RUN_ID) as run:
                    director.open(run)
            director.serve_ended_run()
        except EOFError:
            pass
        except Exception as error:
            diagnostic = isinstance(error, PerdureError) and dependencies.diagnostic_for(error)
            message = (
                str(error) if isinstance(error, PerdureError | UnsupportedCase) else traceback.format_exc()
            )
            failure = {"failure": message, "unsupported": isinstance(error, UnsupportedCase)}
            pipe.send(({"diagnostic": diagnostic} if diagnostic else failure, []))
