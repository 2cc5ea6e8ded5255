"""A write that is answered with a server error or a redirect may have happened, and is sent once."""

import json

import pytest

from support.requesting import KEYED, PAY
from support.servers import ChatServer, Server, calls, redirect, reply
from support.workfiles import get, post

UNKEYED = KEYED | {"idempotency": "none"}


@pytest.mark.parametrize("status", [300, 301, 302, 304, 500, 501, 502, 503, 504, 520, 524, 599])
def test_the_run_is_held(project, web, server, status):
    server.on("/", redirect(status, "/elsewhere"))
    held = web.start(post("pay", server.url, retry=3))
    assert (project.status().state, len(server.seen)) == ("held", 1)
    assert f"answered with status {status}" in held.err
    assert f"answered with status {status}" in project.status().holds[0].reason


@pytest.mark.parametrize("leads_away", [False, True])
def test_a_307_that_leads_back_or_away_is_not_followed(project, web, server, leads_away):
    with Server() as other:
        server.on("/", redirect(307, other.url if leads_away else "/"))
        web.start(post("pay", f"{server.url}/", retry=3))
    assert (project.status().state, len(server.seen), other.seen) == ("held", 1, [])


@pytest.mark.parametrize(("status", "given"), [(429, {}), (503, {"refused": [503]})])
def test_a_refusal_is_retried(web, server, status, given):
    server.on("/", reply(status), reply(200))
    assert (web.start(post("pay", server.url, given, retry=3)).status, len(server.seen)) == ("completed", 2)


def test_an_accepted_status_is_a_success(web, server):
    server.on("/", redirect(302, "/done"))
    assert web.start(post("pay", server.url, {"accept": [302]}, retry=3)).status == "completed"
    assert len(server.seen) == 1


def test_a_read_fails_and_is_retried(web, server):
    failed = web.start(get("look", server.on("/", reply(500)).url, retry=3))
    assert (failed.failure.code, len(server.seen)) == ("http.status", 3)


@pytest.mark.parametrize(
    ("own", "shared", "state", "sent"),
    [
        ({}, {}, "held", 1),
        ({"unknown": [409]}, {}, "held", 1),
        ({"errors": {"5xx": "bank.down"}}, {}, "held", 1),
        ({"errors": {"503": "bank.down"}}, {}, "failed", 3),
        ({"refused": [503]}, {}, "failed", 3),
        ({}, {"refused": [503]}, "failed", 3),
        ({"unknown": [503]}, {"refused": [503]}, "held", 1),
    ],
)
def test_what_a_manifest_says_of_a_status(project, web, server, own, shared, state, sent):
    server.on("/", reply(503))
    web.manifest(UNKEYED | {"http": {"path": "/"} | own}, shared)
    web.start(PAY | {"retry": 3})
    assert (project.status().state, len(server.seen)) == (state, sent)


def test_an_accepted_answer_of_the_wrong_shape_is_no_reason_to_write_again(web, server):
    server.on("/", redirect(302, "/done"))
    web.manifest(UNKEYED | {"http": {"path": "/", "accept": [302], "result": "{{ response.headers.id }}"}})
    assert (web.start(PAY | {"retry": 3}).failure.code, len(server.seen)) == ("flow.invalid_result", 1)


def test_a_keyed_write_is_sent_again_when_the_server_asks(project, web, server):
    server.on("/", reply(503, headers={"Retry-After": "7200"}))
    web.manifest(KEYED)
    web.start(PAY | {"retry": 3})
    assert ([each.step for each in project.status().timers], len(server.seen)) == (["pay.$retry"], 1)


def test_a_handler_sees_the_status_and_no_retry_repeats_the_write(project, web, server):
    handler = {"steps": [{"id": "no", "fail": {"code": "my.own", "message": "{{ error.details.status }}!"}}]}
    pay = post("pay", server.on("/", reply(500)).url, on_unknown="fail", catch=[handler])
    failed = web.start({"id": "all", "repeat": {"steps": [pay], "until": True, "max": 1}, "retry": 3})
    assert ("500!" in failed.failure.message, len(server.seen)) == (True, 1)


def test_perdure_retry_holds_it(web, server):
    assert web.start(post("pay", server.on("/", reply(500)).url, on_unknown="fail")).status == "failed"
    assert (web.retry(), len(server.seen)) == ("held", 1)


def test_a_runbooks_retry_does_not_call_it_again(project, web, server):
    web.write(post("pay", server.on("/", reply(500)).url, on_unknown="fail"), name="pay.yaml")
    failed = project.start('<Retry attempts={3}><Call path="pay.yaml" /></Retry>')
    assert ("Not retried" in failed.failure.message, len(server.seen)) == (True, 1)


def test_an_agents_tool(project, web, server):
    with ChatServer(calls(("http.request", {"url": server.on("/", reply(500)).url}))) as chat:
        project.env |= chat.environment
        web.start({"id": "clerk", "agent": {"prompt": "Pay.", "tools": ["http.request"]}, "retry": 3})
    assert (project.status().state, len(server.seen)) == ("held", 1)
    assert not any(name in json.dumps(chat.seen[0].json) for name in ("save_to", "body_file", "refused"))


def test_a_secret_that_the_answer_echoes_is_masked(project, web, server):
    project.env["TOKEN"] = token = "a-token-of-the-bank"
    held = web.start(post("pay", server.on("/", reply(500, f"bad {token}")).url), secrets=["TOKEN"])
    assert "status 500: bad ***" in held.err
    assert not any(token.encode() in content for content in project.stored().values())
