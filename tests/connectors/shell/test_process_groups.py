"""Finding and ending many process groups at once."""

import signal
import subprocess

import pytest

from perdure import limits
from perdure.connectors.shell import process_group
from perdure.connectors.shell.process_group import ProcessGroup, alive_among, end_all


@pytest.fixture
def start():
    processes = []

    def start(prologue):
        script = f"{prologue}; echo ready; exec sleep 60"
        process = subprocess.Popen(["bash", "-c", script], stdout=subprocess.PIPE, start_new_session=True)
        processes.append(process)
        process.stdout.readline()
        return process, ProcessGroup.led_by(process.pid)

    yield start
    for process in processes:
        with process:
            process.kill()


def test_the_processes_are_listed_once_for_any_number_of_groups(start, monkeypatch):
    processes, groups = zip(*(start("true") for _ in range(5)), strict=True)
    processes[0].kill()
    processes[0].wait()
    listings = []
    for name in ("_from_proc", "_from_ps"):
        real = getattr(process_group, name)
        monkeypatch.setattr(process_group, name, lambda real=real: listings.append(1) or real())
    assert alive_among(groups) == list(groups[1:])
    assert len(listings) == 1


def test_all_are_asked_to_stop_and_only_those_that_refuse_are_killed(start, monkeypatch):
    monkeypatch.setattr(limits, "GRACE_SECONDS", 1)
    processes, groups = zip(start("trap '' TERM"), start("true"), start("trap '' TERM"), strict=True)
    assert end_all(groups) == []
    assert [-process.wait() for process in processes] == [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL]
