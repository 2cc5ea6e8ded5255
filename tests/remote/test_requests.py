"""A request that a worker makes is judged as one that the runner makes."""

import json

import pytest

from support.servers import Server, drop, reply
from support.workfiles import get, post


@pytest.fixture
def server(project):
    project.env["no_proxy"] = "127.0.0.1"
    with Server() as made:
        yield made


def start(project, fleet, *steps, **more):
    fleet.hire("one")
    project.write(
        "flow.json", json.dumps({"steps": [each | {"runs_on": fleet.queue} for each in steps]} | more)
    )
    return fleet.start("flow.json")


def test_a_server_error_holds_the_run(project, fleet, server):
    held = start(project, fleet, post("pay", server.on("/", reply(503)).url, retry=3))
    assert (held.code, len(server.seen), fleet.attempts("pay")[0]["worker"]) == (4, 1, "one")


def test_an_expired_key_is_not_sent(project, fleet, server):
    given = {"idempotent": True, "key_lifetime": "1ms"}
    held = start(project, fleet, post("pay", server.on("/", drop).url, given, retry=3))
    assert (held.code, len(server.seen)) == (4, 1)


def test_bytes_stay_bytes(project, fleet, server):
    server.on("/", reply(200, b"\xff"))
    save = {"id": "save", "action": "http.get", "with": {"url": server.url, "save_to": "out"}}
    failed = start(project, fleet, save, get("look", server.url), outputs={"o": "{{ look.body }}"})
    assert ("save_to" in failed.err, (project.dir / "out").read_bytes()) == (True, b"\xff")
