"""The handlers of commands, and of daemons and services."""

import contextlib
import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace

from perdure.connectors.context import ActionContext, DryRunContext, StepPaths
from perdure.connectors.handler import Description, Mobility, ResultShape
from perdure.connectors.shell import private_scripts
from perdure.connectors.shell.output import Hidden, OutputSink
from perdure.connectors.shell.process_group import ProcessGroup
from perdure.connectors.shell.process_handler import ProcessHandler, script_of
from perdure.connectors.shell.services import Handshake
from perdure.definition import shell_changes
from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine import withheld
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Done, Failed, Outcome, StepId

if TYPE_CHECKING:
    from perdure.connectors.shell.session import SessionFence

_NO_DIRECTORY = "Cannot start the command in {}, where an earlier fence left the session: no such directory"
_SECRET_IN_ARGUMENTS = (
    "The command holds a secret, and {0} would get it as an argument, which `ps` shows to every user;"
    " write a bash fence that gives it to {0} on standard input"
)


class ScriptHandler(ProcessHandler):
    """Runs a script that the action's arguments hold."""

    runs_script = True
    result_shape: ClassVar[ResultShape] = "command"
    ends_group: ClassVar[bool] = False
    """Whether the processes that the script has started are killed when it ends."""

    def __init__(self, context: ActionContext) -> None:
        super().__init__(context)
        self._session_fences: dict[StepId, SessionFence] = {}

    @classmethod
    def program(cls, action: Action) -> str:
        program: str = action.arguments.get("command", ["python"])[0]
        return program

    def run_script(
        self,
        action: Action,
        directory: str,
        variables: Mapping[str, str],
        outputs: Mapping[str, OutputSink],
        channel: int | None = None,
    ) -> None:
        def note(group: ProcessGroup) -> None:
            self.context.step_files.note_process(action.step, group.encode())

        environment = {**self.context.environment, **variables}
        if "session" in action.arguments and channel is None:
            from perdure.connectors.shell.session import environment_for

            environment = environment_for(action.context, environment)
        with _bindings_file(action.arguments) as files:
            self.context.supervisor.start(
                action,
                Path(directory),
                environment,
                outputs,
                note,
                channel,
                files,
                ends_group=self.ends_group,
            )

    def run_command(
        self, action: Action, directory: str, variables: dict[str, str], outputs: Mapping[str, OutputSink]
    ) -> Failed | None:
        """Runs the action's `command`, and keeps a script that holds a secret out of its arguments."""
        if "session" in action.arguments:
            base, moved = directory, shell_changes.directory_of(action.context)
            directory = variables["PWD"] = os.path.normpath(os.path.join(base, moved))
            if moved != "." and not os.path.isdir(directory):
                return Failed("shell.spawn", _NO_DIRECTORY.format(directory))
            if self.program(action) == "bash":
                return self._run_in_session(action, base, variables, outputs)
        secrets = self.context.secrets
        if secrets.spellings and secrets.found_in(script_of(action).encode(errors="replace")):
            if (hidden := private_scripts.hidden(action.arguments)) is None:
                return Failed("command.value", _SECRET_IN_ARGUMENTS.format(self.program(action)))
            action, variables = replace(action, arguments=hidden[0]), variables | hidden[1]
        self.run_script(action, directory, variables, outputs)
        return None

    def _run_in_session(
        self, action: Action, base: str, variables: dict[str, str], outputs: Mapping[str, OutputSink]
    ) -> Failed | None:
        from perdure.connectors.shell.session import SessionFence

        fence = SessionFence(action, str(self.context.directory), base)
        try:
            self.run_script(fence.wrapped(), variables["PWD"], variables, outputs, fence.channel)
        except BaseException:
            fence.close()
            raise
        self._session_fences[action.step] = fence
        return None

    def finished(self, action: Action, outcome: Outcome) -> Outcome | Up:
        news = super().finished(action, outcome)
        if action.step in self._session_fences:
            with contextlib.closing(self._session_fences.pop(action.step)) as fence:
                if isinstance(news, Done) and shell_changes.MEMBER in action.captured:
                    return Done(fence.with_changes(news.value, self.context.secrets))
        return news

    @classmethod
    def mobility(cls, action: Action) -> Mobility:
        return "never" if "session" in action.arguments else super().mobility(action)

    @classmethod
    def describe(cls, action: Action) -> Description:
        arguments = action.arguments
        values = arguments.get("environment", {}) | arguments.get("variables", {})
        lines = [f"{name}={shlex.quote(text)}" for name, text in values.items()]
        if "argv" in arguments:
            lines.append(f"set -- {shlex.join(arguments['argv'])}")
        summary = f"runs {cls.program(action)}"
        moved = shell_changes.directory_of(action.context) if "session" in arguments else "."
        if "directory" in arguments or moved != ".":
            summary += f" in {os.path.normpath(os.path.join(arguments.get('directory', '.'), moved))}"
        if action.effect == "safe":
            summary += " (idempotent)"
        return Description(
            "keeps up" if action.background else summary, "\n".join([*lines, script_of(action)])
        )

    @classmethod
    def dry_run(cls, action: Action, context: DryRunContext) -> Outcome | None:
        cls.show(action, context)
        if action.background:
            return None
        context.note_change(action, any_file=True)
        return Done(cls.stand_in_result(action, withheld.stand_in(action.step.path)))

    @classmethod
    def stand_in_result(cls, action: Action, unknown: str) -> JsonObject:
        exit_code = unknown if "stderr" in action.captured else 0
        return {"exitCode": exit_code, "stdout": unknown, "stderr": unknown}


class CommandHandler(ScriptHandler):
    def launch(
        self, action: Action, paths: StepPaths, directory: str, variables: dict[str, str]
    ) -> Failed | None:
        return self.run_command(action, directory, variables, self.outputs(action))

    def output(self, action: Action, stream: str) -> OutputSink:
        if action.secret and stream == "stdout" and action.arguments["streams"][stream] != "capture":
            return Hidden()
        return super().output(action, stream)


class DaemonHandler(ScriptHandler):
    """A daemon is up once it has been started. A service is up once it has announced its address."""

    ends_group = True

    def __init__(self, context: ActionContext) -> None:
        super().__init__(context)
        self._handshakes: dict[StepId, Handshake] = {}

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up | None:
        return super().start(action, idempotency_key) or (None if "service" in action.arguments else Up())

    def launch(
        self, action: Action, paths: StepPaths, directory: str, variables: dict[str, str]
    ) -> Failed | None:
        outputs = self.outputs(action)
        if "service" in action.arguments:
            handshake = Handshake(outputs["stdout"], lambda: self._take_announcement(action))
            outputs["stdout"] = self._handshakes[action.step] = handshake
            variables = variables | handshake.environment
        return self.run_command(action, directory, variables, outputs)

    def _take_announcement(self, action: Action) -> None:
        handshake = self._handshakes[action.step]
        if handshake.fault:
            self.cut(action, "cancel")
        else:
            self.context.live.add(action, {action.arguments["service"]: {"value": handshake.address}})
            self.context.report(action, Up())

    def finished(self, action: Action, outcome: Outcome) -> Outcome | Up:
        handshake, news = self._handshakes.pop(action.step, None), super().finished(action, outcome)
        return Failed("service.handshake", handshake.fault) if handshake and handshake.fault else news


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
