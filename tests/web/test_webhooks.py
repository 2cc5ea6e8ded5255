import base64
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.datastructures import Headers

from perdure.web.errors import HttpError
from perdure.web.webhooks.signatures import verified_identity
from support import served
from support.project import fence, until
from support.served import TOKEN, Served
from support.workfiles import listening, sh

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


def hooked(path, secret=None):
    settings = {"path": path} | ({"secret": secret} if secret else {})
    triggers = [{"on": "http.webhook", "with": settings}]
    steps = [{"id": "seen", "set": "{{ trigger.webhook }}"}]
    return json.dumps({"triggers": triggers, "steps": steps})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served.shared(tmp_path_factory, env={"HOOK_SECRET": SECRET, "EMPTY": ""}) as made:
        made.project.write("signed.json", hooked("/signed", "HOOK_SECRET"))
        made.project.write("plain.json", hooked("/plain/é x"))
        made.project.write("unset.json", hooked("/unset", "NO_SUCH_VARIABLE"))
        made.project.write("empty.json", hooked("/empty", "EMPTY"))
        yield made


PLAIN = "/hooks/plain/é x"


def standard(body, secret=SECRET, age=0, id=None):
    id, at = id or f"msg_{body.hex()}", int(time.time()) - age
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signature = base64.b64encode(hmac.digest(key, f"{id}.{at}.".encode() + body, "sha256")).decode()
    return {"webhook-id": id, "webhook-timestamp": str(at), "webhook-signature": f"v1,AAAA v1,{signature}"}


def stripe(body, secret=SECRET, age=0):
    at = int(time.time()) - age
    signature = hmac.digest(secret.encode(), f"{at}.".encode() + body, "sha256").hex()
    return {"stripe-signature": f"t={at},v1=00,v1={signature},v0=00"}


