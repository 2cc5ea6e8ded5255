"""A write whose process was killed from outside, and whose result comes just as it is being cut off."""

import json

import pytest

from perdure.engine.requests import Done
from perdure.execution import assembly
from support.project import fence
from support.scripted import ScriptedDriver

QUIET = {"stdout": "", "stderr": ""}


class KilledMeanwhile(ScriptedDriver):
    """`false` fails after a second. Any other command would take an hour."""

    def start(self, action, idempotency_key):
        self.started.append(script := action.arguments["command"][-1].strip())
        due = self.time + (1 if script == "false" else 3600)
        self._due[action.step] = due, action, Done(QUIET | {"exitCode": 1})

    def cut(self, action, cause):
        self._due[action.step] = self.time, action, Done(QUIET | {"exitCode": 1, "signal": "SIGKILL"})

    def close(self):
        pass


@pytest.fixture
def driver(monkeypatch):
    made = KilledMeanwhile(now=1_700_000_000.0)
    monkeypatch.setattr(assembly, "LiveDriver", lambda *given: made)
    return made


@pytest.mark.parametrize("write", [fence("pay"), '<Action name="shell.run" with={{script: "pay"}} />\n'])
def test_a_runbook_does_not_retry_it_after_a_siblings_failure(project, driver, write):
    both = f"<All><Spawn>\n{fence('false')}</Spawn><Spawn>\n{write}</Spawn></All>"
    failure = project.start(f"<Retry attempts={{2}}>\n{both}\n</Retry>\n").failure
    assert (driver.started, "Not retried" in failure.message) == (["false", "pay"], True)


def test_a_workfile_holds_it_at_its_timeout(project, driver):
    pay = {"id": "pay", "action": "shell.run", "with": {"script": "pay"}, "timeout": "1s"}
    loop = {"id": "all", "for_each": {"in": [1], "as": "n", "steps": [pay]}, "retry": {"attempts": 2}}
    project.start(json.dumps({"steps": [loop]}), file="flow.json")
    assert (driver.started, project.status().state) == (["pay"], "held")
