"""Whole commands that are mostly start-up."""

import statistics
import sys
import time
from pathlib import Path

from measuring import PERDURE, Row, at_most, measure
from steps import PEERS, peer, runbook

from perdure.store.sqlite.paths import Store
from server import fill

BASELINE = [sys.executable, "-c", "import sqlite3, json, asyncio, subprocess, argparse"]
WITH_PROPS = """\
---
props: {version: {type: string}}
required: [version]
---
<If condition={props.version.length > 1}>
```bash exec
echo {props.version}
```
</If>
"""


def medians(*commands: list[str], rounds: int = 21) -> list[tuple[float, float]]:
    """Returns median seconds and most megabytes. The commands take turns, so that load slows all alike."""
    _writes_bytecode, *taken = ([measure(command) for command in commands] for _ in range(1 + rounds))
    return [
        (statistics.median(s for s, _ in own), max(m for _, m in own)) for own in zip(*taken, strict=True)
    ]


def against(ours: float, theirs: float) -> str:
    return f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms"


def cold_start() -> list[Row]:
    Path("props.md").write_text(WITH_PROPS)
    starts = [PERDURE, "start", runbook(1)], [PERDURE, "start", "props.md", "--props-version", "1.4.0"]
    (plain, peak), (rich, most), (base, _) = medians(*starts, BASELINE)
    theirs = medians(*(peer(script, "sequence", 1) for script in PEERS.values()), rounds=3)
    return [
        at_most("Cold start of one command", plain / base, 2, against(plain, base)),
        at_most("  with props and expressions", rich / base, 3, against(rich, base)),
        at_most("  peak memory", max(peak, most), 50, unit=" MB"),
        *(
            Row(f"  of {name}", f"{s:.2f} s, {mb:.0f} MB")
            for name, (s, mb) in zip(PEERS, theirs, strict=True)
        ),
    ]


def listing() -> list[Row]:
    fill(store := Store(Path("listed").absolute()), 1_000, "done.json", [{"id": "a", "set": 1}])
    time.sleep(3)  # The index does not trust files that have only just changed.
    there = ["env", f"PERDURE_RUNS={store.root}", PERDURE, "list"]
    (indexed, _), (start, _) = medians(there, [PERDURE, "start", runbook(1)], rounds=9)
    return [
        at_most("list of 1,000 runs, over a cold start", indexed / start, 3, against(indexed, start)),
        Row("  with --verify", f"{measure([*there, '--verify']).seconds:.1f} s"),
    ]
