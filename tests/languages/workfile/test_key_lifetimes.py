"""A keyed write is sent again only while its service is sure to remember the key."""

import json

import pytest

from support.clock import Clock
from support.graphs import graph
from support.project import fence
from support.requesting import KEYED, PAY
from support.servers import drop, refusing, reply
from support.workfiles import get, post, sh

HOURLY = {"attempts": 5, "delay": "1h"}


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def keys(server):
    return [each.headers["Idempotency-Key"] for each in server.seen if each.method != "GET"]


@pytest.mark.parametrize(
    ("own", "shared", "hours", "state"),
    [
        ({}, {}, 22, "completed"),
        ({}, {}, 23.5, "held"),
        ({}, {"key_lifetime": "7d"}, 100, "completed"),
        ({"key_lifetime": "90m"}, {"key_lifetime": "7d"}, 2, "held"),
        ({"idempotency": "inherent"}, {}, 1000, "completed"),
    ],
)
def test_a_manifest_may_state_the_lifetime(project, web, server, clock, own, shared, hours, state):
    server.on("/", drop, reply(200))
    web.manifest(KEYED | own, **shared)
    web.start(PAY | {"retry": HOURLY})
    clock.pass_hours(hours)
    project.resume()
    assert (project.status().state, len(server.seen)) == (state, 1 if state == "held" else 2)
    assert len(set(keys(server))) == 1


@pytest.mark.parametrize(
    ("given", "state"),
    [({}, "held"), ({"key_lifetime": "3d"}, "completed"), ({"method": "PUT"}, "completed")],
)
def test_an_idempotent_request(project, web, server, clock, given, state):
    web.start(
        post("pay", server.on("/", reply(500), reply(200)).url, {"idempotent": True} | given, retry=HOURLY)
    )
    clock.pass_hours(48)
    project.resume()
    assert project.status().state == state


def test_it_counts_from_the_first_send_and_a_replay_does_not_ask_the_clock(project, web, server, clock):
    server.on("/", reply(429), drop)
    web.manifest(KEYED)
    web.start(PAY | {"retry": HOURLY})
    for _ in range(3):
        clock.pass_hours(10)
        last = project.resume()
    assert (project.status().state, len(server.seen)) == ("held", 3)
    assert "idempotency key" in last.err
    clock.pass_hours(-29)
    web.resolve("done")
    assert (project.resume().status, len(server.seen)) == ("completed", 3)


def test_a_write_that_was_only_refused_is_sent_however_late_and_its_key_counts_afresh(
    project, web, server, clock
):
    server.on("/", reply(429), drop, reply(200))
    web.manifest(KEYED)
    web.start(PAY | {"retry": HOURLY})
    for hours in (48, 2):
        clock.pass_hours(hours)
        project.resume()
    assert (project.status().state, len(server.seen)) == ("completed", 3)


def test_a_write_that_never_connected_is_tried_however_late(project, web, clock):
    with refusing() as url:
        web.start(post("pay", url, {"idempotent": True}, retry=HOURLY | {"attempts": 2}))
        clock.pass_hours(48)
        assert project.resume().failure.code == "http.transport"


@pytest.mark.parametrize(("happened", "sent"), [(True, 1), (False, 2)])
def test_a_reconcile_decides_and_the_last_attempt_is_kept_for_it(project, web, server, clock, happened, sent):
    server.on("/", drop, reply(200)).on("/look", reply(json=happened))
    web.manifest(KEYED)
    reconcile = {"steps": [get("look", f"{server.url}/look")], "happened": "{{ look.json }}"}
    web.start(PAY | {"retry": HOURLY | {"attempts": 2}, "on_unknown": {"reconcile": reconcile}})
    clock.pass_hours(48)
    assert (project.resume().status, len(keys(server))) == ("completed", sent)


def test_an_enclosing_retry_does_not_send_again_what_succeeded_long_ago(project, web, server, clock):
    server.on("/", reply(200))
    web.manifest(KEYED)
    body = {"steps": [PAY, sh("then", "false")], "until": True, "max": 1}
    web.start({"id": "all", "repeat": body, "retry": HOURLY})
    clock.pass_hours(48)
    project.resume()
    assert (project.status().state, len(server.seen)) == ("held", 1)


@pytest.mark.parametrize(("hours", "state", "sent"), [(1, "completed", 2), (48, "held", 1)])
def test_a_retry_of_a_write_whose_result_was_of_no_use(web, server, clock, hours, state, sent):
    server.on("/", reply(json="seven"), reply(json=7))
    web.manifest(KEYED | {"result": "int"})
    assert web.start(PAY).failure.code == "flow.invalid_result"
    clock.pass_hours(hours)
    assert (web.retry(), len(server.seen)) == (state, sent)


def test_it_counts_across_a_chain_of_retries(web, server, clock):
    server.on("/", reply(json="seven"))
    web.manifest(KEYED | {"result": "int"})
    web.start(PAY)
    clock.pass_hours(15)
    assert web.retry("r", "second") == "failed"
    clock.pass_hours(15)
    assert (web.retry("second", "third"), len(server.seen)) == ("held", 2)


