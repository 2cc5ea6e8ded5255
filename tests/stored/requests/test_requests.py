"""Runs of semantics 1 replay their requests as they were recorded, and go on by today's rules."""

import json
import tarfile
import time
from pathlib import Path

import pytest

from perdure.store.rows import seconds_of
from support.clock import HOUR, Clock
from support.servers import Server, reply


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


def test_what_was_settled_stands(project, server, monkeypatch):
    set_clock(project, monkeypatch, "settled", 2)
    assert (json.loads(resume(project, "settled").out), server.seen) == ({"image": "\ufffd"}, [])
