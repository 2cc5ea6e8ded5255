"""Runs a Workfile, as a run of its own or as a child."""

from collections import ChainMap
from collections.abc import Mapping

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.engine.dry_run import SUPPRESSED, Suppressed, is_suppressed, suppressed_members
from perdure.engine.milestones import OutputsBegan, OutputsSelected
from perdure.engine.notes import OutputsPrinted
from perdure.engine.requests import Action, Program, StepError, StepId
from perdure.engine.run_dirs import RunFolders
from perdure.engine.step_path import Role
from perdure.engine.timeout import run_deadline, within
from perdure.engine.unknown_outcome import perform
from perdure.languages.common import trigger_payloads
from perdure.languages.common.types import STRING, TIMESTAMP, Misfit, conform, record
from perdure.languages.options import Options
from perdure.languages.workfile.expressions import Text
from perdure.languages.workfile.expressions.signatures import Filter
from perdure.languages.workfile.interpreter import events
from perdure.languages.workfile.interpreter.failures import Failure, Stopped
from perdure.languages.workfile.interpreter.frames import BodyFrame, WorkfileRun
from perdure.languages.workfile.interpreter.recorded_values import encoded, require_usable, shown
from perdure.languages.workfile.interpreter.steps import run_body
from perdure.languages.workfile.syntax import Body, WorkfileDocument, parts
from perdure.languages.workflow import Caller

_RUN_METADATA = record(id=STRING, started_at=TIMESTAMP)


class Interpreter:
    def __init__(
        self,
        document: WorkfileDocument,
        filters: Mapping[str, Filter],
        options: Options,
        folders: RunFolders,
        caller: Caller | None = None,
    ) -> None:
        self._document = document
        self._path = caller.path if caller else ""
        run = WorkfileRun(
            options=options,
            folders=folders,
            filters=filters,
            dry_run_policy=options.dry_run_policy,
            run_body=run_body,
            caller=caller,
            main=document.main,
        )
        self._given: dict[str, Value] = {}
        self.frame = BodyFrame(run, "", ChainMap({}, self._given))
        self.stop: Stopped | None = None

    def root(self, inputs: dict[str, Value]) -> Program[JsonObject]:
        """The program of a run of its own."""
        run = self.frame.run
        yield from run.explain("", "inputs", inputs)
        program, seconds = self._outputs(inputs), run.options.timeout
        try:
            outputs = yield from within(run_deadline(seconds), program) if seconds else program
            text = encoded(shown(outputs), "the outputs", self._document.outputs.member.position)
        except StepError as error:
            if isinstance(error, Failure) and error.is_fault and not error.origin:
                yield from run.explain("", "fault", {"code": error.code})
            error.message = self._failure_message(error)
            raise
        yield OutputsPrinted("outputs", text + "\n")
        return {"value": text, "facts": self._conclusion(outputs)}

    def child(self, arguments: dict[str, Value]) -> Program[Value]:
        """The program of a child run."""
        try:
            inputs = conform(arguments, self._document.inputs, "inputs")
        except Misfit as misfit:
            withheld.require(arguments)
            raise Failure("call.arguments", str(misfit), None) from None
        try:
            outputs = yield from self._outputs(inputs)
        except StepError as error:
            error.retry_after = None  # It was meant for the step that failed, and not for the whole call.
            raise
        require_usable(outputs, "the outputs", self._document.outputs.member.position)
        return outputs

    def _failure_message(self, error: StepError) -> str:
        message = error.message
        if isinstance(error, Failure) and error.origin:
            message = f"Step {error.origin} failed ({error.code}): {message}"
        elif isinstance(error, Failure):
            message += f" ({error.code})"
        if doubts := [path for path in self.frame.run.writes_in_doubt if path != error.step]:
            message += f"\nThese may have taken effect: {', '.join(doubts[:10])}"
        return message

    def _conclusion(self, outputs: dict[str, Value]) -> JsonObject:
        """The facts that the record of the run's end has beside its outputs."""
        facts: JsonObject = {"exact": True}
        if stop := self.stop:
            facts["stop"] = {"step": stop.path, "reason": stop.reason}
            if stop.reason and stop.is_literal:
                facts["literalReason"] = True
        if suppressed := {name: SUPPRESSED for name, value in outputs.items() if is_suppressed(value)}:
            facts["suppressed"] = list(suppressed_members(suppressed))
        return facts

    def _outputs(self, inputs: dict[str, Value]) -> Program[dict[str, Value]]:
        """Runs the file's steps or states, and returns its outputs."""
        document, frame = self._document, self.frame
        self._given |= {"inputs": inputs, "trigger": self._trigger(), "run": (yield from self._metadata())}
        outputs: dict[str, Value] = dict.fromkeys(document.outputs.members)
        try:
            if isinstance(document.main, Body):
                yield from run_body(document.main, frame)
            else:
                frame = self.frame = yield from events.run_machine(document.main, frame)
        except Stopped as stop:
            self.stop = stop
            # A caller may read any of the outputs, so in a child run those that a stop leaves out are null.
            outputs = (outputs if self._path else {}) | stop.result
        except Suppressed:
            outputs = dict.fromkeys(outputs, SUPPRESSED)
        else:
            yield OutputsBegan("")
            outputs = frame.partial_value(document.outputs)
            yield from frame.run.explain("", "outputs", shown(outputs))
        stopped_at, reason = (self.stop.path, self.stop.reason) if self.stop else (None, None)
        yield OutputsSelected("", outputs, stopped_at, reason)
        return outputs

    def _trigger(self) -> dict[str, Value]:
        """The value of `trigger`: the name of the one that fired, its payload, and null for the others."""
        name, text = self.frame.run.options.trigger or (None, "null")
        value: dict[str, Value] = {"name": name}
        for trigger in self._document.triggers:
            value[trigger.name] = None
            if trigger.name == name:
                payload = trigger_payloads.decode(text)
                try:
                    value[name] = conform(payload, trigger.payload, "the trigger's payload", closed=False)
                except Misfit as misfit:
                    raise Failure("flow.invalid_result", str(misfit), None) from None
        return value

    def _metadata(self) -> Program[dict[str, Value]]:
        """The value of `run`. It is recorded, so that a fork keeps what its inherited steps were given."""
        metadata: dict[str, Value] = {"dry_run": self.frame.run.options.dry_run}
        references = (reference for text in parts(self._document, Text) for reference in text.references)
        if any(reference[0] == "run" and reference[1:2] != ("dry_run",) for reference in references):
            result = yield from perform(Action(StepId(Role.RUN.value), "run", "run", {}, "read"))
            metadata |= conform(workfile_json.decode(result["value"]), _RUN_METADATA, "run")
            if self._path:
                metadata["id"] += f"/{self._path}"
        return metadata
