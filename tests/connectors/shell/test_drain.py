"""A step that outlives its executor can go on printing."""

import json

import pytest

from support.project import fence, until

SCRIPT = (
    "echo $$ > a.pid; until [ -e go ]; do sleep 0.02; done; seq 99999; seq 99999 >&2; echo ended >> ledger"
)
CALL = json.dumps({"function": "subprocess:check_call", "args": [["bash", "-ec", SCRIPT]]})


def finishes(project, source):
    project.write("flow.md", source)
    project.killed_during("a", "start", "flow.md", "--id", "r")
    project.write("go", "")
    until(project.lines, "the step to finish")
    until(lambda: not project.status().survivors, "its processes to end")
    return project.lines() == ["ended"]


@pytest.mark.parametrize(
    "step", [fence(SCRIPT), f'<Action name="python.call" with={{{CALL}}} />'], ids=["command", "function"]
)
def test_it_is_not_killed_midway_for_printing(project, step):
    assert finishes(project, step)


def test_nor_after_many_others_have_come_and_gone_beside_it(project):
    slow = SCRIPT.removeprefix("echo $$ > a.pid; ")
    others = fence("true") * 70 + fence("echo $$ > a.pid")
    assert finishes(
        project, f"<All>\n<Spawn>\n\n{fence(slow)}\n</Spawn>\n<Spawn>\n\n{others}\n</Spawn>\n</All>\n"
    )
