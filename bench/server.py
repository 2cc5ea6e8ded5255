"""`perdure serve` on a store of 10,000 runs, 1,000 of them waiting."""

import contextlib
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
from measuring import PERDURE, Row

from perdure.execution.host import Host
from perdure.runs.client import LocalClient
from perdure.runs.client_types import ExecutionSetup
from perdure.runs.load import Candidate, Document
from perdure.store.sqlite.paths import Store

RUNS, WAITING, TIMERS = 10_000, 1_000, 20
IDLE_SECONDS = 65
"""This is long enough to hold one sweep of the store."""
TOKEN = "bench" * 6


def fill(store: Store, count: int, file: str, steps: list[object], *, served: bool = False) -> None:
    Path(file).write_text(json.dumps({"steps": steps}))
    candidate = Candidate.read(Document(Path(file)))
    client = LocalClient(Store(store.root, durable=False), os.environ, actor="bench")
    for _ in range(count):
        client.start(candidate, {}, ExecutionSetup(Host(), served=served))


@contextlib.contextmanager
def serving(store: Store) -> Iterator[tuple[int, httpx.Client]]:
    environment = os.environ | {"PERDURE_RUNS": str(store.root), "PERDURE_TOKEN": TOKEN}
    with Path("server.log").open("w") as log:
        process = subprocess.Popen([PERDURE, "serve", "--port", "0"], env=environment, stderr=log)
    try:
        while "listening on" not in (log_text := Path("server.log").read_text()):
            assert process.poll() is None, log_text
            time.sleep(0.1)
        address, headers = (
            log_text.partition("listening on ")[2].split()[0],
            {"Authorization": f"Bearer {TOKEN}"},
        )
        with httpx.Client(base_url=address, headers=headers, timeout=600, trust_env=False) as client:
            yield process.pid, client
    finally:
        process.terminate()
        process.wait()


def cpu_seconds(pid: int) -> float:
    """Returns the CPU time of a process and all below it."""
    own = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    below = (
        child
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    )
    return sum(map(int, own)) / os.sysconf("SC_CLK_TCK") + sum(cpu_seconds(int(child)) for child in below)


def idle(pid: int) -> Row:
    work = "Idle server, 10,000 runs"
    if not Path(f"/proc/{pid}/task/{pid}/children").exists():
        return Row(work, "not measured: needs /proc", "at most 1%", True)
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds(pid) - before) / IDLE_SECONDS
    return Row(work, f"{share:.2%} of a core", "at most 1%", share < 0.01)


def list_page(client: httpx.Client) -> Row:
    def seconds(path: str) -> float:
        began = time.perf_counter()
        client.get(path).raise_for_status()
        return time.perf_counter() - began

    taken = [seconds(path) for path in ("/", "/?state=waiting", "/?text=ab") for _ in range(10)]
    figure = f"{statistics.median(taken) * 1000:.0f} ms (slowest {max(taken) * 1000:.0f} ms)"
    return Row("Its list page", figure, "at most 200 ms", max(taken) < 0.2)


def timers(store: Store) -> Row:
    """Times from the instant that is waited for to the next step's command."""
    first, dues = time.time() + 70, []
    for number in range(TIMERS):
        dues.append(due := int(first) + number)
        until = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(due))
        touch = {"id": "touch", "action": "shell.run", "with": {"script": f": > woke-{due}"}}
        fill(store, 1, "timer.json", [{"id": "nap", "wait": until}, touch], served=True)
    time.sleep(dues[-1] + 3 - time.time())
    late = [os.path.getmtime(f"woke-{due}") - due for due in dues]
    figure = f"{statistics.median(late) * 1000:.0f} ms (slowest {max(late) * 1000:.0f} ms)"
    return Row("From a due timer to the next command", figure, "at most 1 s", max(late) < 1)


def server() -> list[Row]:
    Path("served").mkdir()
    with contextlib.chdir("served"):
        store = Store(Path("runs").absolute())
        fill(store, RUNS - WAITING, "done.json", [{"id": "a", "set": 1}])
        fill(store, WAITING // 2, "event.json", [{"id": "a", "wait_for": {"event": "go"}}], served=True)
        fill(store, WAITING // 2, "sleep.json", [{"id": "a", "wait": "30d"}], served=True)
        time.sleep(3)  # The index does not trust files that have only just changed.
        with serving(store) as (pid, client):
            client.get("/").raise_for_status()  # It waits for the index to be built.
            time.sleep(3)
            return [idle(pid), list_page(client), timers(store)]
