"""A real `temporal server start-dev` on loopback, and workers that have directories of their own."""

import base64
import contextlib
import itertools
import os
import re
import shutil
import socket
import subprocess

import pytest

from support.project import PERDURE, until

_numbers = itertools.count()


def program(name):
    """Skips the test without it, unless this is CI."""
    if not (found := shutil.which(name)):
        (pytest.fail if os.environ.get("PERDURE_CI") else pytest.skip)(f"needs the program {name}")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def clean(environment):
    """Nothing of the developer's own settings may lead a test to another server."""
    kept = {k: v for k, v in environment.items() if not k.startswith(("TEMPORAL_", "AWS_"))}
    return {k: v for k, v in kept.items() if not k.lower().endswith("_proxy")} | {
        "TEMPORAL_CONFIG_FILE": os.devnull
    }


class Temporal:
    """With a `database` it keeps its data through a restart."""

    def __init__(self, database=None):
        self._program, self._database, self._port = program("temporal"), database, free_port()
        self.address = f"127.0.0.1:{self._port}"
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        words = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(self._port)]
        words += ["--namespace", "other", *(["--db-filename", str(self._database)] if self._database else [])]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([self._program, *words], env=clean(os.environ), **quiet)
        until(self._is_listening, "Temporal to listen")
        until(
            lambda: self.cli("operator", "namespace", "describe", "-n", "default").returncode == 0, "Temporal"
        )

    def _is_listening(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True
        return False

    def stop(self):
        self.process.kill()
        self.process.wait()

    def cli(self, *words):
        command = [self._program, *words, "--address", self.address]
        return subprocess.run(command, env=clean(os.environ), capture_output=True, text=True, timeout=60)


class Fleet:
    """One test's workers, on a queue of its own. Commands find the project's directory as $SHARED."""

    def __init__(self, project, temporal):
        self.project, self.temporal, self.queue = project, temporal, f"q{os.getpid()}-{next(_numbers)}"
        self.objects = project.root / "objects"
        project.env = clean(project.env) | {"SHARED": str(project.dir), "PERDURE_LEASE": "6s"}
        self.bare = ["--temporal", temporal.address]
        self.flags = [*self.bare, "--objects", str(self.objects), "--runs-on", self.queue]
        self.workers = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name, process in self.workers.items():
            process.kill()
            process.wait()
            assert "Traceback" not in self.log(name), self.log(name)

    def hire(self, *names, jobs=2, env=None, queue=None, words=()):
        for name in names:
            (home := self.project.root / name).mkdir(exist_ok=True)
            given = {k: v for k, v in self.project.env.items() if k != "PERDURE_RUNS"} | (env or {})
            command = [*PERDURE, "worker", *self.bare, "--queue", queue or self.queue, "--name", name]
            with (self.project.root / f"{name}.log").open("wb") as log:
                self.workers[name] = subprocess.Popen(
                    [*command, "--jobs", str(jobs), *words], cwd=home, env=given, stdout=log, stderr=log
                )
        for name in names:
            until(lambda: "\n" in self.log(name), f"the worker {name}")  # noqa: B023
            assert "takes up to" in self.log(name), self.log(name)
        return self.workers[names[0]]

    def log(self, name):
        return (self.project.root / f"{name}.log").read_text()

    def start(self, file, *words, **options):
        return self.project.cli("start", file, "--id", "r", *self.flags, *words, **options)

    def spawn(self, file, *words):
        return self.project.spawn("start", file, "--id", "r", *self.flags, *words)

    def attempts(self, step, id="r"):
        return self.project.cli("status", id, "--step", step, "--json").json()["attempts"]


def attempt_ids(project, id="r"):
    facts = (each.get("description", {}).get("perdure", {}) for each in project.records(id=id))
    return {each["remote"]["id"] for each in facts if "remote" in each}


def through_temporal(project, fleet, id="r"):
    """Every payload of the run's attempts, and their histories."""
    ids = attempt_ids(project, id)
    shown = "".join(fleet.temporal.cli("workflow", "show", "-w", id, "-o", "json").stdout for id in ids)
    payloads = [base64.b64decode(each) for each in re.findall(r'"data": *"([^"]*)"', shown)]
    assert any(b'"version"' in each for each in payloads)
    return payloads


def everywhere(project, fleet, id="r"):
    kept = [each.read_bytes() for each in fleet.objects.rglob("*") if each.is_file()]
    return b"".join([*through_temporal(project, fleet, id), *kept, *project.stored().values()])


def noting(name):
    return f'echo {name} >> "$SHARED/ledger"'


def gated(name):
    """A command that goes on when the test writes the file `go`."""
    return f'{noting(name)}; echo $$ > "$SHARED/{name}.pid"; until [ -e "$SHARED/go" ]; do sleep 0.05; done'
