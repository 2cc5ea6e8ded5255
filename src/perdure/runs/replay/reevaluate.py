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
    def __init__(self, reason: str, boundary: str, message: str, **values: str | None) -> None:
        known = {name: text for name, text in values.items() if text is not None}
        self.diagnostic = {"reason": reason, "boundary": boundary, "message": message} | known


class _Enough(Exception):
    """The journal of a run that has not ended has nothing more to compare."""


class Reevaluation(EvaluationTrace):
    """Of a fork's notes only its own are compared, since another source may have made the others."""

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
        own = (each for each in state.events if each.sequence > progress.inherited_until)
        self._notes = [record for record in with_endings(own) if isinstance(record, Noted)]
        self._next = len(self._notes) - progress.notes
        """The index among those of the note that the program makes next."""
        self._is_past_steps = False

    def run(self) -> None:
        """Raises a Difference or a Refusal, whichever comes first in the history."""
        state, options = self._state, options_of(self._state.settings)
        gone = soundness.first_removed(state, lambda _: True)
        if gone and not gone.place:
            raise soundness.missing(gone)
        listener, workflow = SilentListener(state.settings), workflow_of(self._bundle, legacy=options.legacy)
        program = program_of(workflow, state.run.props, options, listener.places, self.watch)
        replay = Replay(program, "root", listener)
        try:
            events = [each for each in state.events if not gone or each.sequence < gone.place]
            replay.catch_up(events, self.secrets, inherited_until=state.progress.inherited_until)
            if gone:
                raise soundness.missing(gone)
            self._finish(replay)
        except withheld.Needed as needed:
            raise self._withheld(needed.path) from None
        except Divergence as error:
            raise self._diverged(error, replay) from None
        except _Enough:
            pass
        finally:
            replay.engine.close()

    def evaluated(self, name: str, text: str | None) -> None:
        path, _, what = name.rpartition(".")
        if what == "when" and (due := self._recorded_note()):
            was_skipped = is_note(due, StepEnded) and (due.name, due.note.outcome) == (path, "skipped")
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
        elif boundary.begun.id not in self._state.settings.unsettled and compatibility.differs(
            request, boundary
        ):
            message = f"step {boundary.path} at {request.position} asks for something else"
            then = compatibility.recorded_text(boundary)
            raise self._differs(boundary.name, message, then, text_of(request, boundary))

    def noted(self, note: Note) -> None:
        if isinstance(note, StepEnded) and (recorded := self._recorded_note()):
            self._compare(note, recorded)
        self._next += 1
        if self._is_past_steps and not self._has_ended and self._next >= len(self._notes):
            raise _Enough

    def _recorded_note(self) -> Noted[Note] | None:
        return self._notes[self._next] if 0 <= self._next < len(self._notes) else None

    def _compare(self, note: StepEnded, due: Noted[Note]) -> None:
        later = (self._notes[index] for index in range(self._next, len(self._notes)))
        own = next(
            (each for each in later if isinstance(each.note, StepEnded) and each.name == note.name), due
        )
        last = self.evaluations[-1]["boundary"] if self.evaluations else ""
        is_its_own = note.name in (last.rpartition(".")[0], last.rpartition("@")[0])
        name = last if is_its_own else f"{note.name}.result"
        then, now = _ending_text(due.name, due.note), _ending_text(note.name, note)
        if own.name == note.name and note.value and own.value not in (None, note.value):
            raise self._differs(name, f"step {note.name} binds another value", own.value, note.value)
        if then != now:
            raise self._differs(name, f"step {note.name} ends otherwise", then, now)

    def _finish(self, replay: Replay) -> None:
        self._is_past_steps, root, progress = True, replay.engine.root, self._state.progress
        if self._has_ended or self._next < len(self._notes):
            replay.advance()
        if not self._has_ended:
            return
        if not root.ended:
            request = next(iter(replay.unrecorded() or replay.engine.pending.values())).request
            raise self._unrecorded(request, self._boundary_of(request))
        failure = progress.failure()
        then, now = failure and failure.code, root.error.code if isinstance(root.error, StepError) else None
        if then != now:
            endings = (workfile_json.encode(each or "completed") for each in (then, now))
            raise self._differs("root", "the run ends otherwise", *endings)
        if now is None and "value" in root.value:
            values = (
                progress.close and progress.close.payload.value,
                self.secrets.mask_json(root.value["value"]),
            )
            if values[0] != values[1]:
                texts = values if self._state.settings.pins else map(workfile_json.encode, values)
                raise self._differs("root.outputs", "the outputs differ", *texts)

    def _diverged(self, error: Divergence, replay: Replay) -> Difference:
        event = error.event
        started = replay.engine.pending.get(event.key) if isinstance(event, OfStep) else None
        if started:
            asked = members_of(started.request)
            recorded = workfile_json.encode({key: event.payload.arguments.get(key) for key in asked})
            return self._differs(
                self._boundary_of(started.request).name, str(error), recorded, workfile_json.encode(asked)
            )
        for request in (
            each.request for each in replay.unrecorded() if each.key not in self.boundaries.records
        ):
            return self._unrecorded(request, self._boundary_of(request))
        name = next((each.name for each in self.boundaries.all if event in each.events), event.name)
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
        results = (each for each in self._state.payloads.values() if each.kind in ("result", "details"))
        own = f"{StepId(path).untried}@"
        if found := next(
            (p for p in results if p.slot.state == "withheld" and p.boundary.startswith(own)), None
        ):
            return soundness.missing(found)
        message = f"the result of step {path} is needed, and was withheld"
        return Refusal("missing-payload", path, message, **{"class": "results"})


def _ending_text(name: str, note: Note) -> str:
    """How a note says that its step has ended, as a value."""
    ending = {"outcome": note.outcome, "code": note.code} if isinstance(note, StepEnded | ChildEnded) else {}
    return workfile_json.encode({"step": name} | {key: value for key, value in ending.items() if value})


def secrets_of(state: State, environment: Mapping[str, str]) -> Secrets:
    """The secrets that a result held are needed. Any other is masked if it is there."""
    names = state.progress.referenced | {name for name in state.settings.secrets if name in environment}
    return declared_environment.read_secrets(
        sorted(names), environment, guessing=state.settings.secret_detection
    )
