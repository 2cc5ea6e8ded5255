"""Puts a run's questions to the person at the terminal."""

import os
import select
import termios
from collections.abc import Callable

from msgspec import UNSET

from perdure.cli.output.console import console
from perdure.cli.output.stop_reason import describe_hold, describe_wait
from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json
from perdure.engine.approval import Rules, person
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.errors import WorkflowCandidateError, WorkflowRequestError, WorkflowStepAliveError
from perdure.journal.models import Decision
from perdure.languages.common.json_schema import Schema
from perdure.runs.client import LocalClient
from perdure.runs.client_types import JsonText
from perdure.runs.decisions import listened_for
from perdure.runs.operator_results import result_shape
from perdure.runs.status import OpenHold, OpenWait

_BOOLEANS = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}
_DECISIONS: dict[str, Decision] = {
    "d": "done",
    "done": "done",
    "a": "again",
    "again": "again",
    "f": "fail",
    "fail": "fail",
}


class _LeftOpen(Exception):
    """The person wants to decide later, or the question has been settled elsewhere."""


class Prompter:
    def __init__(self, client: LocalClient, run_id: str, is_obsolete: Callable[[], bool]) -> None:
        self._client = client
        self._run_id = run_id
        self._is_obsolete = is_obsolete

    def ask(self) -> bool:
        """Asks one question. Returns False if the person leaves it open."""
        run = self._client.status(self._run_id)
        holds = [hold for hold in run.holds if not hold.decision]
        waits = [wait for wait in run.waits if not wait.answered and self._may_answer(wait)]
        if not (holds or waits):
            return self._is_obsolete()
        lines = (
            [*describe_hold(holds[0]), *(f"Warning: {survivor}." for survivor in run.survivors)]
            if holds
            else describe_wait(waits[0])
        )
        # What was typed while a command ran is no answer to a question that nobody had seen.
        termios.tcflush(0, termios.TCIFLUSH)
        console.say("\n".join([*lines, "(Ctrl-D suspends the run, to decide later.)"]))
        while True:
            try:
                return self._decide(holds[0]) if holds else self._answer(waits[0])
            except _LeftOpen:
                return self._is_obsolete()
            except (
                WorkflowRequestError,
                WorkflowCandidateError,
                WorkflowStepAliveError,
                ValueError,
            ) as error:
                console.say(f"Not taken: {error}")

    def _may_answer(self, wait: OpenWait) -> bool:
        """A gate that needs somebody else is not put to this person."""
        if listened_for(wait.request) or wait.expired:
            return False
        others = (*wait.barred, *(by.actor for by in wait.approvals))
        actor = self._client.actor
        return Rules.of(wait.request).admits(actor) and person(actor) not in map(person, others)

    def _decide(self, hold: OpenHold) -> bool:
        if hold.code == EXHAUSTED:
            while (word := self._line("[r]ecover once more, or [f]ail it? ").lower()[:1]) not in ("r", "f"):
                pass
            if word == "r":
                self._client.recover(self._run_id, step=hold.step)
            else:
                self._client.resolve(self._run_id, "fail", steps=[hold.step])
            return True
        is_typed = hold.result_type is not None
        prompt = "Is it [d]one, run it [a]gain, or [f]ail it? "
        while (decision := _DECISIONS.get(self._line(prompt).lower())) is None:
            pass
        result = None
        if (
            decision == "done"
            and result_shape(hold) == "command"
            and "stdout" in hold.captured
            and not hold.secret
        ):
            result = JsonText.of({"stdout": self._line("What did it print? ")}, "the result")
        elif decision == "done" and is_typed:
            typed = self._line("What did it give? [JSON] ")
            result = JsonText(typed) if typed else None
        self._client.resolve(self._run_id, decision, steps=[hold.step], result=result)
        return True

    def _answer(self, wait: OpenWait) -> bool:
        schema = Schema(wait.response_schema)
        whole = schema.resolve(schema.json)
        value: Json = {}
        if wait.request.get("kind") == "approval":
            value = self._field(
                "Approve?", schema, whole["properties"]["approved"], required=True, may_be_whole=True
            )
            value = value if isinstance(value, dict) else {"approved": value}
        elif not whole.get("properties"):
            value = self._field("Answer", schema, whole, required=True, may_be_whole=False)
        else:
            for index, (name, part) in enumerate(whole["properties"].items()):
                first = index == 0 and "object" not in schema.types(part)
                required = name in whole.get("required", ())
                field = self._field(name, schema, schema.resolve(part), required=required, may_be_whole=first)
                if first and isinstance(field, dict):
                    value = field
                    break
                value |= {} if field is UNSET else {name: field}
        self._client.answer(self._run_id, value, wait=wait.id)
        return True

    def _field(self, label: str, schema: Schema, part: Json, *, required: bool, may_be_whole: bool) -> Json:
        """With `may_be_whole`, a line that is a JSON object stands for the whole answer."""
        types = schema.types(part)
        hint = (
            "y/n" if types == {"boolean"} else "/".join(map(str, part.get("enum", sorted(types)))) or "JSON"
        )
        while True:
            if not (line := self._line(f"{label} [{hint}{'' if required else ', optional'}] ")):
                if required:
                    continue
                return UNSET
            if types == {"boolean"} and line.lower() in _BOOLEANS:
                return _BOOLEANS[line.lower()]
            if "string" in types and not (may_be_whole and line.startswith("{")):
                return line
            try:
                return canonical_json.parse(line)
            except ValueError:
                console.say(f"Not taken: expected {hint}")

    def _line(self, prompt: str) -> str:
        console.say(prompt, end="")
        typed = b""
        while not typed.endswith((b"\n", b"\r")):
            while not select.select([0], [], [], 0.1)[0]:
                if self._is_obsolete():
                    raise _LeftOpen
            try:
                more = os.read(0, 4096)
            except OSError:
                more = b""
            if not more:
                raise _LeftOpen
            typed += more
        console.ended_line()
        return os.fsdecode(typed).strip()
