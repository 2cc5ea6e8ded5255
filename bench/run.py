"""Measures perdure beside the machine's own limits, in one run. Exits 1 if a target is missed.

Arguments name the benchmarks to run.
"""

import os
import platform
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from fleet import fleet
from graphs import big_artifact, long_chain, rebuild, rebuild_beside_files
from measuring import PERDURE, Row, at_most, measure
from reading import captured_secrets, large_output, long_run
from starts import cold_start, listing
from steps import commands, fan_out, resume, sequence, step_cost, tenfold
from workfiles import concurrent_calls, for_each

from server import server


def runbook(text: str) -> str:
    Path("bench.md").write_text(text)
    return "bench.md"


def growth(work: str, command: str, document: Callable[[int], str]) -> list[Row]:
    """The cost of one item is taken off, so that start-up time cannot hide a curve."""
    sizes = 1, 5_000, 10_000
    rounds = [[measure([PERDURE, command, runbook(document(size))]) for size in sizes] for _ in range(5)]
    rows = []
    for place, (unit, name) in enumerate([("s", "time"), ("MB", "memory")]):
        one, half, whole = (min(cost[place] for cost in size) for size in zip(*rounds, strict=True))
        # A difference below a twentieth of the start-up is noise.
        ratio = (whole - one) / max(half - one, 0.05 * one)
        rows.append(at_most(f"{work}: {name} of 10,000 over 5,000", ratio, 2.4, f"{whole:.2f} {unit} in all"))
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


BENCHMARKS = (
    cold_start,
    sequence,
    fan_out,
    step_cost,
    commands,
    resume,
    long_run,
    large_output,
    captured_secrets,
    listing,
    tenfold,
    validation,
    each,
    long_chain,
    big_artifact,
    rebuild,
    rebuild_beside_files,
    for_each,
    concurrent_calls,
    server,
    fleet,
)


def main() -> int:
    by_name = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}
    if unknown := [name for name in sys.argv[1:] if name not in by_name]:
        sys.exit(f"There is no benchmark {unknown[0]}. Choose from: {' '.join(by_name)}")
    # The system's temporary folder may be in memory, where a sync is free.
    with tempfile.TemporaryDirectory(dir=Path.home(), prefix=".perdure-bench-") as scratch:
        os.chdir(scratch)
        os.environ["PERDURE_RUNS"] = f"{scratch}/runs"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores")
        met = True
        for name in sys.argv[1:] or by_name:
            for work, figure, target, is_met in by_name[name]():
                print(f"{work:<50}{figure:<40}{target}{'' if is_met else '  MISSED'}", flush=True)
                met &= is_met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
