"""HTTP actions and agents, from the command line to real local servers."""

import json
import threading

import pytest

from support.servers import ChatServer, calls, drop, finishes, refusing, reply, stall
from support.workfiles import get, listening, post

BANK = """
connector: bank
version: 1.0.0
errors: [bank.declined]
connection: {parameters: {base_url: string}, credentials: [token]}
http: {auth: {bearer: token}}
actions:
  pay:
    effect: write
    idempotency: keyed
    arguments: {cents: int}
    result: {fields: {id: int}}
    http: {path: /pay, errors: {402: bank.declined}, dry_run: {query: {rehearse: true}}}
"""
TOKEN = "a-token-of-the-bank"


def banking(project, server):
    project.write("connectors/bank.yaml", BANK)
    connection = {
        "connector": "bank",
        "parameters": {"base_url": {"env": "BANK_URL"}},
        "credentials": {"token": "BANK_TOKEN"},
    }
    project.write("connections.yaml", json.dumps({"main": connection}))
    project.env |= {"BANK_URL": server.url, "BANK_TOKEN": TOKEN}


def test_a_write_that_was_never_answered_is_held(project, flow, server):
    flow(post("pay", server.on("/", drop).url, retry=3), outputs={"id": "{{ pay.json.id }}"})
    held = project.cli("start", "flow.yaml", "--id", "r")
    assert (held.code, len(server.seen)) == (4, 1) and "got no answer" in held.err
    assert "needs the key" in project.cli("resolve", "r", "--done", "--result", "{}").err
    result = '{"status": 200, "headers": {}, "body": "", "json": {"id": 1.0}}'
    assert project.cli("resolve", "r", "--done", "--result", result).code == 0
    assert (project.cli("resume", "r").out, len(server.seen)) == ('{"id":1.0}\n', 1)


def test_a_write_that_never_connected_has_failed(project, flow, server):
    with refusing() as url:
        flow(post("pay", url, retry=2))
        result = project.cli("start", "flow.yaml")
    assert result.code == 1 and "Attempt 1 of 2" in result.err and "http.transport" in result.err


@pytest.mark.slow
def test_timeouts_fail_a_read_and_hold_a_write(project, flow, server):
    server.on("/", stall)
    for bound in ({"timeout": "2s"}, {"retry": {"attempts": 1, "timeout": "2s"}}):
        flow(get("look", server.url, **bound))
        assert "flow.timeout" in project.cli("start", "flow.yaml").err
        flow(post("pay", server.url, **bound))
        assert project.cli("start", "flow.yaml").code == 4


def test_retry_after_is_a_durable_timer(project, flow, server):
    flow(get("look", server.on("/", reply(429, headers={"Retry-After": "7200"})).url, retry=2))
    assert project.cli("start", "flow.yaml", "--id", "r").code == 2
    assert [each.step for each in project.status().timers] == ["look.$retry"]


def test_a_manifest_alone_describes_a_keyed_write(project, flow, server):
    banking(
        project,
        server.on("/pay", drop, reply(json={"id": 7, "echo": TOKEN}), reply(402), reply(json={"id": "x"})),
    )
    flow(
        {
            "id": "pay",
            "action": "bank.pay",
            "with": {"cents": 5},
            "retry": {"attempts": 2, "on": ["http.transport"]},
        },
        outputs={"o": "{{ pay }}"},
    )
    assert project.cli("start", "flow.yaml").json() == {"o": {"id": 7, "echo": "***"}}
    first, second = server.seen
    assert first.headers["Idempotency-Key"] == second.headers["Idempotency-Key"] is not None
    assert (second.json, second.headers["Authorization"]) == ({"cents": 5}, f"Bearer {TOKEN}")
    assert "bank.declined" in project.cli("start", "flow.yaml").err
    assert server.seen[2].headers["Idempotency-Key"] != first.headers["Idempotency-Key"]
    assert "flow.invalid_result" in project.cli("start", "flow.yaml").err
    assert not any(TOKEN.encode() in content for content in project.stored().values())
    project.cli("start", "flow.yaml", "--dry-run")
    assert server.seen[-1].query == [("rehearse", "true")]


def test_a_run_keeps_to_its_manifest_and_its_service(project, flow, server):
    banking(project, server.on("/pay", reply(json={"id": 7})))
    flow(listening("ok"), {"id": "pay", "action": "bank.pay", "with": {"cents": 5}})
    assert project.cli("start", "flow.yaml", "--id", "r").code == 2
    project.write("connectors/bank.yaml", "broken")
    project.cli("send", "go")
    assert "--accept-drift" in project.cli("resume", "r", env={"BANK_URL": server.url + "/other"}).err
    assert project.cli("resume", "r").code == 0


def test_a_hundred_calls_are_under_way_at_once(project, flow, server):
    everyone = threading.Barrier(100, timeout=60)
    server.on("/", lambda request: (everyone.wait(), request.respond(200)))
    passes = {"in": "{{ 100 | range }}", "as": "n", "concurrency": 100, "steps": [post("a", server.url)]}
    flow({"id": "all", "for_each": passes})
    assert (project.cli("start", "flow.yaml").code, len(server.seen)) == (0, 100)


def test_an_agents_turns_and_tool_calls_are_not_repeated_by_a_resume(project, flow, server):
    banking(project, server.on("/pay", drop))
    with ChatServer(calls(("bank.pay", {"cents": 5})), finishes({"paid": 5})) as chat:
        project.env |= chat.environment
        agent = {"prompt": "Pay {{ 2 + 3 }}.", "tools": ["bank.pay"], "output": {"fields": {"paid": "int"}}}
        flow({"id": "clerk", "agent": agent}, outputs={"paid": "{{ clerk.paid }}"})
        assert project.cli("start", "flow.yaml", "--id", "r").code == 4
        assert project.cli("resolve", "r", "clerk[0]", "--done", "--result", '{"id": 7}').code == 0
        assert project.cli("resume", "r").out == '{"paid":5}\n'
    assert (len(chat.seen), len(server.seen)) == (2, 1)
    assert [
        each["content"] for each in chat.seen[1].json["messages"] if each["role"] in ("user", "tool")
    ] == ["Pay 5.", '{"id":7}']


def test_a_retry_does_not_repeat_a_write_whose_result_broke_its_contract(project, flow, server):
    banking(project, server.on("/pay", reply(json={"id": "x"})))
    project.write("connectors/bank.yaml", BANK.replace("keyed", "none"))
    flow({"id": "pay", "action": "bank.pay", "with": {"cents": 5}}, outputs={"id": "{{ pay.id }}"})
    assert "The write itself took effect" in project.cli("start", "flow.yaml", "--id", "r").err
    assert project.cli("retry", "r").code == 1
    project.write("connectors/bank.yaml", BANK.replace("keyed", "none").replace("id: int", "id: string"))
    assert (project.cli("retry", "r", "flow.yaml").out, len(server.seen)) == ('{"id":"x"}\n', 1)


@pytest.mark.parametrize("policy", ["fail", "abort"])
def test_a_retry_holds_the_unknown_write_that_failed_its_run(project, flow, server, policy):
    flow(post("pay", server.on("/", drop).url, on_unknown=policy))
    assert project.cli("start", "flow.yaml", "--id", "r").code == 1
    assert (project.cli("retry", "r").code, len(server.seen)) == (4, 1)


def test_a_refusal_quotes_the_service(project, flow, server):
    flow(post("pay", server.on("/", reply(422, "amount too large")).url))
    assert "status 422: amount too large" in project.cli("run", "flow.yaml").err
