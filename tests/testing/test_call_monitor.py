"""What the adapter sees of an operation that should evaluate or perform nothing."""

import json

import pytest

from perdure.testing.adapter.history.call_monitor import CallMonitor
from support.workfiles import sh

FLOW = {"steps": [sh("a", "printf x")], "outputs": {"loud": "{{ a.stdout | upper }}"}}


@pytest.mark.parametrize("may_evaluate", [False, True])
def test_it_sees_all_that_a_run_does(project, may_evaluate):
    with CallMonitor(may_evaluate=may_evaluate) as watch:
        project.start(json.dumps(FLOW), file="flow.json")
    pure = set() if may_evaluate else {"expression", "filter"}
    assert {each["kind"] for each in watch.effects} - {"timer"} == {"action", "clock"} | pure
    assert [each["boundary"] for each in watch.effects if each["kind"] == "action"] == ["a@0#1"]
    evaluated = {each["boundary"]: each["value"] for each in watch.evaluations}
    assert evaluated == ({} if may_evaluate else {"root.inputs": "{}", "root.outputs": '{"loud":"X"}'})
