"""Runs a Workfile, as a run of its own or as a child."""

from collections import ChainMap
from collections.abc import Mapping

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.engine.milestones import OutputsBegan, OutputsSelected
from perdure.engine.notes import OutputsPrinted
from perdure.engine.requests import Action, Program, StepError, StepId
from perdure.engine.run_dirs import Places
from perdure.engine.timeout import run_deadline, within
from perdure.engine.unknown_outcome import perform
from perdure.languages.common import trigger_payloads
from perdure.languages.common.types import STRING, TIMESTAMP, Misfit, conform, record
from perdure.languages.options import Options
from perdure.languages.workfile.expressions import Text
from perdure.languages.workfile.expressions.signatures import Filter
from perdure.languages.workfile.interpreter import events
from perdure.languages.workfile.interpreter.failures import SUPPRESSED, Failure, Stopped, Suppressed
from perdure.languages.workfile.interpreter.frames import (
    Frame,
    Run,
    encoded,
    is_suppressed,
    require_usable,
    shown,
    suppressed_members,
)
from perdure.languages.workfile.interpreter.steps import run_body
from perdure.languages.workfile.syntax import Body, Document, parts
from perdure.languages.workflow import Caller

_ABOUT = record(id=STRING, started_at=TIMESTAMP)


class Interpreter:
    def __init__(
        self,
        document: Document,
        filters: Mapping[str, Filter],
        options: Options,
        places: Places,
        caller: Caller | None = None,
    ) -> None:
        self._document = document
        self._path = path = caller.path if caller else ""
        run = Run(
            options=options,
            places=places,
            filters=filters,
            above=path and f"{path}.",
            run_body=run_body,
            caller=caller,
        )
        self._given: dict[str, Value] = {}
        self.frame = Frame(run, "", ChainMap({}, self._given))
        self.stop: Stopped | None = None

    def root(self, inputs: dict[str, Value]) -> Program[JsonObject]:
        yield from self.frame.run.explain("", "inputs", inputs)
        program, seconds = self._outputs(inputs), self.frame.run.options.timeout
        try:
            outputs = yield from within(run_deadline(seconds), program) if seconds else program
            text = encoded(shown(outputs), "the outputs", self._document.outputs.member.position)
        except StepError as error:
            if isinstance(error, Failure) and error.is_fault and not error.origin:
                yield from self.frame.run.explain("", "fault", {"code": error.code})
            if isinstance(error, Failure) and error.origin:
                error.message = f"Step {error.origin} failed ({error.code}): {error.message}"
            elif isinstance(error, Failure):
                error.message += f" ({error.code})"
            if doubts := [each for each in self.frame.run.doubts if each != error.step]:
                error.message += f"\nThese may have taken effect: {', '.join(doubts[:10])}"
            raise
        yield OutputsPrinted("outputs", text + "\n")
        stop: JsonObject = {"stop": {"step": self.stop.path, "reason": self.stop.reason}} if self.stop else {}
        stop |= {"literalReason": True} if self.stop and self.stop.reason and self.stop.is_literal else {}
        lost = {name: SUPPRESSED for name, each in outputs.items() if is_suppressed(each)}
        suppressed = {"suppressed": list(suppressed_members(lost))} if lost else {}
        return {"value": text, "facts": {"exact": True} | stop | suppressed}

    def child(self, arguments: dict[str, Value]) -> Program[Value]:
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

    def _outputs(self, inputs: dict[str, Value]) -> Program[dict[str, Value]]:
        outputs = yield from self._run(inputs)
        stop = (self.stop.path, self.stop.reason) if self.stop else (None, None)
        yield OutputsSelected("", outputs, *stop)
        return outputs

    def _run(self, inputs: dict[str, Value]) -> Program[dict[str, Value]]:
        document, frame = self._document, self.frame
        self._given |= {"inputs": inputs, "trigger": self._trigger(), "run": (yield from self._about())}
        declared = dict.fromkeys(document.outputs.members)
        try:
            if isinstance(document.main, Body):
                yield from run_body(document.main, frame)
            else:
                frame = self.frame = yield from events.run_machine(document.main, frame)
        except Stopped as stop:
            self.stop = stop
            # A caller may read any of the outputs, so there those that a stop leaves out are null.
            return (declared if self._path else {}) | stop.result
        except Suppressed:
            return dict.fromkeys(declared, SUPPRESSED)
        yield OutputsBegan("")
        outputs: dict[str, Value] = frame.partly(document.outputs)
        yield from frame.run.explain("", "outputs", shown(outputs))
        return outputs

    def _trigger(self) -> dict[str, Value]:
        name, text = self.frame.run.options.trigger or (None, "null")
        try:
            return {"name": name} | {
                each.name: conform(
                    trigger_payloads.decode(text), each.payload, "the trigger's payload", closed=False
                )
                if each.name == name
                else None
                for each in self._document.triggers
            }
        except Misfit as misfit:
            raise Failure("flow.invalid_result", str(misfit), None) from None

    def _about(self) -> Program[dict[str, Value]]:
        """Recorded, so that a fork keeps the values that its inherited steps were given."""
        about: dict[str, Value] = {"dry_run": self.frame.run.options.dry_run}
        paths = (path for text in parts(self._document, Text) for path in text.references)
        if any(path[0] == "run" and path[1:2] != ("dry_run",) for path in paths):
            told = yield from perform(Action(StepId("$run"), "run", "run", {}, "read"))
            about |= conform(workfile_json.decode(told["value"]), _ABOUT, "run")
            about["id"] += f"/{self._path}" * bool(self._path)
        return about
