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
    """One run of a block. Its task goes to the process through a file, which then gets the result."""

    def __init__(self, action: Action, live: JsonObject) -> None:
        # The file has no name, since bindings may hold secrets.
        self.channel = tempfile.TemporaryFile()  # noqa: SIM115
        ephemeral = {name: kept.get("python") or {"value": kept.get("value")} for name, kept in live.items()}
        task = {
            "source": action.arguments["source"],
            "hasSnapshot": "bundle" not in action.arguments,
            "directory": action.arguments.get("directory", "."),
            "input": ephemeral | action.arguments["input"],
            "cpuSeconds": 0 if action.timeout else limits.EVAL_SECONDS,
            "memoryBytes": limits.PYTHON_BYTES,
            "valueBytes": limits.VALUE_BYTES,
        }
        self.channel.write(json.dumps(task).encode())
        self.channel.seek(0)

    @property
    def command(self) -> list[str]:
        return ["python", "-c", _program()]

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
def _program() -> str:
    """Returns the text for `python -c`. A json.py in the run's directory is hidden from all but the block."""
    runner, snapshot = program_text("eval_child.py"), program_text("snapshot_imports.py")
    return (
        f"import sys; sys.path[:] = filter(None, sys.path); exec({runner!r});"
        f" exec({snapshot!r}, imports := {{'__name__': 'snapshot'}}); main(imports['use_snapshot'])"
    )
