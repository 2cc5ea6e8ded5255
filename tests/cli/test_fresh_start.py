"""Most tests fork perdure from an interpreter that has imported nearly all of it. These start a new one.

An import cycle shows only when its modules are imported in a certain order, and each command has its own.
"""

import pytest

from support.graphs import graph, shell
from support.project import FRESH, fence

TARGETS = {"targets": {"a": "a.f"}}


@pytest.mark.slow
def test_a_runbook_from_its_start_to_its_deletion(project):
    project.write("flow.md", "<Approve>Go?</Approve>\n" + fence("echo done"))
    commands = [
        ("validate flow.md", 0),
        ("start flow.md --id r", 2),
        ("list", 0),
        ('answer r {"approved":true}', 0),
        ("resume r", 0),
        ("status r --steps", 0),
        ("logs r", 0),
        ("history r", 0),
        ("replay r --reevaluate", 0),
        ("report r -o r.html", 0),
        ("delete r", 0),
    ]
    for line, code in commands:
        result = project.cli(*line.split(), launcher=FRESH)
        assert result.code == code, f"{line}: {result.err}"


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("start", "steps: [{id: a, action: shell.run, with: {script: echo a >> ledger}}]"),
        ("run", graph(shell("a", "echo a >> ledger"))),
        (
            "build",
            graph(shell("a", 'echo a | tee "$OUT_F" >> ledger', artifacts={"f": "a.txt"}), build=TARGETS),
        ),
    ],
    ids=["workfile", "graph", "build"],
)
def test_the_other_forms(project, command, source):
    project.write("flow.yaml", source)
    result = project.cli(command, "flow.yaml", launcher=FRESH)
    assert (result.code, project.lines()) == (0, ["a"]), result.err
