"""Finds out whether a run would take any step if it were cancelled now. Nothing is run or stored."""

import contextlib
from collections import deque

from perdure.definition.bundle import Bundle
from perdure.engine import withheld
from perdure.engine.requests import Action, Dropped, Failed, Step
from perdure.engine.scheduler import Key
from perdure.errors import PerdureError
from perdure.execution import sealed_values
from perdure.execution.programs import options_of, program_of
from perdure.execution.replay import Replay
from perdure.runs.decisions import Operator, known_secrets
from perdure.runs.fork.preflight import SilentListener
from perdure.runs.load import workflow_of
from perdure.runs.open_run import OpenRun


def is_due(run: OpenRun, bundle: Bundle, operator: Operator) -> bool:
    """Also True if the run cannot be replayed with what is at hand, since clean-up may then be due."""
    settings, progress = run.progress.settings, run.progress
    if settings is None:
        return False
    try:
        secrets = known_secrets(settings, operator)
        sealed_values.unseal(run.files, operator.environment, secrets, progress)
        options, listener = options_of(settings), SilentListener(settings)
        workflow = workflow_of(bundle, legacy=options.legacy)
        program = program_of(workflow, run.record.props, options, listener.folders, None)
        replay = Replay(program, "root", listener)
        with contextlib.closing(replay.engine):
            replay.catch_up(run.database.events(), secrets, inherited_until=progress.inherited_until)
            replay.advance()
            replay.engine.cancel()
            return _asks_for_a_step(replay)
    except (PerdureError, RecursionError, withheld.Needed):
        return True


def _asks_for_a_step(replay: Replay) -> bool:
    """Gives up each step that the cancellation cuts off. Any other step is clean-up."""
    pending, cuts = replay.engine.pending, deque[Key]()
    while True:
        replay.advance()
        cuts += replay.take_cuts()
        if cuts:
            if (cut := cuts.popleft()) in pending:
                replay.complete(cut, Dropped())
        elif removal := next((key for key, step in pending.items() if _removes_scratch(step.request)), None):
            replay.complete(removal, Failed("flow.cancelled", "It is removed with the run's other folders"))
        else:
            return bool(pending)


def _removes_scratch(step: Step) -> bool:
    return isinstance(step, Action) and step.arguments.get("operation") == "remove-directory"
