"""A dry run: shows each step as it would be taken, and takes none that could change anything.

Files are read and JavaScript is computed. A stand-in takes the place of every other result.
"""

import contextlib
import os
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from perdure.connectors import files
from perdure.definition.canonical_json import Json, JsonObject, plain
from perdure.engine import withheld
from perdure.engine.requests import Action, Done, Dropped, Outcome, Step, Timer, Wait
from perdure.engine.run_dirs import Places
from perdure.engine.scheduler import CutOff, Engine, Noted, Started, key_of
from perdure.execution.drivers.live import carry_out_work, clock_reading
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow
from perdure.secrets.masking import Secrets


class Rehearsal:
    def __init__(self, directory: Path, secrets: Secrets, show: Callable[[str], None]) -> None:
        self._directory = directory
        self._secrets = secrets
        self._show = show
        self._changed_by: str | None = None
        """The last step that may have changed any file."""
        self._written: dict[str, str] = {}

    def run(self, workflow: Workflow, props: JsonObject, options: Options) -> None:
        """Raises StepError where a run would be sure to fail."""
        places = Places(str(self._directory), f"{tempfile.gettempdir()}/perdure")
        program = workflow.program(props, replace(options, rehearsing=True), places)
        with contextlib.closing(Engine(program)) as engine:
            self._play(engine)

    def _play(self, engine: Engine) -> None:
        while not engine.root.ended:
            replies: list[tuple[Step, Outcome | None]] = []
            for event in engine.advance():
                if isinstance(event, Started):
                    replies.append((event.request, self._take(event.request)))
                elif isinstance(event, CutOff):
                    replies.append((event.request, Dropped()))
                elif isinstance(event, Noted) and event.note.type == "guess":
                    self._say(f"# {event.note.position}: {event.note.value}")
            for step, outcome in replies:
                if outcome and key_of(step) in engine.pending:
                    engine.complete(key_of(step), outcome)
        engine.root.result()

    def _take(self, step: Step) -> Outcome | None:
        unknown = withheld.stand_in(step.step.path)
        if isinstance(step, Wait):
            is_approval = step.request["kind"] == "approval"
            self._step(
                step, "asks, and is taken as approved" if is_approval else "asks", step.request["message"]
            )
            return Done({"approved": True} if is_approval else unknown)
        if isinstance(step, Timer):
            if not step.background:
                self._step(step, f"waits {step.seconds:g}s")
            return None if step.background else Done()
        assert isinstance(step, Action)
        if step.background:
            if not step.work:
                self._step(step, "keeps up", _code(step.arguments))
            return None
        if step.work:
            try:
                return carry_out_work(step, {"clock": clock_reading()})
            except withheld.Needed as needed:
                return Done({"needs": needed.path})
        return Done(self._result(step, unknown))

    def _result(self, action: Action, unknown: str) -> Json:
        arguments = action.arguments
        if action.type == "clock":
            return clock_reading()
        if action.type == "workspace_file":
            return self._file(action, unknown)
        if action.type == "fetch":
            self._step(action, f"fetches {arguments['input']['url']}")
            return {"status": unknown, "headers": unknown, "body": unknown}
        if action.type == "call":
            self._step(
                action,
                f"calls {arguments['call']}" + " (idempotent)" * (action.effect == "safe"),
                plain(arguments["with"]),
            )
            self._changed_by = self._changed_by if action.effect == "read" else action.step.path
            return {"value": unknown}
        where = f" in {arguments['directory']}" if "directory" in arguments else ""
        program = arguments.get("command", ["python"])[0]
        self._step(
            action, f"runs {program}{where}" + " (idempotent)" * (action.effect == "safe"), _code(arguments)
        )
        self._changed_by, self._written = action.step.path, {}
        if action.type == "eval":
            return {"value": unknown, "python": {}}
        return {
            "exitCode": unknown if "stderr" in action.captured else 0,
            "stdout": unknown,
            "stderr": unknown,
        }

    def _file(self, action: Action, unknown: str) -> JsonObject:
        arguments = action.arguments
        path = os.path.normpath(os.path.join(arguments.get("directory", "."), arguments["path"]))
        if action.effect != "read":
            self._step(action, f"{arguments.get('operation', 'write').replace('ensure', 'make')} {path}")
            if "content" in arguments:
                self._written[path] = arguments["content"]
            else:
                self._written.pop(path, None)
                self._changed_by = action.step.path
            return {"kind": "rehearsed"}
        if path in self._written:
            return {"kind": "content", "content": self._written[path]}
        found = files.perform(arguments, self._directory, "")
        if found["kind"] == "refused" and self._changed_by:
            return {"kind": "content", "content": unknown, "paths": unknown}
        if self._changed_by:
            self._say(
                f"# {action.position}: {path} is read as it is now; step {self._changed_by} may change it\n"
            )
        return found

    def _step(self, step: Step, what: str, detail: str = "") -> None:
        self._say(
            "\n".join(
                filter(None, [f"# step {step.step.path} ({step.position}): {what}", detail.strip("\n")])
            )
            + "\n"
        )

    def _say(self, text: str) -> None:
        self._show(self._secrets.mask(withheld.named(text)))


def _code(arguments: JsonObject) -> str:
    given = arguments.get("environment", {}) | arguments.get("variables", {})
    values = [f"{name}={shlex.quote(text)}\n" for name, text in given.items()]
    values += [f"set -- {shlex.join(arguments['argv'])}\n"] if "argv" in arguments else []
    return "".join([*values, arguments.get("source") or arguments.get("command", [""])[-1]])
