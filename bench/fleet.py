"""Steps on workers, through a `temporal server start-dev` on this machine."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import PERDURE, Row, measure

STEPS, WAITS, JOBS = 50, 32, 2


@contextlib.contextmanager
def running(*command: str, says: str) -> Iterator[None]:
    with (log := Path(f"{time.monotonic_ns()}.log")).open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file)
    try:
        while says not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        process.wait()


def seconds(count: int, script: str, at_once: int, *flags: str) -> float:
    step = {"id": "one", "action": "shell.run", "with": {"script": script}}
    loop = {"in": list(range(count)), "as": "n", "concurrency": at_once, "steps": [step]}
    Path("fleet.json").write_text(json.dumps({"steps": [{"id": "all", "for_each": loop}]}))
    return measure([PERDURE, "start", "fleet.json", *flags]).seconds


def per_step(*flags: str) -> float:
    one, many = (min(seconds(count, "true", 1, *flags) for _ in range(3)) for count in (1, 1 + STEPS))
    return (many - one) / STEPS


def fleet() -> list[Row]:
    if not shutil.which("temporal"):
        return [Row("Steps on workers", "not measured: needs temporal")]
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        del os.environ[name]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    address = "--temporal", f"127.0.0.1:{port}"
    flags, worker = (*address, "--runs-on", "default"), (PERDURE, "worker", *address, "--jobs", str(JOBS))
    with contextlib.ExitStack() as stack:
        server = "temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port
        stack.enter_context(running(*server, says="Server:"))
        stack.enter_context(running(*worker, says="takes up to"))
        here, away = per_step(), per_step(*flags)
        figure = f"{(away - here) * 1000:.0f} ms ({away * 1000:.0f} ms against {here * 1000:.1f} ms)"
        rows = [Row("Overhead of a step on a worker", figure)]
        alone = seconds(WAITS, "sleep 2", WAITS, *flags)
        for workers, more in ((2, 1), (4, 2)):
            for _ in range(more):
                stack.enter_context(running(*worker, says="takes up to"))
            taken = seconds(WAITS, "sleep 2", WAITS, *flags)
            figure = f"{alone / taken:.2f}x ({taken:.1f} s against {alone:.1f} s)"
            rows.append(Row(f"Speed-up from one worker to {workers}", figure))
    return rows
