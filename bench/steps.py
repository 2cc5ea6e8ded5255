"""The rate of steps: perdure's, that of its peers, and the machine's own limits, taken in turns."""

import contextlib
import functools
import json
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from measuring import PERDURE, Row, at_least, at_most, measure

import perdure

PEERS = {"LangGraph": "on_langgraph.py", "DBOS": "on_dbos.py"}
PEERS_PYTHON = Path(sys.prefix, "peers", "bin", "python")
ROUNDS = 3
COMMAND = "```bash exec\ntrue\n```\n"
_COSTS = ("time", "s", 1), ("bytes", "MB", 1e6)
_NO_STRACE = Row("  syncs a step", "not measured: needs strace")

_LOCAL_MODULE = """\
import os

def reused():
    return 1

def forked():
    os.getpid()  # Nothing that uses this is proved to leave its process as it found it.
    return 1
"""
LIBRARY, LOCAL, FORKED = "a library's function", "a local function", "one that needs a fork"
FUNCTIONS = {LIBRARY: "builtins:int", LOCAL: "no_ops:reused", FORKED: "no_ops:forked"}

_PROFILED = """
import cProfile, pstats, sys
from perdure.cli.main import main
with cProfile.Profile() as profile:
    try:
        main()
    except SystemExit:
        pass
print(pstats.Stats(profile).total_calls)
"""


def python_step(kind: str) -> dict[str, object]:
    return {"id": "one", "action": "python.call", "with": {"function": FUNCTIONS[kind]}}


def workfile(count: int, at_once: int = 1, *, step: object = None, last: object = None) -> str:
    """Writes a loop of `count` steps, which by default call a library's function. `last` follows the loop."""
    Path("no_ops.py").write_text(_LOCAL_MODULE)
    body = [step or python_step(LIBRARY)]
    loop = {"in": f"{{{{ {count} | range }}}}", "as": "n", "concurrency": at_once, "steps": body}
    name = f"steps-{count}-{at_once}.json"
    Path(name).write_text(json.dumps({"steps": [{"id": "all", "for_each": loop}, *filter(None, [last])]}))
    return name


def runbook(count: int) -> str:
    Path(name := f"commands-{count}.md").write_text(COMMAND * count)
    return name


def net_seconds(many: str, few: str) -> float:
    """Returns the seconds of `many` less those of `few`, since a peer's clock starts once it is loaded."""
    return measure([PERDURE, "start", many]).seconds - measure([PERDURE, "start", few]).seconds


def peer(script: str, shape: str, count: int) -> list[str]:
    return [str(PEERS_PYTHON), str(Path(__file__).with_name("peers") / script), shape, str(count)]


def peers(shape: str, count: int) -> dict[str, Callable[[], float]]:
    def seconds(script: str) -> Callable[[], float]:
        return lambda: float(subprocess.check_output(peer(script, shape, count), stderr=subprocess.DEVNULL))

    return {name: seconds(script) for name, script in PEERS.items()}


def rates(count: int, contenders: dict[str, Callable[[], float]]) -> dict[str, float]:
    rounds = [{name: seconds() for name, seconds in contenders.items()} for _ in range(ROUNDS)]
    return {name: count / statistics.median(taken[name] for taken in rounds) for name in contenders}


def rate_rows(work: str, found: dict[str, float]) -> list[Row]:
    return [Row(f"{work}: {name}", f"{rate:,.0f} a second") for name, rate in found.items()]


def raw_commits(count: int) -> float:
    with contextlib.closing(sqlite3.connect(f"raw-{time.time_ns()}.sqlite", isolation_level=None)) as raw:
        raw.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (a)")
        began = time.perf_counter()
        for _ in range(count):
            raw.execute("INSERT INTO t VALUES ('a row')")
        return time.perf_counter() - began


def syncs(command: list[str]) -> int:
    measure(["strace", "-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", "trace", *command])
    return len(re.findall(r"sync\(", Path("trace").read_text()))


def python_steps(count: int, few: int, *, at_once: bool) -> dict[str, Callable[[], float]]:
    """For each kind of function, something that times `count` steps on top of `few`."""

    def seconds(kind: str) -> float:
        sizes = few + count, few
        return net_seconds(
            *(workfile(size, size if at_once else 1, step=python_step(kind)) for size in sizes)
        )

    return {kind: functools.partial(seconds, kind) for kind in FUNCTIONS}


def over_peers(found: dict[str, float], target: float) -> list[Row]:
    fastest = max(found[name] for name in PEERS)
    return [
        *(
            at_least(f"  over the faster peer: {kind}", found[kind] / fastest, target)
            for kind in (LIBRARY, LOCAL)
        ),
        Row(f"  over the faster peer: {FORKED}", f"{found[FORKED] / fastest:.2f}x"),
    ]


