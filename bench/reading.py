"""What it costs to read a large run, and to mask many secrets."""

import os
import time
from pathlib import Path

import httpx
from measuring import PERDURE, Row, at_most, measure
from steps import workfile

from perdure.store.sqlite.paths import Store
from server import serving

STEPS = 20_000
MOST_MEGABYTES = 80
MOST_MILLISECONDS = 200


def peak(work: str, *arguments: str) -> Row:
    seconds, megabytes = measure([PERDURE, *arguments])
    return at_most(work, megabytes, MOST_MEGABYTES, f"{seconds:.1f} s", unit=" MB")


def slowest_request(work: str, client: httpx.Client, *paths: str) -> Row:
    """The first request is not held to the target, since it may be the one that reads the run."""

    def milliseconds(path: str) -> float:
        began = time.perf_counter()
        client.get(path).raise_for_status()
        return (time.perf_counter() - began) * 1000

    first = milliseconds(paths[0])
    slowest = max(milliseconds(path) for path in paths for _ in range(3))
    return at_most(work, slowest, MOST_MILLISECONDS, f"the first took {first:.0f} ms", unit=" ms")


def long_run() -> list[Row]:
    """The run fails at its last step, and a retry completes it."""
    last = {"id": "end", "action": "shell.run", "with": {"script": "test -e mended"}}
    measure([PERDURE, "start", workfile(STEPS, last=last), "--id", "long"], code=1)
    Path("mended").touch()
    rows = [
        peak("status --steps of 20,000 steps", "status", "long", "--steps"),
        peak("  history", "history", "long"),
        peak("  report", "report", "long", "--output", "long.html"),
        peak("  retry", "retry", "long"),
    ]
    pages = (f"/api/runs/long/steps?offset={offset}" for offset in (0, STEPS // 2, STEPS - 100))
    with serving(Store(Path(os.environ["PERDURE_RUNS"]))) as (_, client):
        rows.append(slowest_request("  its page", client, "/runs/long"))
        rows.append(slowest_request("  a page of /steps", client, *pages))
    return rows


def large_output() -> list[Row]:
    script = "yes A line of a long report | head -c 1000000"
    step = {"id": "one", "action": "shell.run", "with": {"script": script, "lax": True}}
    measure([PERDURE, "start", workfile(200, step=step), "--id", "loud"])
    return [peak("status --steps with 200 MB of output", "status", "loud", "--steps")]


def captured_secrets() -> list[Row]:
    """The cost of one secret is taken off, so that start-up cannot hide a curve."""

    def seconds(count: int) -> float:
        fence = '```bash secret exec as="token"\necho token-{n}-$RANDOM-$RANDOM-$RANDOM\n```'
        Path("secrets.md").write_text(
            f'<Each in={{[...Array({count}).keys()]}} let="n">\n\n{fence}\n\n</Each>\n'
        )
        return min(measure([PERDURE, "start", "secrets.md"]).seconds for _ in range(2))

    one, few, many = map(seconds, (1, 101, 1_001))
    return [at_most("1,000 captured secrets over 100", (many - one) / (few - one), 12, f"{many:.1f} s")]