def test_a_retry_of_a_write_in_doubt_is_held_until_an_operator_has_failed_it(project, web, server, clock):
    server.on("/", drop, reply(200))
    web.manifest(KEYED)
    assert web.start(PAY | {"on_unknown": "fail"}).status == "failed"
    clock.pass_hours(48)
    assert (web.retry(), len(server.seen)) == ("held", 1)
    web.resolve("fail", "again")
    assert project.resume("again").status == "failed"
    assert (web.retry("again", "third"), len(server.seen)) == ("completed", 2)


def test_a_run_that_its_expired_key_has_failed_is_held_by_a_retry(project, web, server, clock):
    server.on("/", drop)
    web.manifest(KEYED)
    web.start(PAY | {"retry": HOURLY, "on_unknown": "fail"})
    clock.pass_hours(48)
    assert project.resume().failure.code == "flow.action_ambiguous"
    assert (web.retry(), len(server.seen)) == ("held", 1)


@pytest.mark.parametrize(("hours", "code", "sent"), [(1, 0, 2), (48, 4, 1)])
def test_a_successor(project, web, server, clock, hours, code, sent):
    server.on("/", drop, reply(200))
    web.manifest(KEYED)
    clock.pass_hours(-hours)
    assert web.start(PAY).status == "suspended"
    web.write(PAY | {"retry": 3})
    continued = project.cli("replay", "r", "--continue", "flow.yaml", "--force")
    assert (continued.code, len(server.seen), len(set(keys(server)))) == (code, sent, 1), continued.err


@pytest.mark.parametrize(("key", "state"), [("$PERDURE_IDEMPOTENCY_KEY", "held"), ("none", "completed")])
def test_an_idempotent_command_that_names_its_key(project, web, clock, key, state):
    steps = fence(f'echo "{key}" >> ledger', "bash idempotent exec") + fence("[ -e go ]")
    project.start(f'<Retry attempts={{2}} delay="1h">\n{steps}</Retry>')
    project.write("go", "")
    clock.pass_hours(48)
    project.resume()
    assert project.status().state == state
    if state == "held":
        assert len(project.lines()) == 1
        web.resolve("again")
        assert project.resume().status == "completed"
    assert len(project.lines()) == 2


@pytest.mark.parametrize(("key", "sent"), [("$PERDURE_IDEMPOTENCY_KEY", 1), ("none", 2)])
@pytest.mark.parametrize(
    ("files", "step"),
    [
        ("[ops/charge.sh]", fence('sh "$PERDURE_BUNDLE/ops/charge.sh"', "bash idempotent exec")),
        ("[]", fence("sh ops/charge.sh", "bash idempotent exec")),
        ("[]", f'<Dir path="ops">\n{fence("sh charge.sh", "bash idempotent exec")}</Dir>\n'),
    ],
    ids=["bundled", "beside", "in a folder"],
)
def test_an_idempotent_command_whose_script_names_its_key(project, clock, files, step, key, sent):
    project.write("ops/charge.sh", f'echo "{key}" >> {project.dir}/ledger')
    head = f"---\nworkflow: {{files: {files}}}\n---\n"
    project.start(f'{head}<Retry attempts={{2}} delay="1h">\n{step}{fence("[ -e go ]")}</Retry>')
    project.write("go", "")
    clock.pass_hours(48)
    project.resume()
    assert (project.status().state, len(project.lines())) == ("held" if sent == 1 else "completed", sent)


CHARGE = """
from perdure.plugins import Call

def charge(call: Call):
    with open("ledger", "a") as ledger:
        print(call.{member}, file=ledger)
    return object()
"""


@pytest.mark.parametrize(
    ("member", "state", "sent"), [("idempotency_key", "held", 1), ("inputs", "failed", 2)]
)
def test_a_graphs_function_that_uses_its_key(project, clock, member, state, sent):
    project.write("bank.py", CHARGE.format(member=member))
    node = {"id": "pay", "provider": "python.call", "parameters": {"function": "bank:charge"}}
    project.write("g.yaml", graph(node | {"idempotent": True, "retry": HOURLY | {"attempts": 2}}))
    project.start(file="g.yaml")
    clock.pass_hours(48)
    project.resume()
    assert (project.status().state, len(project.lines())) == (state, sent)


def test_a_node_whose_result_cannot_be_kept_is_not_retried(project):
    project.write("bank.py", CHARGE.format(member="inputs"))
    node = {"id": "pay", "provider": "python.call", "parameters": {"function": "bank:charge"}, "retry": 3}
    project.write("g.yaml", graph(node))
    assert (project.start(file="g.yaml").status, len(project.lines())) == ("failed", 1)


@pytest.mark.parametrize("wrong", [{"key_lifetime": "soon"}, {"key_lifetime": "1h", "idempotency": "none"}])
def test_a_lifetime_that_makes_no_sense_is_refused(project, web, wrong):
    web.manifest(KEYED | wrong)
    web.write(PAY)
    refused = project.cli("validate", "flow.yaml")
    assert refused.code != 0 and "key_lifetime" in json.dumps([refused.out, refused.err])