def sequence() -> list[Row]:
    count = 2_000
    contenders = python_steps(count, 1, at_once=False) | peers("sequence", count)
    found = rates(count, contenders | {"raw commits": lambda: raw_commits(count)})
    rows = [
        *rate_rows("2,000 steps in sequence", found),
        *over_peers(found, 2),
        at_least(f"  over raw commits: {LIBRARY}", found[LIBRARY] / found["raw commits"], 0.5),
    ]
    if not shutil.which("strace"):
        return [*rows, _NO_STRACE]
    more = syncs([PERDURE, "start", workfile(501)]) - syncs([PERDURE, "start", workfile(1)])
    rows.append(at_most("  syncs a step", more / 500, 1.1, unit=""))
    for name, script in PEERS.items():
        more = syncs(peer(script, "sequence", 501)) - syncs(peer(script, "sequence", 1))
        rows.append(Row(f"  syncs a step of {name}", f"{more / 500:.2f}"))
    return rows


def fan_out() -> list[Row]:
    count, few = 500, os.cpu_count() or 1
    found = rates(count, python_steps(count, few, at_once=True) | peers("fan-out", count))
    rows = [*rate_rows("Fan-out of 500", found), *over_peers(found, 4)]
    if not shutil.which("strace"):
        return [*rows, _NO_STRACE]
    many, fewest = (syncs([PERDURE, "start", workfile(size, size)]) for size in (few + count, few))
    return [*rows, Row("  syncs a step", f"{(many - fewest) / count:.2f}")]


def step_cost() -> list[Row]:
    """Counts the runner's Python and C calls and its records, which do not depend on the machine."""

    def calls_and_records(count: int) -> tuple[int, int]:
        run_id = f"counted-{count}"
        command = [sys.executable, "-c", _PROFILED, "start", workfile(count), "--id", run_id]
        printed = subprocess.check_output(command, stderr=subprocess.DEVNULL)
        return int(printed.split()[-1]), len(perdure.inspect(run_id).history)

    few, many = calls_and_records(10), calls_and_records(1_010)
    calls, records = ((more - fewer) / 1_000 for more, fewer in zip(many, few, strict=True))
    return [at_most("Calls a step", calls, 300, unit=""), at_most("Records a step", records, 2, unit="")]


def commands() -> list[Row]:
    def bare() -> float:
        began = time.perf_counter()
        for _ in range(500):
            subprocess.run(["bash", "-c", "true"], check=True)
        return time.perf_counter() - began

    found = rates(500, {"perdure": lambda: net_seconds(runbook(501), runbook(1)), "a bare loop": bare})
    return [
        *rate_rows("500 commands", found),
        at_least("  over the bare loop", found["perdure"] / found["a bare loop"], 0.6),
    ]


def resume() -> list[Row]:
    """Times whole commands, start-up included."""
    file = workfile(20_000, last={"id": "end", "wait_for": {"event": "go"}})

    def both(run_id: str) -> tuple[float, float]:
        ran = measure([PERDURE, "start", file, "--id", run_id], code=2).seconds
        measure([PERDURE, "send", "go", "--id", run_id])
        return ran, measure([PERDURE, "resume", run_id]).seconds

    ran, again = map(statistics.median, zip(*(both(f"long-{n}") for n in range(ROUNDS)), strict=True))
    return [
        at_least(
            "Resume after 20,000 steps, over their rate", ran / again, 5, f"{again:.1f} s against {ran:.1f} s"
        )
    ]


def tenfold() -> list[Row]:
    """The cost of one is taken off, so that start-up and an empty database cannot hide a curve."""

    def chain(count: int) -> str:
        call = {"provider": "python.call", "parameters": {"function": FUNCTIONS[LIBRARY]}}
        nodes = [{"id": f"n{n}", "needs": [f"n{n - 1}"] if n else []} | call for n in range(count)]
        Path("chain.json").write_text(json.dumps({"workflow": {"id": "chain"}, "nodes": nodes}))
        return "chain.json"

    def files(count: int) -> str:
        body = (
            f'<Each in={{[...Array({count}).keys()]}} let="n"><File path={{`d/${{n}}`}}>{{n}}</File></Each>'
        )
        # A run that ends removes its folder, and ext4 then takes up to 20 times as long to make a file.
        body += "\n\n<Approve>Stop here?</Approve>\n"
        Path("files.md").write_text("---\nworkflow: {workspace: isolated}\n---\n" + body)
        return "files.md"

    def cost(file: str, code: int) -> tuple[float, int]:
        seconds = measure([PERDURE, "start", file], code).seconds
        return seconds, max(
            Path(os.environ["PERDURE_RUNS"]).glob("*.sqlite"), key=os.path.getmtime
        ).stat().st_size

    rows = []
    for what, make, code in (("steps", workfile, 0), ("nodes", chain, 0), ("files", files, 2)):
        rounds = [[cost(make(count), code) for count in (1, 501, 5_001)] for _ in range(ROUNDS)]
        for place, (name, unit, scale) in enumerate(_COSTS):
            one, few, many = (
                statistics.median(taken[place] for taken in size) for size in zip(*rounds, strict=True)
            )
            ratio, whole = (many - one) / (few - one), f"{many / scale:.1f} {unit}"
            rows.append(at_most(f"5,000 {what} over 500: {name}", ratio, 12, whole))
    return rows
