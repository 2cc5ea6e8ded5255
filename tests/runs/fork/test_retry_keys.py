"""Which idempotency key a retry sends a write with."""

import json

import pytest

import perdure
from support.project import fence
from support.servers import Server, drop, reply
from support.workfiles import post, sh

DECLINED = reply(402, json={"error": "card_declined"})


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("no_proxy", project.env.setdefault("no_proxy", "127.0.0.1"))
    with Server() as made:
        yield made


def workfile(url, card, **more):
    return json.dumps({"steps": [post("pay", url, {"method": "POST", "json": {"card": card}} | more)]})


def retry(project, source, new, file="flow.json"):
    return perdure.retry(source, project.dir / file, run_id=new, store=project.store.root).status


def keys(server):
    """Numbered in the order of their first use."""
    sent = [each.headers["Idempotency-Key"] for each in server.seen]
    return [list(dict.fromkeys(sent)).index(each) for each in sent]


@pytest.mark.parametrize("idempotent", [False, True])
def test_each_refusal_frees_the_key_and_an_undecided_answer_keeps_it(project, server, idempotent):
    server.on("/", DECLINED, reply(429), DECLINED, reply(201))
    project.start(workfile(server.url, "one", idempotent=idempotent), file="flow.json")
    project.write("flow.json", workfile(server.url, "two", idempotent=idempotent))
    assert [retry(project, *ids) for ids in ("rs", "st", "tu")] == ["failed", "failed", "completed"]
    assert keys(server) == [0, 1, 1, 2]


def test_a_key_under_which_a_write_may_have_happened_outlasts_later_refusals(project, server):
    server.on("/", drop, reply(401), reply(401), reply(201))
    paying = post(
        "pay",
        server.url,
        {"method": "POST", "idempotent": True},
        retry={"attempts": 2, "on": ["http.transport"]},
    )
    assert project.start(json.dumps({"steps": [paying]}), file="flow.json").status == "failed"
    assert [retry(project, *ids) for ids in ("rs", "st")] == ["failed", "completed"]
    assert keys(server) == [0, 0, 0, 0]


def test_a_successor_of_a_refused_run_has_a_new_key_too(project, server):
    server.on("/", DECLINED, reply(201))
    project.start(workfile(server.url, "one"), file="flow.json")
    project.write("flow.json", workfile(server.url, "two"))
    assert project.cli("replay", "r", "--continue", "flow.json").code == 0
    assert keys(server) == [0, 1]


@pytest.mark.filterwarnings("ignore:.*each attempt runs all of")
def test_every_try_of_a_retried_step_has_the_same_new_key(project, server):
    server.on("/", DECLINED, reply(201), reply(201))
    steps = [
        post("pay", server.url, {"method": "POST", "idempotent": True}),
        sh("then", "mkdir second || exit 0; exit 1"),
    ]
    both = {
        "id": "both",
        "repeat": {"steps": steps, "until": True, "max": 1},
        "retry": {"attempts": 2, "on": ["shell.exit"]},
    }
    project.start(json.dumps({"steps": [both]}), file="flow.json")
    assert (retry(project, "r", "s"), keys(server)) == ("completed", [0, 1, 1])


def test_a_runbook_s_callee_has_a_new_key_and_a_failed_command_keeps_its_own(project, server):
    server.on("/", DECLINED, reply(201))
    project.write("pay.json", workfile(server.url, "one"))
    project.start('<Call path="pay.json" />\n' + fence('echo "$PERDURE_IDEMPOTENCY_KEY" >> ledger; exit 1'))
    assert [retry(project, *ids, "flow.md") for ids in ("rs", "st")] == ["failed", "failed"]
    assert (keys(server), len(project.lines()), len(set(project.lines()))) == ([0, 1], 2, 1)
