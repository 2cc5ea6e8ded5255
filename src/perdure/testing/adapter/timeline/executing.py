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
from perdure.testing.adapter import Unsupported, availability
from perdure.testing.adapter.deployment import RUN_ID, Deployment, options_of, props_of
from perdure.testing.adapter.timeline.live_stage import TimelineStage


class Execution:
    """The adapter itself never executes the run, so a fork of it has nothing of the one that it replaces."""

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

    def ask(self, operation: JsonObject, dispatched: list[Action]) -> JsonObject:
        """Returns the observation, and adds to `dispatched`. A restore is under way already."""
        if "restore" not in operation:
            with contextlib.suppress(BrokenPipeError):  # It has said why.
                self._pipe.send(operation)
        observation, more = self._pipe.recv()
        if "failure" in observation:
            raise (Unsupported if observation["unsupported"] else RuntimeError)(observation["failure"])
        dispatched += more
        return dict(observation)

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _execute(
        self, deployment: Deployment, fences: Collection[str], candidate: Candidate | None, pipe: Connection
    ) -> None:
        self._pipe.close()
        case, store = deployment.case, deployment.store
        stage = TimelineStage(store, case["timeline"], fences, pipe)
        stage.is_replacement = candidate is None
        try:
            if candidate:
                invocation = stage.invocation(options_of(case))
                lifecycle.start(store, candidate, props_of(case, candidate), invocation, RUN_ID)
            elif status(store, RUN_ID).record.status not in ENDED:
                lifecycle.resume(store, RUN_ID, stage.invocation())
            else:
                with locked_run(store, RUN_ID) as run:
                    stage.open(run)
            stage.after_the_end()
        except EOFError:
            pass
        except Exception as error:
            diagnostic = isinstance(error, PerdureError) and availability.refusal(error)
            told = str(error) if isinstance(error, PerdureError | Unsupported) else traceback.format_exc()
            failure = {"failure": told, "unsupported": isinstance(error, Unsupported)}
            pipe.send(({"diagnostic": diagnostic} if diagnostic else failure, []))
