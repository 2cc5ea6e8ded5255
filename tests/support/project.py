"""A working directory and a run store of a test's own."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

from perdure.execution.host import Host
from perdure.journal.models import Decider
from perdure.runs import decisions, lifecycle
from perdure.runs import status as inspection
from perdure.runs.answer import answer
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate, Document
from perdure.store.sqlite.paths import Store
from support import processes

PERDURE, FRESH, CRASHING = processes.PERDURE, processes.FRESH, processes.CRASHING
REPOSITORY = Path(__file__).parents[2]
BY = Decider("tester", "2026-01-01T00:00:00.000Z")


def fence(script, words="bash exec"):
    return f"```{words}\n{script}\n```\n"


def until(condition, what="the condition"):
    """Waits for another process. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


def can_trace():
    return shutil.which("strace") and subprocess.run(["strace", "true"], capture_output=True).returncode == 0


@dataclass
class Result:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


class Execution(Host):
    """An execution inside the test's own process, and what it printed."""

    def __init__(self, interrupted=False):
        self.interrupted = lambda: interrupted
        self.out = self.err = ""
        self.warnings = []
        self.status = self.failure = None

    def print(self, piece):
        stream, text = (
            ("stdout", piece) if isinstance(piece, str) else (piece[0], piece[1].decode(errors="replace"))
        )
        if stream == "stdout":
            self.out += text
        else:
            self.err += text

    def warn(self, warning):
        self.warnings.append(str(warning))


class Project:
    def __init__(self, root):
        self.root = root
        self.dir = root / "project"
        self.dir.mkdir()
        self.store = Store(root / "runs")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PERDURE_", "XMD_", "GIT_"))}
        self.env = inherited | {"PERDURE_RUNS": str(self.store.root), "PERDURE_ACTOR": "tester"}
        # A step's `python3` is then this interpreter, and not a slow shim of a version manager.
        self.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), self.env["PATH"]])
        self._spawned = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._spawned:
            with process:
                process.kill()
        for path in self.dir.glob("*.pid"):
            with contextlib.suppress(ProcessLookupError, ValueError):
                os.kill(int(path.read_text()), signal.SIGKILL)

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    def read(self, name):
        path = self.dir / name
        return path.read_text() if path.exists() else ""

    def lines(self, name="ledger"):
        return self.read(name).splitlines()

    def pid(self, name):
        """The process ID that a command writes to NAME.pid, once it has."""
        return int(until(lambda: self.read(f"{name}.pid").strip(), f"{name}.pid"))

    # As a user would

    def cli(self, *words, env=None, cwd=None, input=b"", launcher=PERDURE):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with processes.start(
            [*launcher, *words], cwd=cwd or self.dir, env=self.env | (env or {}), **streams
        ) as process:
            try:
                out, err = process.communicate(input, timeout=120)
            finally:
                process.kill()
        result = Result(process.returncode, out.decode(errors="replace"), err.decode(errors="replace"))
        assert "Traceback" not in result.err, result.err
        return result

    def spawn(self, *words, launcher=PERDURE, **options):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = processes.start([*launcher, *words], cwd=self.dir, env=self.env, **streams | options)
        self._spawned.append(process)
        return process

    def killed_during(self, name, *words):
        """Runs perdure until a command has written NAME.pid, and kills perdure alone. Returns that ID."""
        process = self.spawn(*words)
        pid = self.pid(name)
        process.kill()
        process.wait()
        return pid

    # In this process, which is quicker

    def start(self, source=None, props=None, *, id="r", file="flow.md", **options):
        if source is not None:
            self.write(file, source)
        candidate = Candidate.read(Document.named(f"{self.dir}/{file}"))
        options = {"directory": self.dir} | options
        return self._execute(
            id, options, lambda how: lifecycle.start(self.store, candidate, props or {}, how, id)
        )

    def resume(self, id="r", **options):
        return self._execute(id, options, lambda how: lifecycle.resume(self.store, id, how))

    def _execute(self, id, options, call):
        execution = Execution(options.pop("interrupted", False))
        execution.status = call(Invocation(execution, self.env, "tester", **options))
        execution.failure = self.status(id).failure
        return execution

    def answer(self, value, id="r"):
        wait = next(each.id for each in self.status(id).waits if not each.answered)
        answer(self.store, id, wait, value, decisions.Operator(BY, self.env))

    def approve(self, **options):
        self.answer({"approved": True})
        return self.resume(**options)

    def status(self, id="r"):
        return inspection.status(self.store, id)

    # The store, from outside

    def sql(self, statement, *parameters, id="r"):
        with contextlib.closing(
            sqlite3.connect(self.store.files(id).database, isolation_level=None)
        ) as connection:
            connection.execute("PRAGMA ignore_check_constraints = ON")
            return connection.execute(statement, parameters).fetchall()

    def records(self, kind=None, id="r"):
        rows = self.sql("SELECT record FROM journal_events ORDER BY sequence", id=id)
        records = [json.loads(text) for (text,) in rows]
        return [each for each in records if kind in (None, each.get("description", {}).get("type"))]

    def stored(self):
        """Every byte in the store, by file, but for the index, which is a cache that looking fills."""
        files = (
            path for path in self.store.root.rglob("*") if path.is_file() and path.parent.name != "index"
        )
        return {path.name: path.read_bytes() for path in files if not path.name.endswith((".lock", "-shm"))}
