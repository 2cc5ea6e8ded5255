"""Runs a run's own source on its recorded results, and compares all that it evaluates with the journal."""

from collections.abc import Mapping

from perdure.definition import workfile_json
from perdure.engine import withheld
from perdure.engine.notes import ChildEnded, Note, StepEnded
from perdure.engine.requests import Step, StepError, StepId
from perdure.engine.scheduler import key_of
from perdure.errors import WorkflowRequestError
from perdure.execution import declared_environment, sealed_values
from perdure.execution.programs import options_of, program_of
from perdure.execution.replay import Divergence, Replay
from perdure.journal.boundaries import Boundaries, Boundary
from perdure.journal.records import Noted, OfStep, is_note, with_endings
from perdure.runs.fork.preflight import SilentListener
from perdure.runs.load import workflow_of
from perdure.runs.replay import compatibility, soundness
from perdure.runs.replay.evaluation_trace import EvaluationTrace, members_of, text_of
from perdure.runs.replay.recorded_state import State
from perdure.runs.replay.soundness import Refusal
from perdure.secrets.masking import Secrets
from perdure.store.sqlite.database import RunDatabase


class Difference(Exception):
    """The first place at which what the source evaluates is not what the journal has."""

    def __init__(self, reason: str, boundary: str, message: str, **values: str | None) -> None:
        known = {name: text for name, text in values.items() if text is not None}
        self.diagnostic = {"reason": reason, "boundary": boundary, "message": message} | known


class _NothingLeftToCompare(Exception):
    """The journal of a run that has not ended has nothing more to compare."""


