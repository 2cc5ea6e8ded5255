"""A failure's message tells all that went wrong, in the order in which it did."""

import json

import pytest

from support.project import fence
from support.workfiles import sh

FIRST, SECOND = "echo disk is full >&2; exit 3", "echo no backup >&2; exit 4"


def tells_both(message):
    return -1 < message.find("disk is full") < message.find("\nThen ") < message.find("no backup")


def test_a_catch_whose_command_fails_reports_both_and_the_first_first(project):
    failure = project.start(f"<Try>\n{fence(FIRST)}<Catch>\n{fence(SECOND)}</Catch>\n</Try>\n").failure
    assert (tells_both(failure.message), failure.location.line) == (True, 2)
    assert "Then its <Catch> failed at flow.md:6:1" in failure.message


def test_a_fail_in_a_catch_says_only_what_its_author_wrote(project):
    source = f'<Try>\n{fence(FIRST)}<Catch><Fail message="Call Ann" /></Catch>\n</Try>\n'
    assert project.start(source).failure.message == "Call Ann"


UNDO = {"undo": {"action": "shell.run", "with": {"script": SECOND}}}


@pytest.mark.parametrize(
    "steps",
    [
        [sh("a", FIRST, catch=[{"steps": [sh("b", SECOND)]}])],
        [sh("a", ":", **UNDO), sh("b", FIRST, on_fail={"recover": {"from": "a"}})],
    ],
    ids=["catch", "undo"],
)
def test_a_workfile_s_handler_that_fails_reports_both(project, steps):
    assert tells_both(project.start(json.dumps({"steps": steps}), file="flow.json").failure.message)


def test_a_killed_command_is_named_though_the_failed_one_has_its_position(project):
    script = "if [ {props.name} = slow ]; then touch up; sleep 60; fi\n"
    script += "until [ -e up ]; do sleep 0.01; done; exit 1"
    project.write("Job.md", "---\nprops: {name: {type: string}}\n---\n" + fence(script, "bash exec id=work"))
    spawns = "".join(f'<Spawn><Job id="{name}" name="{name}" /></Spawn>' for name in ("slow", "quick"))
    message = project.start(
        f"---\nworkflow: {{components: {{Job: Job.md}}}}\n---\n<All>{spawns}</All>\n"
    ).failure.message
    assert "Step 1[0].slow.work at Job.md:4:1 was cut off" in message
    assert "quick" not in message