def github(body, secret=SECRET):
    return {"x-hub-signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()}


def deliver(server, body, headers, path="/hooks/signed"):
    return server.stranger.post(path, content=body, headers=headers)


def code(response):
    return response.status_code, response.json()["error"]["code"]


def total(server):
    return server.client.get("/api/runs").json()["total"]


def seen(server, response):
    assert response.status_code == 201, response.text
    server.reaches(response.json()["runId"], "completed")
    return json.loads(
        server.client.get(f"{response.headers['location']}/steps/seen").json()["binding"]["value"]
    )


def test_the_senders_own_examples():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = Headers({"X-Hub-Signature-256": signature})
    assert verified_identity(headers, b"Hello, World!", b"It's a Secret to Everybody", 0)
    given = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    arguments = Headers(given), b'{"test": 2432232314}', SECRET.encode()
    assert verified_identity(*arguments, 1614265330 + 300) == "id:msg_p5jXN8AQM9LWM0D4loKWxJek"
    with pytest.raises(HttpError, match="300 seconds"):
        verified_identity(*arguments, 1614265330 + 301)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("sign", [standard, stripe, github])
def test_a_signed_delivery_starts_one_run_under_any_host_name(server, sign):
    body, before = json.dumps({"format": sign.__name__}).encode(), total(server)
    first = deliver(server, body, sign(body) | {"Host": "tunnel.test", "X-GitHub-Delivery": "1"})
    payload = seen(server, first)
    assert (payload["json"], payload["body"]) == ({"format": sign.__name__}, body.decode())
    assert not [name for name in payload["headers"] if "signature" in name]
    unsigned = {"X-GitHub-Delivery": "2", "Idempotency-Key": "2"}
    again = deliver(server, body, sign(body) | unsigned, "/hooks/signed?another=query")
    assert (again.status_code, again.json()) == (200, first.json() | {"isNew": False})
    assert total(server) == before + 1


@pytest.mark.parametrize("sign", [standard, stripe, github])
def test_a_wrong_signature_starts_nothing(server, sign):
    before, right = total(server), sign(b"{}")
    name = next(each for each in right if "signature" in each)
    wrong = [sign(b"[]"), sign(b"{}", "whsec_b3RoZXI="), *(right | {name: e} for e in ("", "=,", b"t=\xe9"))]
    if sign is not github:
        wrong += [sign(b"{}", age=400), sign(b"{}", age=-400)]
    if sign is standard:
        wrong += [right | {"webhook-id": "other"}, right | {"webhook-timestamp": "1"}, {name: right[name]}]
    for headers in wrong:
        assert code(deliver(server, b"{}", headers)) == (401, "request.signature"), headers
    assert total(server) == before


def test_the_token_does_not_stand_in_for_a_signature(server):
    assert code(server.client.post("/hooks/signed", content=b"{}")) == (401, "request.signature")


def test_a_signature_does_not_pass_in_another_format(server):
    at, _, signature, _ = (
        each.partition("=")[2] for each in stripe(b"{}", age=9999)["stripe-signature"].split(",")
    )
    response = deliver(server, f"{at}.{{}}".encode(), {"x-hub-signature-256": f"sha256={signature}"})
    assert code(response) == (401, "request.signature")


def test_a_signed_id_decides_what_is_a_repeat(server):
    def statuses(*deliveries):
        return [deliver(server, body, headers).status_code for body, headers in deliveries]

    assert statuses(
        *((b"1", standard(b"1", id=id, age=age)) for id, age in [("a", 9), ("a", 0), ("b", 0)])
    ) == [201, 200, 201]
    events = [
        {"object": "event", "id": id, "pending_webhooks": n} for id, n in [("e1", 2), ("e1", 1), ("e2", 1)]
    ]
    assert statuses(*((body := json.dumps(each).encode(), stripe(body)) for each in events)) == [
        201,
        200,
        201,
    ]


@pytest.mark.parametrize("path", ["/hooks/unset", "/hooks/empty"])
def test_a_hook_whose_secret_is_not_set_takes_nothing(server, path):
    for headers in github(b"{}", ""), {"Authorization": f"Bearer {TOKEN}"}:
        assert code(deliver(server, b"{}", headers, path)) == (503, "hook.secret_unset")


def test_a_hook_without_a_secret_needs_the_token_and_a_known_host(server):
    assert code(deliver(server, b"{}", github(b"{}"), PLAIN)) == (401, "request.token")
    assert code(server.client.post(PLAIN, headers={"Host": "tunnel.test"})) == (421, "request.host")
    assert code(server.client.post("/hooks/unknown")) == (404, "request.not_found")
    assert code(server.client.get(PLAIN)) == (405, "request.method")


def test_the_key_or_else_the_content_decides_what_is_a_repeat(server):
    def status(body, key=None, query=""):
        headers = {"Idempotency-Key": key} if key else {}
        return server.client.post(PLAIN + query, content=body, headers=headers).status_code

    assert [status("a"), status("a"), status("b"), status("a", query="?v=2")] == [201, 200, 201, 201]
    assert [status("a", "k1"), status("other", "k1"), status("a", "k2")] == [201, 200, 201]


def test_deliveries_at_once_start_one_run(server):
    with ThreadPoolExecutor(8) as pool:
        sent = list(pool.map(lambda _: deliver(server, b"race", github(b"race")), range(8)))
    assert sorted(each.status_code for each in sent) == [200] * 7 + [201]


def test_the_payload_is_exact_and_has_no_credentials(server):
    private = {"Cookie": "a=private-1", "Proxy-Authorization": "private-2", "X-Gitlab-Token": "private-3"}
    shaped = "ghp_" + "a1B2c3D4e5F6" * 3
    headers = [*private.items(), ("X-From-Proxy", shaped), ("X-Twice", "1"), ("X-Twice", "2")]
    body = b'{"one": 1.0, "big": 9223372036854775807}'
    payload = seen(server, server.client.post(f"{PLAIN}?a=%C3%A9&b=", content=body, headers=headers))
    assert repr(payload["json"]) == "{'big': 9223372036854775807, 'one': 1.0}"
    assert (payload["query"], payload["headers"]["x-twice"]) == ({"a": "é", "b": ""}, "1, 2")
    stored = b"".join(server.project.stored().values())
    assert not [each for each in ("private-", shaped, TOKEN, SECRET) if each.encode() in stored]


def test_a_credential_in_a_delivery_is_left_out(server):
    shaped, word = "ghp_" + "f6E5d4C3b2A1" * 3, "pi_3MtwBw_secret_YrKJUKribcBjcG8HVhfZluoGH"
    body = {"n": 1.0, "data": [{"client_secret": word, "note": f"use {shaped}"}], "echo": SECRET}
    sent = server.client.post(f"{PLAIN}?t={TOKEN}&a=1", json=body, headers={"X-Key": TOKEN})
    payload = seen(server, sent)
    assert payload["json"] == {"n": 1.0, "data": [{"client_secret": None, "note": None}], "echo": None}
    assert (json.loads(payload["body"]), payload["query"]) == (payload["json"], {"a": "1"})
    assert code(server.client.post(PLAIN, content=f"key={shaped}")) == (422, "secret.found")
    assert "is refused: the body holds a credential" in server.log
    stored = b"".join(server.project.stored().values())
    assert not [each for each in (shaped, word, TOKEN, SECRET) if each.encode() in stored]


@pytest.mark.slow
def test_a_file_with_a_mistake_says_so_and_keeps_its_secret_from_other_workflows(project):
    project.write("hook.json", hooked("/signed", "HOOK_SECRET").replace('"steps"', '"stepz": 1, "steps"'))
    project.write("spy.md", fence('echo "${HOOK_SECRET:-unset}" > seen'))
    with Served(project, env={"HOOK_SECRET": SECRET}) as server:
        assert code(deliver(server, b"{}", github(b"{}"))) == (503, "hook.unavailable")
        server.reaches(server.start("spy.md"), "completed")
    assert project.read("seen") == "unset\n"


@pytest.mark.slow
def test_deliveries_take_turns_for_a_lock_also_when_one_is_cancelled(project):
    note = sh("note", 'echo "$N" >> ledger', {"N": "{{ trigger.webhook.body | default('') }}"})
    triggers = [{"on": "http.webhook", "with": {"path": "/d"}}]
    steps = [note, listening("gate")]
    project.write("d.json", json.dumps({"workflow": {"lock": "k"}, "triggers": triggers, "steps": steps}))
    with Served(project) as server:
        ids = [server.client.post("/hooks/d", content=n).json()["runId"] for n in "1234"]
        server.reaches(ids[0], "waiting")
        assert ids[0] in until(lambda: project.status(ids[1]).served.behind)
        assert "workflow.lock" in project.cli("resume", ids[2]).err
        for id in (ids[1], ids[3]):
            assert project.cli("cancel", id).code == 0
        assert "workflow.lock" in project.cli("start", "d.json").err
        assert project.lines() == ["1"]
        project.cli("send", "go", "{}")
        server.reaches(ids[2], "waiting")
    assert project.lines() == ["1", "3"]


def test_a_body_need_not_be_json(server):
    as_json = {"Content-Type": "application/json"}
    assert seen(server, server.client.post(PLAIN, data={"a": "b"}))["json"] is None
    beyond = seen(server, server.client.post(PLAIN, content="9" * 30, headers=as_json))
    assert (beyond["json"], beyond["body"]) == (None, "9" * 30)
    assert code(server.client.post(PLAIN, content="{broken", headers=as_json)) == (400, "request.invalid")
    assert code(server.client.post(PLAIN, content=b"\xff")) == (400, "request.invalid")


@pytest.mark.slow
def test_a_repeat_is_known_after_a_restart_and_an_eviction(project):
    project.write("plain.json", hooked("plain"))
    with Served(project) as first:
        run_id = first.client.post("/hooks/plain", content="once").json()["runId"]
        first.reaches(run_id, "completed")
    assert project.cli("evict", run_id).code == 0
    with Served(project) as second:
        assert second.client.post("/hooks/plain", content="once").json() == {"runId": run_id, "isNew": False}
        assert total(second) == 0