class Reevaluation(EvaluationTrace):
    """Compares a program with its journal.

    Of a fork's notes it compares only the fork's own, since another source may have made the others.
    """

    def __init__(self, database: RunDatabase, state: State, environment: Mapping[str, str]) -> None:
        if database.bundle is None:
            raise WorkflowRequestError("this run does not retain its source; fork it to get one that does")
        super().__init__(Boundaries(state.events), secrets_of(state, environment))
        if database.is_stored:
            sealed_values.unseal(database.files, environment, self.secrets, state.progress)
        # Nothing is carried out, so a secret that has been rotated can only show as a difference.
        self.secrets.sealed.verify_with(lambda digest, members: True)
        self._bundle, self._state, progress = database.bundle, state, state.progress
        # A run whose changes were declined has failed outside its program.
        self._has_ended = progress.ending() in ("completed", "failed") and not progress.gates.stale()
        own = (event for event in state.events if event.sequence > progress.inherited_until)
        self._notes = [record for record in with_endings(own) if isinstance(record, Noted)]
        self._next = len(self._notes) - progress.notes
        """The index in `_notes` of the note that the program makes next. An inherited one's is negative."""
        self._is_past_steps = False

    def run(self) -> None:
        """Raises a Difference or a Refusal, whichever comes first in the history."""
        state, options = self._state, options_of(self._state.settings)
        removed = soundness.first_removed(state, lambda _: True)
        if removed and not removed.place:
            raise soundness.missing(removed)
        listener, workflow = SilentListener(state.settings), workflow_of(self._bundle, legacy=options.legacy)
        program = program_of(workflow, state.run.props, options, listener.folders, self.watch)
        replay = Replay(program, "root", listener)
        try:
            events = [event for event in state.events if not removed or event.sequence < removed.place]
            replay.catch_up(events, self.secrets, inherited_until=state.progress.inherited_until)
            if removed:
                raise soundness.missing(removed)
            self._finish(replay)
        except withheld.Needed as needed:
            raise self._withheld(needed.path) from None
        except Divergence as error:
            raise self._diverged(error, replay) from None
        except _NothingLeftToCompare:
            pass
        finally:
            replay.engine.close()

    def evaluated(self, name: str, text: str | None) -> None:
        path, _, what = name.rpartition(".")
        if what == "when" and (expected := self._recorded_note()):
            was_skipped = is_note(expected, StepEnded) and (expected.name, expected.note.outcome) == (
                path,
                "skipped",
            )
            if was_skipped != (text == "false"):
                raise self._differs(
                    name, f"the guard of step {path} differs", workfile_json.encode(not was_skipped), text
                )
        output = self._state.payloads.get("output:root")
        if output and output.boundary == name and text and output.slot.value != self.secrets.mask(text):
            raise self._differs(name, "the outputs differ", output.slot.value, text)

    def asked(self, request: Step, boundary: Boundary) -> None:
        if key_of(request) not in self.boundaries.records:
            if self._has_ended:
                raise self._unrecorded(request, boundary)
        elif boundary.begun.id in self._state.settings.unsettled:
            return  # A fork was allowed to correct this step.
        elif compatibility.differs(request, boundary):
            message = f"step {boundary.path} at {request.position} asks for something else"
            recorded = compatibility.recorded_text(boundary)
            raise self._differs(boundary.name, message, recorded, text_of(request, boundary))

    def noted(self, note: Note) -> None:
        if isinstance(note, StepEnded) and (recorded := self._recorded_note()):
            self._compare(note, recorded)
        self._next += 1
        if self._is_past_steps and not self._has_ended and self._next >= len(self._notes):
            raise _NothingLeftToCompare

    def _recorded_note(self) -> Noted[Note] | None:
        return self._notes[self._next] if 0 <= self._next < len(self._notes) else None

    def _compare(self, note: StepEnded, expected: Noted[Note]) -> None:
        """Raises a Difference if the step ends otherwise than recorded, or binds another value."""
        later = (self._notes[index] for index in range(self._next, len(self._notes)))
        same_step = next(
            (record for record in later if isinstance(record.note, StepEnded) and record.name == note.name),
            expected,
        )
        last = self.evaluations[-1]["boundary"] if self.evaluations else ""
        is_of_this_step = note.name in (last.rpartition(".")[0], last.rpartition("@")[0])
        name = last if is_of_this_step else f"{note.name}.result"
        recorded, current = _ending_text(expected.name, expected.note), _ending_text(note.name, note)
        if same_step.name == note.name and note.value and same_step.value not in (None, note.value):
            raise self._differs(name, f"step {note.name} binds another value", same_step.value, note.value)
        if recorded != current:
            raise self._differs(name, f"step {note.name} ends otherwise", recorded, current)

    def _finish(self, replay: Replay) -> None:
        """Lets the program go on past its last recorded step, and compares how it ends."""
        self._is_past_steps, root, progress = True, replay.engine.root, self._state.progress
        if self._has_ended or self._next < len(self._notes):
            replay.advance()
        if not self._has_ended:
            return
        if not root.ended:
            request = next(iter(replay.unrecorded() or replay.engine.pending.values())).request
            raise self._unrecorded(request, self._boundary_of(request))
        failure = progress.failure()
        recorded_code = failure.code if failure else None
        code = root.error.code if isinstance(root.error, StepError) else None
        if recorded_code != code:
            endings = (workfile_json.encode(ending or "completed") for ending in (recorded_code, code))
            raise self._differs("root", "the run ends otherwise", *endings)
        if code is None and "value" in root.value:
            recorded = progress.close.payload.value if progress.close else None
            evaluated = self.secrets.mask_json(root.value["value"])
            if recorded == evaluated:
                return
            if not self._state.settings.pins:  # A Workfile's outputs are JSON text already.
                recorded, evaluated = workfile_json.encode(recorded), workfile_json.encode(evaluated)
            raise self._differs("root.outputs", "the outputs differ", recorded, evaluated)

    def _diverged(self, error: Divergence, replay: Replay) -> Difference:
        event = error.event
        started = replay.engine.pending.get(event.key) if isinstance(event, OfStep) else None
        if started:
            asked = members_of(started.request)
            recorded = workfile_json.encode({key: event.payload.arguments.get(key) for key in asked})
            return self._differs(
                self._boundary_of(started.request).name, str(error), recorded, workfile_json.encode(asked)
            )
        for step in replay.unrecorded():
            if step.key not in self.boundaries.records:
                return self._unrecorded(step.request, self._boundary_of(step.request))
        name = next(
            (boundary.name for boundary in self.boundaries.all if event in boundary.events), event.name
        )
        return Difference("divergence", name, str(error))

    def _boundary_of(self, request: Step) -> Boundary:
        step = request.step
        unnamed = Boundary(name=step.untried, kind="", path=step.untried, generation=step.generation)
        return next(iter(self.boundaries.of(key_of(request))), unnamed)

    def _unrecorded(self, request: Step, boundary: Boundary) -> Difference:
        self.enter_request(request, boundary)
        message = f"step {boundary.path} at {request.position} is asked for, and has no record"
        evaluated = self.shown(text_of(request, boundary))
        return Difference("unrecorded-boundary", boundary.name, message, evaluated=evaluated)

    def _differs(self, name: str, message: str, recorded: str | None, evaluated: str | None) -> Difference:
        recorded, evaluated = self.shown(recorded), self.shown(evaluated)
        return Difference("divergence", name, message, recorded=recorded, evaluated=evaluated)

    def _withheld(self, path: str) -> Refusal:
        prefix = f"{StepId(path).untried}@"
        for payload in self._state.payloads.values():
            is_withheld_result = payload.kind in ("result", "details") and payload.slot.state == "withheld"
            if is_withheld_result and payload.boundary.startswith(prefix):
                return soundness.missing(payload)
        message = f"the result of step {path} is needed, and was withheld"
        return Refusal("missing-payload", path, message, **{"class": "results"})


def _ending_text(name: str, note: Note) -> str:
    """Returns, as JSON text, how a note says that its step has ended."""
    ending = {"outcome": note.outcome, "code": note.code} if isinstance(note, StepEnded | ChildEnded) else {}
    return workfile_json.encode({"step": name} | {key: value for key, value in ending.items() if value})


def secrets_of(state: State, environment: Mapping[str, str]) -> Secrets:
    """Reads the declared secrets. Those that a result held are required; any other is masked if it is set."""
    names = state.progress.referenced | {name for name in state.settings.secrets if name in environment}
    return declared_environment.read_secrets(
        sorted(names), environment, guessing=state.settings.secret_detection
    )
