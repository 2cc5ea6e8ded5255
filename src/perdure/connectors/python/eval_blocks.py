"""The executor's side of a Python eval block: the process to start, and what its result means."""

import functools
import json
import tempfile

from perdure import limits
from perdure.connectors.python.exec_blocks import program_text
from perdure.connectors.shell.output import STREAM_MEMBERS
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Done, Outcome, Unknown


class PythonBlock:
    def __init__(self, action: Action, live: JsonObject) -> None:
        # It has no name, since bindings may hold secrets.
        self.channel = tempfile.TemporaryFile()  # noqa: SIM115
        given = {name: each.get("python") or {"value": each.get("value")} for name, each in live.items()}
        task = {
            "source": action.arguments["source"],
            "hasSnapshot": "bundle" not in action.arguments,
            "directory": action.arguments.get("directory", "."),
            "input": given | action.arguments["input"],
            "cpuSeconds": 0 if action.timeout else limits.EVAL_SECONDS,
            "memoryBytes": limits.PYTHON_BYTES,
            "valueBytes": limits.VALUE_BYTES,
        }
        self.channel.write(json.dumps(task).encode())
        self.channel.seek(0)

    @property
    def command(self) -> list[str]:
        return ["python", "-c", _runner()]

    def outcome(self, ended: Outcome) -> Outcome:
        with self.channel:
            self.channel.seek(0)
            written = self.channel.read()
        if not isinstance(ended, Done):
            return ended
        streams = {key: value for key, value in ended.value.items() if key in STREAM_MEMBERS}
        if ended.value.get("signal") == "SIGPROF":
            limit = (
                f"it timed out after {limits.EVAL_SECONDS}s of computing; if it needs longer, add timeout=…"
            )
            return Unknown("limit", streams | {"limit": limit})
        try:
            result = json.loads(written)
        except ValueError:
            result = {}
        if "value" not in result and "error" not in result:
            how = ended.value.get("signal") or f"exit {ended.value['exitCode']}"
            result = {"error": f"Python ended before the block did ({how})", "cutOff": True}
        return Done(result | streams)


@functools.cache
def _runner() -> str:
    """A json.py in the run's directory is for the block to import, not for the runner."""
    runner, snapshot = program_text("eval_child.py"), program_text("snapshot_imports.py")
    return (
        f"import sys; sys.path[:] = filter(None, sys.path); exec({runner!r});"
        f" exec({snapshot!r}, imports := {{'__name__': 'snapshot'}}); main(imports['use_snapshot'])"
    )
