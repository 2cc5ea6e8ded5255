"""Measures perdure beside the machine's own limits, in one run. Exits 1 if a target is missed.

Arguments name the benchmarks to run.
"""

import os
import platform
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import PERDURE, Row, measure
from server import server
from workfiles import concurrent_calls, for_each

from fleet import fleet
from graphs import big_artifact, long_chain, rebuild

BASELINE = [sys.executable, "-c", "import sqlite3, json, asyncio, subprocess, argparse"]
ROUNDS = 21
COMMAND = "```bash exec\ntrue\n```\n"


def runbook(text: str) -> str:
    Path("bench.md").write_text(text)
    return "bench.md"


def cold_start() -> list[Row]:
    start = [PERDURE, "start", runbook(COMMAND)]
    measure(start)  # Writes the bytecode, as an installation does.
    # In turns, so that a busy moment slows both alike.
    rounds = [(measure(start), measure(BASELINE)) for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
    peak = max(each[0][1] for each in rounds)
    figure = f"{ours / theirs:.2f}x ({ours * 1000:.0f} ms against {theirs * 1000:.0f} ms)"
    return [
        ("Cold start of one command", figure, "2.5x", ours <= 2.5 * theirs),
        ("Its peak memory", f"{peak:.0f} MB", "50 MB", peak <= 50),
    ]


def syncs() -> list[Row]:
    if not shutil.which("strace"):
        return [("Syncs a step", "not measured: needs strace", "1.1", True)]

    def count(steps: int) -> int:
        trace = ["strace", "-e", "trace=fsync,fdatasync", "-o", "trace"]
        measure([*trace, PERDURE, "start", runbook(COMMAND * steps)])
        return len(re.findall(r"sync\(", Path("trace").read_text()))

    fixed, steps = count(1), 500
    each = (count(1 + steps) - fixed) / steps
    return [("Syncs a step", f"{each:.2f} (and {fixed - 1} a run)", "1.1", each <= 1.1)]


def growth(work: str, command: str, document: Callable[[int], str]) -> list[Row]:
    """Net of the cost at one item, so that start-up time cannot hide a curve."""

    def best(size: int) -> list[float]:
        runs = [measure([PERDURE, command, runbook(document(size))]) for _ in range(3)]
        return [min(each) for each in zip(*runs, strict=True)]

    rows = []
    for (unit, name), one, half, whole in zip(
        [("s", "time"), ("MB", "memory")], *map(best, (1, 5_000, 10_000)), strict=True
    ):
        # Below this, the difference is noise.
        ratio = (whole - one) / max(half - one, 0.05 * one)
        rows.append(
            (
                f"{work}: {name} of 10,000 over 5,000",
                f"{ratio:.2f}x ({whole:.2f} {unit} in all)",
                "2.4x",
                ratio <= 2.4,
            )
        )
    return rows


def validation() -> list[Row]:
    block = '## Part N\n\n```bash exec as="rN"\necho N\n```\n\n'
    block += "<If condition={rN.exitCode > N}>{rN.stdout}</If>\n\n"
    return growth(
        "validate", "validate", lambda size: "".join(block.replace("N", str(n)) for n in range(size))
    )


def each() -> list[Row]:
    body = '<Each in={[...Array(N).keys()]} let="n">'
    body += '<Let as="m" value={n * 2} /><If condition={m % 3}>{m}\n</If></Each>'
    return growth("<Each>", "start", lambda size: body.replace("N", str(size)))


def file_writes() -> list[Row]:
    def cost(count: int) -> tuple[float, int]:
        body = (
            f'<Each in={{[...Array({count}).keys()]}} let="n"><File path={{`d/${{n}}`}}>{{n}}</File></Each>'
        )
        source, runs = (
            runbook("---\nworkflow: {workspace: isolated}\n---\n" + body),
            Path(os.environ["PERDURE_RUNS"]),
        )
        seconds = min(measure([PERDURE, "start", source])[0] for _ in range(3))
        return seconds, max(runs.glob("*.sqlite"), key=os.path.getmtime).stat().st_size

    (few_seconds, few_bytes), (seconds, size) = cost(200), cost(2_000)
    work, slower, larger = "2,000 <File> writes over 200", seconds / few_seconds, size / few_bytes
    return [
        (f"{work}: time", f"{slower:.1f}x ({seconds:.1f} s in all)", "12x", slower <= 12),
        (f"{work}: bytes", f"{larger:.1f}x ({size / 1e6:.1f} MB in all)", "12x", larger <= 12),
    ]


BENCHMARKS = (
    cold_start,
    syncs,
    validation,
    each,
    file_writes,
    long_chain,
    big_artifact,
    rebuild,
    for_each,
    concurrent_calls,
    server,
    fleet,
)


def main() -> int:
    # Not in the system's temporary folder, which may be memory, where a sync is free.
    with tempfile.TemporaryDirectory(dir=Path.home(), prefix=".perdure-bench-") as scratch:
        os.chdir(scratch)
        os.environ["PERDURE_RUNS"] = f"{scratch}/runs"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores")
        met = True
        for benchmark in (each for each in BENCHMARKS if each.__name__ in sys.argv or not sys.argv[1:]):
            for work, figure, target, within in benchmark():
                print(
                    f"{work:<44}{figure:<40}{target and 'at most '}{target}{'' if within else '  MISSED'}",
                    flush=True,
                )
                met &= within
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
