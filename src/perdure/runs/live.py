"""The driver whose outcomes come from the world."""

import contextlib
import functools
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from perdure.connectors import files
from perdure.connectors.output import Capture, Excerpt, Log, Output, gathered
from perdure.connectors.shell import Shell
from perdure.definition.canonical import SAFE_INTEGER, plain
from perdure.engine.requests import Action, Cause, Done, Failed, Outcome, StepId, Unknown
from perdure.errors import WorkflowEnvironmentError, WorkflowStepAliveError
from perdure.runs.host import Host
from perdure.runs.survivors import Survivor, bindings_file
from perdure.secrets.masking import Secrets
from perdure.store import disk
from perdure.store.database import RunDatabase
from perdure.store.inbox import CANCEL, Inbox
from perdure.store.spool import Spool

_SIGNAL_LAG = 0.2


class LiveDriver:
    def __init__(
        self,
        database: RunDatabase,
        directory: Path | None,
        environment: Mapping[str, str],
        secrets: Secrets,
        host: Host,
        survivors: Sequence[Survivor],
    ) -> None:
        self._database = database
        self._directory = directory
        self._environment = {**environment, "PERDURE_RUN_ID": database.record.run_id, "PWD": str(directory)}
        self._secrets = secrets
        self._host = host
        self._survivors = survivors
        self._shell = Shell()
        self._bindings: dict[StepId, Path] = {}
        host.while_blocked = self._supervise

    def close(self) -> None:
        """Ends whatever is still running."""
        self._shell.close()
        for path in self._bindings.values():
            path.unlink(missing_ok=True)

    def now(self) -> float:
        return time.time()

    def check(self, action: Action) -> None:
        if any(each.step.path == action.step.path and each.group.may_be_alive() for each in self._survivors):
            raise WorkflowStepAliveError(
                f"an earlier attempt at step {action.step.path} may still be running"
            )
        if action.type != "clock" and not (self._directory and self._directory.is_dir()):
            raise WorkflowEnvironmentError(
                f"step {action.step.path} ({action.position}) needs the run's directory, which is gone;"
                " resume with --dir to name another"
            )

    def start(self, action: Action, idempotency_key: str) -> Outcome | None:
        if action.type == "clock":
            return Done({"now": int(self.now() * 1000), "seed": int.from_bytes(os.urandom(8)) & SAFE_INTEGER})
        assert self._directory is not None
        if action.type == "workspace_file":
            return Done(files.perform(action.arguments, self._directory, idempotency_key))

        spool = Spool(self._database.files, action.step)
        outputs = {stream: self._output(action, stream, spool) for stream in action.arguments["streams"]}
        try:
            environment = self._environment | self._step_variables(action, idempotency_key)
            self._shell.start(
                action,
                self._directory,
                environment,
                outputs,
                lambda group: spool.note_process(group.encode()),
            )
        except OSError as error:
            program = "bash" if error.filename == b"bash" else action.arguments["command"][0]
            return Failed("shell.spawn", f"Cannot start {program}: {error.strerror}")
        return None

    def cut(self, action: Action, cause: Cause) -> None:
        self._shell.cut(action, cause)

    def poll(self, until: float | None) -> list[tuple[Action, Outcome]]:
        ended = self._shell.poll(float("inf") if until is None else until - self.now())
        return [(action, self._unless_stopped_too(action, outcome)) for action, outcome in ended]

    def _unless_stopped_too(self, action: Action, outcome: Outcome) -> Outcome:
        """A shutdown signals the command and the executor alike, and may reach the command first."""
        if isinstance(outcome, Done) and (value := outcome.value)["exitCode"]:
            if "signal" in value or value["exitCode"] > 128:
                time.sleep(_SIGNAL_LAG)
            if self._host.interrupted():
                streams = action.arguments["streams"]
                return Unknown("signal", {k: "" if k in action.captured else value[k] for k in streams})
        return outcome

    def _supervise(self) -> bool:
        self._shell.keep_deadlines()
        return Inbox(self._database.files).has(CANCEL)

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        spool, excerpts = Spool(self._database.files, action.step), {}
        for stream in action.arguments.get("streams", ()):
            missed, data = spool.read(stream, 0)
            excerpts[stream] = Excerpt(missed)
            excerpts[stream].feed(data)
        if "bindings" in action.arguments:
            self._bindings[action.step] = bindings_file(action.step, idempotency_key)
        return Unknown("crash", gathered(excerpts, with_captures=False))

    def forget(self, action: Action) -> None:
        survives = any(each.step == action.step for each in self._survivors)
        if action.type == "exec":
            Spool(self._database.files, action.step).discard(keep_process=survives)
        if path := self._bindings.pop(action.step, None):
            path.unlink(missing_ok=True)

    def _output(self, action: Action, stream: str, spool: Spool) -> Output:
        mode = action.arguments["streams"][stream]
        if mode == "capture":
            return Capture()
        if mode == "hide":
            return Output() if action.secret else Log(self._secrets)
        return Log(
            self._secrets,
            lambda data: self._host.print((stream, data)),
            functools.partial(spool.write, stream),
        )

    def _step_variables(self, action: Action, key: str) -> dict[str, str]:
        variables = {"PERDURE_STEP": action.step.path, "PERDURE_IDEMPOTENCY_KEY": key}
        bundle = self._database.bundle
        if bundle and (len(bundle.sources) > 1 or "PERDURE_BUNDLE" in action.arguments["command"][2]):
            variables["PERDURE_BUNDLE"] = self._unpacked_bundle
        if "bindings" in action.arguments:
            path = self._bindings[action.step] = bindings_file(action.step, key)
            with open(disk.open_private(path, os.O_EXCL), "wb") as file:
                file.write(plain(action.arguments["bindings"]).encode())
            variables["PERDURE_BINDINGS"] = str(path)
        return variables

    @functools.cached_property
    def _unpacked_bundle(self) -> str:
        """Written afresh by each execution, whatever has become of the last copy."""
        assert self._database.bundle is not None
        folder = self._database.files.bundle
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(folder)
        for path, content in self._database.bundle.sources.items():
            disk.make_folder((folder / path).parent, durable=False)
            disk.write_private(folder / path, content)
            (folder / path).chmod(0o500)
        return str(folder)
