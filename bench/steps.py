"""The rate of steps: perdure's, that of its peers, and the machine's own limits, taken in turns."""

import contextlib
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

PEERS = {"LangGraph": "on_langgraph.py", "DBOS": "on_dbos.py"}
PEERS_PYTHON = Path(sys.prefix, "peers", "bin", "python")
ROUNDS = 3
COMMAND = "```bash exec\ntrue\n```\n"
NO_OP = {"id": "one", "action": "python.call", "with": {"function": "builtins:int"}}
_COSTS = ("time", "s", 1), ("bytes", "MB", 1e6)
_NO_STRACE = "  syncs a step", "not measured: needs strace", "", False


def workfile(count: int, at_once: int = 1, *after: object) -> str:
    loop = {"in": f"{{{{ {count} | range }}}}", "as": "n", "concurrency": at_once, "steps": [NO_OP]}
    Path(name := f"steps-{count}-{at_once}.json").write_text(
        json.dumps({"steps": [{"id": "all", "for_each": loop}, *after]})
    )
    return name


def runbook(count: int) -> str:
    Path(name := f"commands-{count}.md").write_text(COMMAND * count)
    return name


def ours(many: str, few: str) -> float:
    """A peer's clock starts once it is loaded, so a start of ours with the fewest steps is taken off."""
    return measure([PERDURE, "start", many])[0] - measure([PERDURE, "start", few])[0]


def peer(script: str, shape: str, count: int) -> list[str]:
    return [str(PEERS_PYTHON), str(Path(__file__).with_name("peers") / script), shape, str(count)]


def peers(shape: str, count: int) -> dict[str, Callable[[], float]]:
    def seconds(script: str) -> Callable[[], float]:
        return lambda: float(subprocess.check_output(peer(script, shape, count), stderr=subprocess.DEVNULL))

    return {name: seconds(script) for name, script in PEERS.items()}


def rates(count: int, contenders: dict[str, Callable[[], float]]) -> dict[str, float]:
    rounds = [{name: seconds() for name, seconds in contenders.items()} for _ in range(ROUNDS)]
    return {name: count / statistics.median(each[name] for each in rounds) for name in contenders}


def listed(work: str, found: dict[str, float]) -> list[Row]:
    return [(f"{work}: {name}", f"{rate:,.0f} a second", "", True) for name, rate in found.items()]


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


def sequence() -> list[Row]:
    count, work = 2_000, "2,000 steps in sequence"
    contenders = {"perdure": lambda: ours(workfile(1 + count), workfile(1))} | peers("sequence", count)
    found = rates(count, contenders | {"raw commits": lambda: raw_commits(count)})
    rows = [
        *listed(work, found),
        at_least("  over the faster peer", found["perdure"] / max(found[each] for each in PEERS), 2.5),
        at_least("  over raw commits", found["perdure"] / found["raw commits"], 0.5),
    ]
    if not shutil.which("strace"):
        return [*rows, _NO_STRACE]
    more = syncs([PERDURE, "start", workfile(501)]) - syncs([PERDURE, "start", workfile(1)])
    rows.append(at_most("  syncs a step", more / 500, 1.1, unit=""))
    for name, script in PEERS.items():
        more = syncs(peer(script, "sequence", 501)) - syncs(peer(script, "sequence", 1))
        rows.append((f"  syncs a step of {name}", f"{more / 500:.2f}", "", True))
    return rows


def fan_out() -> list[Row]:
    count, few = 500, os.cpu_count() or 1
    contenders = {"perdure": lambda: ours(workfile(few + count, few + count), workfile(few, few))}
    found = rates(count, contenders | peers("fan-out", count))
    ratio = found["perdure"] / max(found[each] for each in PEERS)
    rows = [*listed("Fan-out of 500", found), at_least("  over the faster peer", ratio, 4)]
    if not shutil.which("strace"):
        return [*rows, _NO_STRACE]
    many, fewest = (syncs([PERDURE, "start", workfile(each, each)]) for each in (few + count, few))
    return [*rows, ("  syncs a step", f"{(many - fewest) / count:.2f}", "", True)]


def commands() -> list[Row]:
    def bare() -> float:
        began = time.perf_counter()
        for _ in range(500):
            subprocess.run(["bash", "-c", "true"], check=True)
        return time.perf_counter() - began

    found = rates(500, {"perdure": lambda: ours(runbook(501), runbook(1)), "a bare loop": bare})
    return [
        *listed("500 commands", found),
        at_least("  over the bare loop", found["perdure"] / found["a bare loop"], 0.6),
    ]


def resume() -> list[Row]:
    """Of whole commands, start-up and all."""
    file = workfile(20_000, 1, {"id": "end", "wait_for": {"event": "go"}})

    def both(run_id: str) -> tuple[float, float]:
        ran = measure([PERDURE, "start", file, "--id", run_id], code=2)[0]
        measure([PERDURE, "send", "go", "--id", run_id])
        return ran, measure([PERDURE, "resume", run_id])[0]

    ran, again = map(statistics.median, zip(*(both(f"long-{n}") for n in range(ROUNDS)), strict=True))
    return [
        at_least(
            "Resume after 20,000 steps, over their rate", ran / again, 5, f"{again:.1f} s against {ran:.1f} s"
        )
    ]


def tenfold() -> list[Row]:
    """Net of the cost of one, so that start-up and an empty database cannot hide a curve."""

    def chain(count: int) -> str:
        call = {"provider": NO_OP["action"], "parameters": NO_OP["with"]}
        nodes = [{"id": f"n{n}", "needs": [f"n{n - 1}"] * bool(n)} | call for n in range(count)]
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
        seconds = measure([PERDURE, "start", file], code)[0]
        return seconds, max(
            Path(os.environ["PERDURE_RUNS"]).glob("*.sqlite"), key=os.path.getmtime
        ).stat().st_size

    rows = []
    for what, make, code in (("steps", workfile, 0), ("nodes", chain, 0), ("files", files, 2)):
        rounds = [[cost(make(count), code) for count in (1, 501, 5_001)] for _ in range(ROUNDS)]
        for place, (name, unit, scale) in enumerate(_COSTS):
            one, few, many = (
                statistics.median(each[place] for each in size) for size in zip(*rounds, strict=True)
            )
            ratio, whole = (many - one) / (few - one), f"{many / scale:.1f} {unit}"
            rows.append(at_most(f"5,000 {what} over 500: {name}", ratio, 12, whole))
    return rows
