"""What the handlers of commands, Python blocks and Python actions share: the variables and the output of a
step's process, and what its end means."""

import functools
import os
import time

from perdure.connectors.context import ActionContext, StepPaths
from perdure.connectors.handler import ActionHandler, Mobility
from perdure.connectors.shell import output
from perdure.connectors.shell.output import Capture, Excerpt, LazyOutputs, Log, LoggedCapture, OutputSink
from perdure.definition import printed
from perdure.definition.canonical_json import JsonObject
from perdure.engine import streams
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Done, Failed, Outcome, Unknown

SHOWN_ERROR = 2000
"""How many characters of an error from Python are kept."""

_SIGNAL_LAG = 0.2


class ProcessHandler(ActionHandler):
    runs_process = True

    def __init__(self, context: ActionContext) -> None:
        super().__init__(context)
        self._has_local_files = len(context.sources) > 1
        self._bundle_folders: dict[str, str] = {}

    def launch(
        self, action: Action, paths: StepPaths, directory: str, variables: dict[str, str]
    ) -> Failed | None:
        """Starts the process in `directory`, with the step's own `variables` on top of the context's.

        Raises OSError or ValueError if it cannot be started.
        """
        raise NotImplementedError

    @classmethod
    def program(cls, action: Action) -> str:
        """The name of the program that the action runs, for messages."""
        return "python"

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up | None:
        arguments = action.arguments
        try:
            paths = self.context.paths_of(action)
        except OSError as error:
            return unusable_files(error)
        directory = paths.home
        if "directory" in arguments:
            directory = os.path.normpath(os.path.join(directory, arguments["directory"]))
        variables = {
            "PWD": directory,
            "PERDURE_STEP": action.step.path,
            "PERDURE_IDEMPOTENCY_KEY": idempotency_key,
        }
        try:
            if bundle := self._bundle_folder(action, paths):
                variables["PERDURE_BUNDLE"] = bundle
            if "environment" in arguments:
                variables |= arguments["environment"]
            return self.launch(action, paths, directory, variables | paths.variables)
        except OSError as error:
            program = "bash" if os.fsdecode(error.filename or "").endswith("bash") else self.program(action)
            where = "" if os.path.isdir(directory) else f" in {arguments.get('directory')}"
            return Failed("shell.spawn", f"Cannot start {program}{where}: {error.strerror}")
        except UnicodeEncodeError as error:
            why = f"a value for it cannot be written in this locale's {error.encoding}; set PYTHONUTF8=1"
            return Failed("shell.spawn", f"Cannot start the command: {why}")
        except ValueError:
            return Failed("shell.spawn", "Cannot start the command: a value for it holds a NUL")

    def _bundle_folder(self, action: Action, paths: StepPaths) -> str | None:
        """The value of $PERDURE_BUNDLE. The bundle is unpacked only if a step may have a use for it."""
        arguments = action.arguments
        if "bundle" in arguments:
            return os.path.normpath(os.path.join(paths.home, arguments["bundle"]))
        if not (
            self._has_local_files or (self.runs_script and self.context.sources and mentions_bundle(action))
        ):
            return None
        within = arguments.get("within", "")
        if within not in self._bundle_folders:
            root = self.context.step_files.bundle_folder()
            self._bundle_folders[within] = os.path.normpath(f"{root}/{within}")
        return self._bundle_folders[within]

    def outputs(self, action: Action) -> dict[str, OutputSink]:
        outputs = LazyOutputs()
        outputs.action, outputs.make = action, self.output
        return outputs

    def output(self, action: Action, stream: str) -> OutputSink:
        """Where one stream goes. Nothing that people can read gets it unmasked."""
        context, secrets = self.context, self.context.secrets
        mode = action.arguments["streams"][stream]
        spool = functools.partial(context.step_files.spool, action.step, stream)
        # While a secret of the run is unknown, as without its key, nothing can be masked.
        if mode == "capture":
            if action.secret or action.refresh or secrets.sealed.unopened:
                return Capture()
            return LoggedCapture(secrets, spool) if stream in self._logged(action) else Capture(secrets)
        if secrets.sealed.unopened or (mode == "hide" and action.secret):
            return OutputSink()
        if mode == "hide":
            return Log(secrets)
        shown_on = "stderr" if mode == "aside" else stream
        return Log(secrets, lambda data: context.watcher.print((shown_on, data)), spool)

    def _logged(self, action: Action) -> tuple[str, ...]:
        is_logging = self.context.logs_captures and not self.context.secrets.sealed.unopened
        return streams.routing(action).logged if is_logging else ()

    def finished(self, action: Action, outcome: Outcome) -> Outcome | Up:
        if type(outcome) is not Done:
            return outcome
        result = outcome.value
        has_failed = "cutOff" in result or ("exitCode" in result and result["exitCode"] != 0)
        if has_failed and self._is_interrupted_too(result):
            return Unknown("signal", self._output_only(action, result))
        if "unusable" in result and (remarks := printed.remarks(result, action.step.path)):
            self.context.watcher.print(("stderr", remarks))
        return outcome

    def _is_interrupted_too(self, result: JsonObject) -> bool:
        """A shutdown signals the process and the executor alike, and may reach the process first."""
        if "signal" in result or "cutOff" in result or result["exitCode"] > 128:
            time.sleep(_SIGNAL_LAG)
        return self.context.watcher.interrupted()

    def _output_only(self, action: Action, result: JsonObject) -> JsonObject:
        """What a result has for people. Its captured streams are no longer values, and become logs."""
        members = {name: result[name] for name in output.STREAM_MEMBERS if name in result}
        captures = {stream: LoggedCapture(self.context.secrets) for stream in self._logged(action)}
        for stream, capture in captures.items():
            capture.feed(members.get(stream, "").encode())
            capture.learn_rest()
        for stream, capture in captures.items():
            output.put_log(members, stream, capture.finished_log())
        return members | dict.fromkeys(members.keys() & action.captured, "")

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        """All that is known is what the process had printed."""
        members: JsonObject = {}
        for stream, mode in streams.modes(action).items():
            missed, data = self.context.step_files.spooled(action.step, stream)
            excerpt = Excerpt(missed)
            excerpt.feed(data)
            if mode == "capture":
                members[stream] = ""
                output.put_log(members, stream, excerpt)
            else:
                output.put_stream(members, stream, *excerpt.kept())
        return Unknown("crash", members)

    @classmethod
    def mobility(cls, action: Action) -> Mobility:
        arguments = action.arguments
        # These need the runner's ports, terminal or files.
        if action.background or "interactive" in arguments or "judged" in arguments.get("files", ()):
            return "never"
        # A step that fetches a secret is likely to need the runner's own credentials.
        return "on_request" if action.secret else "by_default"


def script_of(action: Action) -> str:
    """The action's script. It is empty for a Python action."""
    arguments = action.arguments
    script: str = arguments.get("source") or arguments.get("command", [""])[-1]
    return script


def mentions_bundle(action: Action) -> bool:
    return "PERDURE_BUNDLE" in script_of(action)


def unusable_files(error: OSError) -> Failed:
    return Failed("node.files.unusable", f"Cannot prepare the node's files: {error.strerror}")
