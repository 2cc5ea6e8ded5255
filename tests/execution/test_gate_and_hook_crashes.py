"""Kills each command of a two-person gate before and after everything that it commits."""

import itertools
import signal
import sys

import pytest

from perdure.store.sqlite.database import run_exists
from support.project import CRASHING, Project, fence

pytestmark = pytest.mark.slow

RUNBOOK = f"""---
workflow:
  on:
    waiting: [{{run: echo waiting >> hooks}}]
    failed: [{{run: echo failed >> hooks}}]
    completed: [{{run: echo completed >> hooks}}]
---
<Approve id="gate" count={{2}} from={{["alice", "bob", "carol"]}} notStarter expires="1h">Go?</Approve>
{fence("echo changed >> ledger", "bash idempotent exec id=change")}"""

WORKFILE = """
on:
  waiting: [{run: echo waiting >> hooks}]
  failed: [{run: echo failed >> hooks}]
  completed: [{run: echo completed >> hooks}]
steps:
  - id: gate
    approve: {message: "Go?", count: 2, from: [alice, bob, carol], not_starter: true, expires: 1h}
  - {id: change, action: shell.run, with: {script: echo changed >> ledger, idempotent: true}}
"""
SOURCES = {"flow.md": RUNBOOK, "flow.yaml": WORKFILE}
KILLED = -signal.SIGKILL


class People:
    """They type a command again if it was killed, since they cannot know whether it took effect."""

    def __init__(self, project, launcher):
        self.project, self.launcher, self.kills = project, launcher, 0

    def type(self, actor, *words):
        result = self.project.cli(*words, env={"PERDURE_ACTOR": actor}, launcher=self.launcher)
        self.kills += result.code == KILLED
        return result

    def start(self, file):
        while not run_exists(self.project.store.files("r")):
            result = self.type("carol", "start", file, "--id", "r")
            assert result.code in (2, KILLED), result.err
        return self.resume()

    def decide(self, actor, *words):
        result = self.type(actor, *words, "r", "gate", "--reason", f"{actor} has looked")
        if result.code == KILLED:
            self.decide_again(actor, *words)
        else:
            assert result.code == 0, result.err

    def decide_again(self, actor, *words):
        """This is refused if the first one counted, which the rest of the run shows."""
        self.type(actor, *words, "r", "gate", "--reason", f"{actor} has looked")

    def resume(self):
        while (result := self.type("dave", "resume", "r")).code == KILLED:
            pass
        return result


def each_crash(tmp_path, side, file):
    """Gives a new project for each commit, until one of them gets through without a kill."""
    for point in itertools.count(1):
        (root := tmp_path / str(point)).mkdir()
        (countdown := root / "countdown").write_text(str(point))
        with Project(root) as project:
            project.write(file, SOURCES[file])
            people = People(project, [sys.executable, CRASHING, side, "SIGKILL", str(countdown)])
            yield project, people
        if int(countdown.read_text()) > 0:
            break
        assert people.kills == 1
    assert point > 8


def assert_hooks(project, people, ending):
    """None is lost, and only a kill repeats one."""
    fired = project.lines("hooks")
    assert [event for event, _ in itertools.groupby(fired)] == ["waiting", ending]
    assert len(fired) <= 2 + people.kills


@pytest.mark.parametrize(
    ("side", "file"), [("before", "flow.md"), ("after", "flow.md"), ("after", "flow.yaml")]
)
def test_a_crash_neither_loses_an_approval_nor_counts_it_twice(tmp_path, side, file):
    for project, people in each_crash(tmp_path, side, file):
        assert people.start(file).code == 2
        people.decide("alice", "approve")
        people.decide("alice", "approve", "--withdraw")
        people.decide("bob", "approve")
        assert (people.resume().code, project.lines()) == (2, [])

        people.decide("alice", "approve")
        finished = people.resume()
        assert finished.code == 0, finished.err
        assert 1 <= len(project.lines()) <= 1 + people.kills
        assert_hooks(project, people, "completed")


@pytest.mark.parametrize(("side", "file"), [("before", "flow.yaml"), ("after", "flow.md")])
def test_a_crash_does_not_lose_a_decline(tmp_path, side, file):
    for project, people in each_crash(tmp_path, side, file):
        assert people.start(file).code == 2
        people.decide("alice", "approve")
        people.decide("bob", "decline")
        assert people.resume().code == 1
        assert (project.status().state, project.lines()) == ("failed", [])
        assert "bob has looked" in project.status().failure.message
        assert_hooks(project, people, "failed")
