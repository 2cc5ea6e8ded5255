"""`resume --dry-run` and `retry --dry-run`: says what an execution would do next, and changes nothing.

The program is replayed to the end of its records, and from there on is rehearsed. That stops at a step which
needs a decision, and where the way on depends on the result of a step that has only been shown.
"""

import contextlib
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import UNSET, Struct
from msgspec.structs import replace

from perdure.connectors import registry
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import step_path, withheld
from perdure.engine.requests import Action, Cancelled, Done, Hold, Outcome, Step, StepError, StepId, Unknown
from perdure.engine.run_dirs import RunFolders
from perdure.engine.scheduler import key_of
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import AMBIGUOUS
from perdure.errors import Diagnostic
from perdure.execution import skipped_steps
from perdure.execution.drivers.dry_run import Rehearsal
from perdure.execution.programs import options_of
from perdure.execution.replay import Replay
from perdure.execution.step_control import StepControl
from perdure.journal.models import Decider
from perdure.journal.records import Closing, OfStep, Record
from perdure.journal.settings import Settings
from perdure.journal.state import Progress
from perdure.languages.workflow import Workflow
from perdure.runs.fork.preflight import SilentListener
from perdure.secrets.masking import Secrets


class Preview(Struct, frozen=True, kw_only=True):
    workflow: Workflow
    props: JsonObject
    settings: Settings
    secrets: Secrets
    directory: Path
    events: Iterable[Record]
    progress: Progress
    inherited_until: int
    skips: Mapping[str, Decider]
    stale_gates: list[str]
    replies: Mapping[tuple[str, StepId], Json] = {}
    """By kind and step, the answers and decisions that are stored, and that the run has yet to take."""


class _NeedsDecision(Exception):
    pass


def show(preview: Preview, say: Callable[[str], None]) -> Diagnostic | None:
    """Returns why the run would be sure to fail, if it would."""
    for gate in preview.stale_gates:
        say(f"# step {gate} is asked again first, since its answer does not cover this run\n")
    listener = SilentListener(preview.settings)
    listener.folders = folders = RunFolders(str(preview.directory), f"{tempfile.gettempdir()}/perdure")
    events = list(preview.events)
    options = replace(
        options_of(preview.settings),
        rehearsing=not preview.workflow.suppresses,
        recorded=_recorded_paths(events),
    )
    replay = Replay(preview.workflow.program(preview.props, options, folders), "root", listener)
    try:
        with contextlib.closing(replay.engine):
            replay.catch_up(events, preview.secrets, inherited_until=preview.inherited_until)
            _Continuation(preview, say).go_on(replay)
    except withheld.Needed as needed:
        say(f"# what follows depends on the result of step {needed.path}")
    except _NeedsDecision:
        say("# what follows depends on that decision")
    except Cancelled:
        say("# the run then ends as cancelled")
    except StepError as error:
        return Diagnostic("error", error.code, preview.secrets.mask(error.message), error.position)
    return None


def _recorded_paths(events: Iterable[Record]) -> frozenset[str]:
    """A step of the author's that has no outcome is still to be rehearsed, and so is left out."""
    paths = {""}
    for record in events:
        if isinstance(record, OfStep):
            paths.update(step_path.above(path := record.step.path))
            if isinstance(record, Closing) or step_path.is_helper(path):
                paths.add(path)
    return frozenset(paths)


class _Continuation(Rehearsal):
    def __init__(self, preview: Preview, say: Callable[[str], None]) -> None:
        super().__init__(preview.directory, preview.secrets, say)
        self._preview = preview
        self._calls: list[str] = []
        """The paths of the child runs that are under way, which may be Workfiles."""
        self._control = StepControl(
            preview.skips, preview.progress.skipped, None, preview.secrets, lambda: None
        )

    def go_on(self, replay: Replay) -> None:
        engine = replay.engine
        for key, started in list(engine.pending.items()):
            if outcome := self._outcome_of(started.request):
                engine.complete(key, outcome)
        self._play(engine)

    def _outcome_of(self, step: Step) -> Outcome | None:
        if (reply := self._preview.replies.get(key_of(step), UNSET)) is not UNSET:
            return Done(reply)
        if isinstance(step, Hold):
            if step.code == AMBIGUOUS and self._control.skipped_by(step.action):
                return Done({"decision": "again", "result": None})
            self._context.show_step(step, f"is held for a decision ({step.code})")
            raise _NeedsDecision
        if isinstance(step, Action):
            return self._of_action(step)
        if step.step.role is Role.NOTICE:
            return Done()
        if step.step.role is Role.CHILD:
            self._calls.append(step_path.parent(step.step.path))
        if not (self._preview.workflow.suppresses or step_path.is_within(step.step.path, *self._calls)):
            return super()._outcome_of(step)
        return None if step.background else self._of_workfile_wait(step)

    def _of_action(self, action: Action) -> Outcome | None:
        if action.step in self._preview.progress.intents:
            return Unknown("crash", {"inherited": True} if self._preview.inherited_until else {})
        if action.step.role in (Role.LOOKUP, Role.MEASURE, Role.COLLECT):
            # The journal ends amid a node's work on its files, for which there is no stand-in.
            raise withheld.Needed(step_path.owner(action.step.path))
        if self._control.skipped_by(action):
            self._context.show_step(action, "is skipped")
        elif action.terms is None or action.type == "clock":
            return super()._outcome_of(action)
        else:
            registry.handler_class(action).show(action, self._context)
        return Done(skipped_steps.result_for(action))

    def _of_workfile_wait(self, step: Step) -> Outcome | None:
        """A Workfile's program takes no stand-in for an event or for the answer to a form."""
        request = getattr(step, "request", None)
        if request is None or request.get("kind") == "approval":
            return super()._outcome_of(step)
        self._context.show_step(step, "waits for an event" if "events" in request else "asks")
        raise withheld.Needed(step.step.path)
