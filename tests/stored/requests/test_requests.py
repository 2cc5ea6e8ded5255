"""Runs of semantics 1 replay their requests as they were recorded, and go on by today's rules."""

import json
import tarfile
import time
from pathlib import Path

import pytest

from perdure.journal.timestamps import seconds_of
from stored.requests.write_sample import CONNECTIONS
from support.clock import HOUR, Clock
from support.servers import Server, reply
from support.workfiles import post


@pytest.fixture
def server(project):
    with tarfile.open(Path(__file__).with_name("semantics-1.tar.xz")) as archive:
        for member in archive:
            project.write(f"../{member.name}", archive.extractfile(member).read())
    with Server(reply(200)) as made:
        project.env |= {"SERVICE": made.url, "OPENAI_BASE_URL": made.url, "no_proxy": "127.0.0.1"}
        yield made


def set_clock(project, monkeypatch, name, hours):
    """To so long after the run's first write."""
    began = seconds_of(project.records("step_intent", id=name)[0]["description"]["perdure"]["at"])
    Clock(monkeypatch).pass_hours((began - time.time()) / HOUR + hours)


def resume(project, name):
    return project.resume(name, directory=project.dir, accept_drift=True)


@pytest.mark.parametrize(
    ("name", "hours", "state", "sent"),
    [
        ("server-error", 2, "held", 0),
        ("enclosed", 2, "held", 0),
        ("recovering", 2, "held", 0),
        ("keyed", 2, "completed", 1),
        ("keyed", 48, "held", 0),
        ("keyed-error", 2, "completed", 1),
        ("keyed-error", 48, "held", 0),
    ],
)
def test_a_write_that_waits_for_its_next_attempt(project, server, monkeypatch, name, hours, state, sent):
    set_clock(project, monkeypatch, name, hours)
    # The second execution replays what the first has decided.
    for _ in range(2):
        resume(project, name)
        assert (project.status(name).state, len(server.seen)) == (state, sent)


@pytest.mark.parametrize("words", [("retry", "failed"), ("replay", "failed", "--continue")])
def test_a_write_that_failed_its_run_is_sent_again_only_on_a_decision(project, server, words):
    held = project.cli(*words, "--id", "second", "--dir", ".", "--accept-drift")
    assert (held.code, "status 500" in held.err, server.seen) == (4, True, []), held.err
    project.cli("resolve", "second", "--fail")
    assert project.resume("second").status == "failed"
    assert (project.cli("retry", "second").code, len(server.seen)) == (0, 1)


def test_a_retry_sends_it_again_if_the_status_is_now_listed_as_a_refusal(project, server):
    flow = {"connections": CONNECTIONS, "steps": [post("pay", "/error", {"refused": [500]})]}
    project.write("flow.yaml", json.dumps(flow))
    retried = project.cli("retry", "failed", "flow.yaml", "--dir", ".", "--accept-drift")
    assert (retried.code, len(server.seen)) == (0, 1), retried.err


def test_what_was_settled_stands(project, server, monkeypatch):
    set_clock(project, monkeypatch, "settled", 2)
    assert (json.loads(resume(project, "settled").out), server.seen) == ({"image": "\ufffd"}, [])
