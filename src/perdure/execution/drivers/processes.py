"""The live driver's processes: commands, daemons, services, Python blocks and Python actions."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from perdure.connectors.context import Circumstances
from perdure.connectors.shell.output import STREAM_MEMBERS, Capture, Excerpt, Hidden, Log, Output, gathered
from perdure.connectors.shell.process_group import Group
from perdure.connectors.shell.supervisor import Shell
from perdure.definition import printed
from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Cause, Done, Failed, Outcome, StepId, Unknown
from perdure.execution import private_scripts
from perdure.execution.host import Host
from perdure.execution.orphan_processes import remove_bindings_file
from perdure.secrets.masking import Secrets
from perdure.store.keys import without_key
from perdure.store.local import disk
from perdure.store.local.process_log import ProcessLog
from perdure.store.local.spool import Spool
from perdure.store.sqlite.paths import RunFiles
from perdure.temporary import remove_tree

if TYPE_CHECKING:
    from perdure.connectors.python.eval_blocks import PythonBlock
    from perdure.connectors.python.pool import Workers
    from perdure.connectors.shell.services import Handshake

_SIGNAL_LAG = 0.2
_SHOWN_ERROR = 2000
_IN_ARGUMENTS = (
    "The command holds a secret, and {0} would get it as an argument, which `ps` shows to every user;"
    " write a bash fence that gives it to {0} on standard input"
)


class LiveBindings:
    """The values of services and ephemeral blocks, which are never stored. An action names its scopes."""

    def __init__(self) -> None:
        self._scopes: dict[int, JsonObject] = {}

    def seen_by(self, action: Action) -> JsonObject:
        scopes = action.arguments.get("live", ())
        return {name: value for scope in scopes for name, value in self._scopes.get(scope, {}).items()}

    def add(self, action: Action, values: JsonObject) -> None:
        self._scopes.setdefault(action.arguments["live"][-1], {}).update(values)


class Commands:
    def __init__(
        self,
        files: RunFiles,
        run_id: str,
        sources: Mapping[str, bytes],
        environment: Mapping[str, str],
        secrets: Secrets,
        host: Host,
        live: LiveBindings,
        *,
        has_survivors: bool = False,
    ) -> None:
        self.shell = Shell()
        self._files = files
        self._sources = sources
        self._environment = without_key(environment) | {"PERDURE_RUN_ID": run_id}
        self._secrets = secrets
        self._host = host
        self._live = live
        self._processes = ProcessLog(files, has_survivors=has_survivors)
        self._spools: dict[StepId, Spool] = {}
        self._blocks: dict[StepId, PythonBlock] = {}
        self._services: dict[StepId, tuple[Action, Handshake]] = {}
        self._announced: set[StepId] = set()
        self._workers: Workers | None = None

    def close(self) -> None:
        self.shell.finish()
        if self._workers:
            self._workers.close()
        self.shell.close()
        self._processes.close()
        for block in self._blocks.values():
            block.channel.close()

    def start(self, action: Action, key: str, place: Circumstances) -> Outcome | Up | None:
        step, arguments = action.step, action.arguments
        spool = self._spools[step] = Spool(self._files, step)
        directory = os.path.normpath(os.path.join(place.home, arguments.get("directory", ".")))
        outputs = {stream: self._output(action, stream, spool) for stream in arguments["streams"]}
        channel = None

        def note(group: Group) -> None:
            self._processes.note(step, group.encode())

        try:
            own = {"PWD": directory} | self._step_variables(action, key, place.home)
            own |= arguments.get("environment", {}) | place.variables
            if action.type == "call":
                self._call(action, place.task | {"directory": directory, "environment": own}, outputs, note)
                return None
            environment = self._environment | own
            if action.type == "eval":
                from perdure.connectors.python.eval_blocks import PythonBlock

                block = self._blocks[step] = PythonBlock(action, self._live.seen_by(action))
                action = replace(action, arguments=action.arguments | {"command": block.command})
                channel = block.channel.fileno()
            elif "service" in action.arguments:
                from perdure.connectors.shell.services import Handshake

                outputs["stdout"] = handshake = Handshake(outputs["stdout"])
                environment |= handshake.environment
                self._services[step] = action, handshake
            if action.type != "eval" and self._holds_secret(action.arguments["command"][2]):
                if (hidden := private_scripts.hidden(action.arguments)) is None:
                    return Failed("command.value", _IN_ARGUMENTS.format(arguments["command"][0]))
                action, environment = replace(action, arguments=hidden[0]), environment | hidden[1]
            with _bindings_file(arguments) as files:
                self.shell.start(action, Path(directory), environment, outputs, note, channel, files)
        except OSError as error:
            program = (
                "bash"
                if os.fsdecode(error.filename or "").endswith("bash")
                else action.arguments.get("command", ["python"])[0]
            )
            where = "" if os.path.isdir(directory) else f" in {action.arguments.get('directory')}"
            return Failed("shell.spawn", f"Cannot start {program}{where}: {error.strerror}")
        except UnicodeEncodeError as error:
            why = f"a value for it cannot be written in this locale's {error.encoding}; set PYTHONUTF8=1"
            return Failed("shell.spawn", f"Cannot start the command: {why}")
        except ValueError:
            return Failed("shell.spawn", "Cannot start the command: a value for it holds a NUL")
        return Up() if action.type == "daemon" and step not in self._services else None

    def _holds_secret(self, script: str) -> bool:
        return bool(self._secrets.spellings and self._secrets.found_in(script.encode(errors="replace")))

    def _call(
        self, action: Action, task: JsonObject, outputs: Mapping[str, Output], note: Callable[[Group], None]
    ) -> None:
        if self._workers is None:
            from perdure.connectors.python.pool import Workers

            self._workers = Workers(self.shell, self._environment)
        bundle = task["environment"].get("PERDURE_BUNDLE")
        task |= {"modules": [*filter(None, [bundle]), *task["modules"], task["directory"]]}
        self._workers.start(action, action.arguments | task, outputs, note)

    def cut(self, action: Action, cause: Cause) -> None:
        (self._workers or self.shell).cut(action, cause)

    def poll(self, seconds: float) -> list[tuple[Action, Outcome | Up]]:
        ended = (self._workers or self.shell).poll(seconds)
        news: list[tuple[Action, Outcome | Up]] = []
        for step, (action, handshake) in self._services.items():
            if handshake.fault:
                self.shell.cut(action, "cancel")
            elif handshake.address and step not in self._announced:
                self._announced.add(step)
                self._live.add(action, {action.arguments["service"]: {"value": handshake.address}})
                news.append((action, Up()))
        return news + [(action, self._meaning(action, outcome)) for action, outcome in ended]

    def recover(self, action: Action, key: str) -> Outcome:
        spool, excerpts = Spool(self._files, action.step), {}
        for stream in action.arguments.get("streams", ()):
            missed, data = spool.read(stream, 0)
            excerpts[stream] = Excerpt(missed)
            excerpts[stream].feed(data)
        if "bindings" in action.arguments:
            remove_bindings_file(action.step, key)
        return Unknown("crash", gathered(excerpts, with_captures=False))

    def forget(self, action: Action) -> None:
        self._processes.forget(action.step)
        # One that was recovered has no spool here, and may have left files.
        spool = self._spools.pop(action.step, None)
        if spool.is_written if spool else "streams" in action.arguments:
            Spool(self._files, action.step).discard()

    def _meaning(self, action: Action, outcome: Outcome) -> Outcome | Up:
        outcome = self._unless_stopped_too(action, outcome)
        if isinstance(outcome, Done) and (remarks := printed.remarks(outcome.value, action.step.path)):
            self._host.print(("stderr", remarks))
        if action.type == "call" and isinstance(outcome, Done) and (error := outcome.value.get("error")):
            error["message"] = self._secrets.mask(error["message"])[:_SHOWN_ERROR]
        if (service := self._services.pop(action.step, None)) and service[1].fault:
            return Failed("service.handshake", service[1].fault)
        if (block := self._blocks.pop(action.step, None)) is None:
            return outcome
        if not isinstance(outcome := block.outcome(outcome), Done):
            return outcome
        result = outcome.value
        if "error" in result:
            # Masked before it is cut, or a cut could split a secret.
            told = result["error"].partition(":")[0] if action.secret else self._secrets.mask(result["error"])
            result["error"] = told[:_SHOWN_ERROR]
        elif action.background and "__output" in result["value"]:
            result["error"] = "An ephemeral block may not render anything"
        if action.background and "error" in result:
            return Failed("eval.failed", result["error"])
        if action.background:
            live = {
                name: {"value": v, "python": result["python"].get(name)}
                for name, v in result["value"].items()
            }
            lost = {
                name: {"python": {"lost": f"{name} was not kept: {why}"}}
                for name, why in result["lost"].items()
            }
            self._live.add(action, live | lost)
            return Up()
        for name, recipe in list(result.get("python", {}).items()):
            # A path, for one, is pickled in pieces, in which no mask would find its secret.
            is_hidden = "pickle" in recipe and not self._secrets.spans(recipe["pickle"])
            if is_hidden and self._secrets.spans(plain(result["value"][name])):
                del result["python"][name], result["value"][name]
                result["lost"][name] = "it holds a secret in a form that cannot be masked"
        return Done(result)

    def _unless_stopped_too(self, action: Action, outcome: Outcome) -> Outcome:
        """A shutdown signals the command and the executor alike, and may reach the command first."""
        if isinstance(outcome, Done) and ((value := outcome.value).get("exitCode") or "cutOff" in value):
            if "signal" in value or "cutOff" in value or value["exitCode"] > 128:
                time.sleep(_SIGNAL_LAG)
            if self._host.interrupted():
                shown = {name: value[name] for name in STREAM_MEMBERS if name in value}
                return Unknown("signal", shown | dict.fromkeys(shown.keys() & action.captured, ""))
        return outcome

    def _output(self, action: Action, stream: str, spool: Spool) -> Output:
        mode = action.arguments["streams"][stream]
        if mode == "capture":
            return Capture(None if action.secret or self._secrets.unknown else self._secrets)
        if action.secret and stream == "stdout" and action.type == "exec":
            return Hidden()
        if self._secrets.unknown or (mode == "hide" and action.secret):
            return Output()
        if mode == "hide":
            return Log(self._secrets)
        shown_on = "stderr" if mode == "aside" else stream
        return Log(
            self._secrets,
            lambda data: self._host.print((shown_on, data)),
            functools.partial(spool.write, stream),
        )

    def _step_variables(self, action: Action, key: str, home: str) -> dict[str, str]:
        variables = {"PERDURE_STEP": action.step.path, "PERDURE_IDEMPOTENCY_KEY": key}
        arguments = action.arguments
        if "bundle" in arguments:
            variables["PERDURE_BUNDLE"] = str(Path(home, arguments["bundle"]))
        elif self._sources and (len(self._sources) > 1 or reads_bundle(action)):
            variables["PERDURE_BUNDLE"] = os.path.normpath(
                f"{self._unpacked_bundle}/{arguments.get('within', '')}"
            )
        return variables

    @functools.cached_property
    def _unpacked_bundle(self) -> str:
        """Written afresh by each execution, whatever has become of the last copy."""
        folder = self._files.bundle
        with contextlib.suppress(FileNotFoundError):
            remove_tree(folder)
        for path, content in self._sources.items():
            disk.make_folder((folder / path).parent, durable=False)
            disk.write_private(folder / path, content)
            (folder / path).chmod(0o500)
        return str(folder)


@contextlib.contextmanager
def _bindings_file(arguments: JsonObject) -> Iterator[dict[str, int]]:
    """Bindings may hold secrets, so the file has no name, and is gone with the last process that has it."""
    if "bindings" not in arguments:
        yield {}
        return
    import tempfile

    with tempfile.TemporaryFile() as file:
        file.write(plain(arguments["bindings"]).encode())
        file.seek(0)
        yield {"PERDURE_BINDINGS": file.fileno()}


def reads_bundle(action: Action) -> bool:
    return "PERDURE_BUNDLE" in (action.arguments.get("source") or action.arguments.get("command", [""])[-1])
