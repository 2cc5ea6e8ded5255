"""examples/restart, on six real HTTP servers. What is down and when comes from the servers' own log."""

import itertools
import json
import shutil
import subprocess
import sys

import pytest

from support.project import REPOSITORY, until

pytestmark = pytest.mark.slow

NAMES = [f"web{number}" for number in range(1, 7)]


class Services:
    def __init__(self, project):
        self.project = project

    def run(self, *words):
        command = [sys.executable, "services.py", *words]
        return subprocess.run(command, cwd=self.project.dir, capture_output=True, timeout=60).returncode

    def events(self):
        """What has happened since all were first up."""
        return [line.split() for line in self.project.lines("state/events.log")[len(NAMES) :]]

    def names(self, event):
        return sorted(name for name, happened in self.events() if happened == event)

    def most_down(self):
        return max(itertools.accumulate(1 if event == "down" else -1 for _, event in self.events()))

    def unhealthy(self):
        return [name for name in NAMES if self.run("health", name) != 0]


@pytest.fixture
def services(project):
    ignored = shutil.ignore_patterns("state", "*.log")
    shutil.copytree(REPOSITORY / "examples/restart", project.dir, dirs_exist_ok=True, ignore=ignored)
    made = Services(project)
    try:
        assert made.run("start") == 0
        yield made
    finally:
        made.run("repair")
        made.run("stop")


def start(project, actor="tester"):
    words = ["start", "restart.md", "--id", "r", "--props-reason", "New certificates"]
    started = project.cli(*words, env={"PERDURE_ACTOR": actor})
    assert started.code == 2, started.err


def approve(project, actor, *words):
    return project.cli("approve", "r", *words, env={"PERDURE_ACTOR": actor})


def test_two_other_people_approve_and_two_services_are_down_at_a_time(project, services):
    start(project, "carol")
    assert approve(project, "carol").code == 1
    assert approve(project, "dave").code == 1
    assert approve(project, "alice").code == 0
    approve(project, "alice")
    assert project.cli("resume", "r").code == 2
    assert services.events() == []

    finished = approve(project, "bob", "--resume")
    assert finished.code == 0, finished.err
    assert services.names("down") == services.names("up") == NAMES
    assert services.most_down() == 2
    assert services.unhealthy() == []
    assert project.lines("notifications.log") == ["waiting r", "completed r"]


def test_nothing_is_stopped_if_a_service_went_down_during_the_wait(project, services):
    start(project)
    services.run("stop", "web6")
    approve(project, "alice")
    failed = approve(project, "bob", "--resume")
    assert failed.code == 1 and "web6 does not answer" in failed.err
    assert services.events() == [["web6", "down"]]


def test_a_failure_leaves_no_healthy_service_stopped_and_a_retry_takes_the_rest(project, services):
    services.run("break", "web4")
    start(project)
    approve(project, "alice")
    approve(project, "bob")
    # web3 is then still on its way down when web4 fails, and has yet to be started.
    services.run("pause", "web3")
    executor = project.spawn("resume", "r")
    until(lambda: "web4 did not start" in json.dumps(project.records()), "the failure to be recorded")
    services.run("repair", "web3")
    executor.communicate(timeout=60)
    assert executor.returncode == 1
    assert services.names("down") == ["web1", "web2", "web3", "web4"]
    assert services.unhealthy() == ["web4"]

    services.run("repair", "web4")
    before = len(services.events())
    rehearsed = project.cli("retry", "r", "--dry-run")
    assert rehearsed.code == 0 and "stop web5" in rehearsed.out + rehearsed.err, rehearsed.err
    retried = project.cli("retry", "r", "--id", "again")
    assert retried.code == 0, retried.err
    assert sorted(name for name, event in services.events()[before:] if event == "up") == NAMES[3:]
    assert services.names("down") == services.names("up") == NAMES
    assert services.most_down() == 2
    assert services.unhealthy() == []
    assert project.lines("notifications.log") == ["waiting r", "failed r", "completed again"]
