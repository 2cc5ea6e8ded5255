"""What a workflow sees of a delivery, in each way that a sender may encode one."""

import base64
import json
from urllib.parse import quote, quote_plus, urlencode

import pytest
from starlette.requests import Request

from perdure.secrets.masking import Secrets
from perdure.web.errors import HttpError
from perdure.web.webhooks.payloads import Delivery
from support.served import Served
from support.workfiles import sh

SHAPED = "ghp_" + "a1B2c3D4e5F6" * 3
DECLARED = "p@ss word/9+é"
FORM = "application/x-www-form-urlencoded"


def payload(body, content_type="", query="", **headers):
    pairs = [
        (name.encode(), text.encode()) for name, text in {"content-type": content_type, **headers}.items()
    ]
    request = Request({"type": "http", "headers": pairs, "query_string": query.encode()})
    return Delivery(request, body.encode()).payload(Secrets({"KEY": DECLARED}, guessing=True))


def in_full(text):
    return "".join(f"%{byte:02x}" for byte in text.encode())


@pytest.fixture(params=[SHAPED, DECLARED], ids=["guessed", "declared"])
def secret(request):
    return request.param


@pytest.mark.parametrize("content_type", [FORM, "application/json", ""])
def test_githubs_form_is_its_json(content_type):
    text = json.dumps({"ref": "a b+c&é"}, ensure_ascii=False)
    seen = payload(urlencode({"payload": text}), content_type)
    assert (seen["json"], seen["body"]) == ({"ref": "a b+c&é"}, text)


def test_a_credential_in_githubs_form_is_left_out_as_in_json(secret):
    text = json.dumps({"ref": "main", "note": secret, "link": f"https://h/?q=%22{in_full(secret)}%22"})
    seen = payload(urlencode({"payload": text}), FORM)
    assert seen["json"] == json.loads(seen["body"]) == {"ref": "main", "note": None, "link": None}


@pytest.mark.parametrize("encode", [quote, quote_plus, in_full, lambda text: quote(quote_plus(text))])
def test_a_form_the_query_and_the_headers_lose_what_holds_one(secret, encode):
    hidden = encode(f'"{secret}"')
    seen = payload(f"a=1&b={hidden}&c=%C3%A9", FORM, f"a=1&b={hidden}&{hidden}=2", referer=f"/?b={hidden}")
    assert (seen["body"], seen["query"], seen["headers"]) == (
        "a=1&c=%C3%A9",
        {"a": "1"},
        {"content-type": FORM},
    )


def test_a_member_of_the_query_is_left_out_by_its_name():
    assert payload("", query="Token=abc&api_key=abc&author=ann")["query"] == {"author": "ann"}


def test_a_multipart_form_loses_the_parts_that_hold_one(secret):
    def part(name, content, more=""):
        return f'--B\r\nContent-Disposition: form-data; name="{name}"\r\n{more}\r\n{content}\r\n'

    encoded = base64.b64encode(secret.encode()).decode()
    hidden = part("b", secret) + part("c", encoded, "Content-Transfer-Encoding: base64\r\n")
    hidden += part("password", "Zx81kqP0-vv73LmQa")
    seen = payload(f"{part('a', 1)}{hidden}{part('z', 2)}--B--\r\n", 'multipart/form-data; boundary="B"')
    assert seen["body"] == f"{part('a', 1)}{part('z', 2)}--B--\r\n"


def test_any_other_body_that_holds_one_is_refused(secret):
    for text in in_full(secret), "".join(f"&#{ord(each)};" for each in secret):
        with pytest.raises(HttpError, match="holds a credential"):
            payload(f"<a>{text}</a>", "text/xml")


def test_a_ping_starts_nothing_and_a_part_that_cannot_be_kept_spoils_no_other(project):
    def noting(name):
        return sh(
            name,
            'echo "$V" >> ledger',
            {"V": f"{{{{ trigger.webhook.json.{name} | default('none') | string }}}}"},
        )

    triggers = [{"on": "http.webhook", "with": {"path": "/h"}}]
    project.write("h.json", json.dumps({"triggers": triggers, "steps": [noting("ref"), noting("id")]}))
    ping = json.dumps({"zen": "Keep it simple.", "hook_id": 1})
    with Served(project) as server:
        for body, event in (ping, "ping"), (urlencode({"payload": ping}), "push"), ("{}", "ping"):
            answer = server.client.post("/hooks/h", content=body, headers={"X-GitHub-Event": event})
            assert (answer.status_code, answer.json()) == (200, {"runId": None, "isNew": False})
        assert server.client.get("/api/runs").json()["total"] == 0
        run_id = server.client.post("/hooks/h", json={"ref": "main", "id": 2**64}).json()["runId"]
        failed = server.reaches(run_id, "failed")
    assert (project.lines(), "beyond 64 bits" in json.dumps(failed)) == (["main"], True)
