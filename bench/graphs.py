"""The cost of large graphs and of builds."""

import os
import shutil
import sys
from pathlib import Path

from measuring import PERDURE, Row, measure

FRESHFORGE = str(Path(sys.executable).with_name("freshforge"))
GIGABYTE = 10**9


def graph(heading: str, nodes: list[str]) -> str:
    shutil.rmtree(".perdure", ignore_errors=True)
    Path("bench.yaml").write_text(f"workflow: {{id: bench}}\n{heading}nodes:\n{''.join(nodes)}")
    return "bench.yaml"


def long_chain() -> list[Row]:
    node = "  - id: n{}\n    provider: freshforge.example.load_inventory\n    outputs: {{inventory: x}}\n"
    file = graph("", [node.format(n) + (f"    needs: [n{n - 1}]\n" if n else "") for n in range(10_000)])
    rows = []
    for command in ("validate", "plan"):
        rounds = [
            [measure([program, command, file, "--json"]).seconds for program in (PERDURE, FRESHFORGE)]
            for _ in range(3)
        ]
        ours, theirs = map(min, zip(*rounds, strict=True))
        figure = f"{ours / theirs:.2f}x ({ours:.2f} s against {theirs:.2f} s)"
        rows.append(Row(f"{command}, 10,000 nodes, over FreshForge", figure, "at most 1x", ours < theirs))
    return rows


def big_artifact() -> list[Row]:
    """The artifact is made, stored, validated, given to a second node, screened and published."""
    line = "A line of a long report, of no interest to anyone."
    file = graph(
        "build: {targets: {big: copy.text}, hygiene: {terms: [Project Falcon]}}\n",
        [
            "  - {id: make, provider: shell.run, artifacts: {text: made.txt}, parameters:\n"
            f"      {{lax: true, script: 'yes {line} | head -c {GIGABYTE} > $OUT_TEXT'}}}}\n",
            "  - {id: copy, provider: file.copy, inputs: {text: make.text}, artifacts: {text: big.txt}}\n",
        ],
    )
    seconds, peak = measure([PERDURE, "build", file])
    if os.path.getsize("dist/big.txt") != GIGABYTE:
        sys.exit("the artifact was not published whole")
    shutil.rmtree("dist")
    return [
        Row("A 1 GB artifact: peak memory", f"{peak:.0f} MB ({seconds:.0f} s)", "at most 100 MB", peak < 100)
    ]


def rebuild() -> list[Row]:
    """Each node has a source of its own and reads another's artifact. Its command is only a `cat`."""
    Path("parts").mkdir()
    nodes = []
    for n in range(1_000):
        Path(f"parts/{n}.txt").write_text(f"part {n}\n")
        nodes.append(
            f"  - id: n{n}\n    provider: shell.run\n    sources: {{own: parts/{n}.txt}}\n"
            + (f"    inputs: {{parent: n{(n - 1) // 2}.text}}\n" if n else "")
            + f"    artifacts: {{text: {n}.txt}}\n"
            + """    parameters: {script: 'cat "$IN_OWN" ${IN_PARENT:+"$IN_PARENT"} > "$OUT_TEXT"'}\n"""
        )
    build = [PERDURE, "build", graph("build: {targets: {last: n999.text}}\n", nodes)]
    first, again = measure(build).seconds, min(measure(build).seconds for _ in range(3))
    figure = f"{again / first:.3f}x ({again:.2f} s against {first:.1f} s)"
    return [Row("Rebuild of 1,000 nodes over the first", figure, "at most 0.1x", again < first / 10)]


def rebuild_beside_files() -> list[Row]:
    """No node declares the files, so each key covers them all."""
    node = (
        "  - {{id: n{0}, provider: shell.run, artifacts: {{text: {0}.txt}}, parameters: {{script: '{1}'}}}}\n"
    )
    nodes = [node.format(n, "echo > $OUT_TEXT") for n in range(10)]
    build = [PERDURE, "build", graph("build: {targets: {last: n9.text}}\n", nodes)]
    seconds = []
    for count in (0, 10_000):
        for n in range(count):
            (folder := Path(f"others/{n % 100}")).mkdir(parents=True, exist_ok=True)
            (folder / f"{n}.txt").write_text(f"{n}\n" * 100)
        seconds.append(min(measure(build).seconds for _ in range(4)))
    shutil.rmtree("others")
    figure = f"{seconds[1]:.2f} s ({seconds[0]:.2f} s without them)"
    return [Row("Rebuild beside 10,000 files", figure, "at most 1 s", seconds[1] < 1)]
