"""An operator has a Workfile's held write run again."""

import pytest

from support.clock import Clock
from support.workfiles import hanging, noted, sh


@pytest.mark.parametrize("policy", [{}, {"retry": 3}, {"timeout": "1h"}])
def test_a_held_write_runs_once_more(project, flow, policy):
    flow(noted("a"), hanging("b", **policy), noted("c"))
    project.killed_during("b", "start", "flow.yaml", "--id", "r")
    project.write("go", "")
    assert project.cli("resolve", "r", "--kill", "--again").code == 0
    assert (project.cli("resume", "r").code, project.lines()) == (0, ["a", "b", "b", "c"])
    assert project.cli("replay", "r", "--reevaluate").code == 0


@pytest.mark.slow
def test_each_decision_is_worth_one_attempt_with_the_same_key(project, flow):
    flow(sh("pay", 'echo "$PERDURE_IDEMPOTENCY_KEY" >> keys; kill -9 $$'))
    assert project.cli("start", "flow.yaml", "--id", "r").code == 4
    for attempts in (2, 3):
        assert project.cli("resolve", "r", "--again").code == 0
        assert project.cli("resume", "r").code == 4
        keys = (project.dir / "keys").read_text().split()
        assert (len(keys), len(set(keys))) == (attempts, 1)


def test_a_step_whose_time_ran_out_while_it_was_held_gets_it_anew(project, web, monkeypatch):
    clock = Clock(monkeypatch)
    assert web.start(noted("b", "[ -e go ] || kill -9 $$", timeout="1h"), noted("c")).status == "suspended"
    clock.pass_hours(2)
    web.resolve("again")
    assert (project.resume().status, project.lines()) == ("suspended", ["b", "b"])
    clock.pass_hours(2)
    assert project.resume().status == "suspended"
    project.write("go", "")
    web.resolve("again")
    assert (project.resume().status, project.lines()) == ("completed", ["b", "b", "b", "c"])
    assert project.cli("replay", "r", "--reevaluate").code == 0


def test_the_new_time_bounds_the_new_attempt(project, web, monkeypatch):
    clock, retry = Clock(monkeypatch), {"attempts": 3, "delay": "5h"}
    web.start(noted("b", "[ -e go ] || kill -9 $$; exit 1", timeout="1h", retry=retry))
    project.write("go", "")
    web.resolve("again")
    assert (project.resume().status, project.lines()) == ("suspended", ["b", "b"])
    clock.pass_hours(2)
    assert (project.resume().status, project.status().failure.code) == ("failed", "flow.timeout")
