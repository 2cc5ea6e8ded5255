import re
import socket

import pytest
from starlette.routing import Mount

from perdure import limits
from perdure.server.service import Service
from perdure.web import app, urls
from perdure.web.auth import sessions
from support import served
from support.served import TOKEN, Served

METHODS = "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"
HOOKED = "triggers: [{on: http.webhook, with: {path: r}}]\nsteps: [{id: a, set: 1}]\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served.shared(tmp_path_factory, "--allow-host", "Runs.Example.test") as made:
        made.project.write("flow.md", '<Approve id="gate">Go?</Approve>\n')
        made.project.write("hooked.yaml", HOOKED)
        made.reaches(made.start("flow.md", "r"), "waiting")
        yield made


def code(response):
    return response.status_code, response.json()["error"]["code"]


def every_path(server):
    """With `r`, which is both a run and a hook, for each parameter."""
    routes = app.routes(Service(server.project.store, server.project.dir, {}))
    paths = {each.path + "/r" * isinstance(each, Mount) for each in routes}
    return sorted(re.sub(r"\{.*?\}", "r", each) for each in paths)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": f"Bearer {TOKEN}x"},
        {"Authorization": f"Bearer {TOKEN[:-1]}"},
        {"Authorization": "Bearer"},
        {"Authorization": f"Basic {TOKEN}"},
        {"Authorization": "Bearer é".encode()},
        {"Cookie": "perdure-{port}=" + TOKEN},
    ],
)
def test_no_route_answers_without_the_token(server, headers):
    headers = {k: v.format(port=server.port) if k == "Cookie" else v for k, v in headers.items()}
    paths = [each for each in every_path(server) if each not in ("/sign-in", "/sign-in.css")]
    assert {"/api/runs/r/cancel", "/api/openapi.json", "/hooks/r"} < set(paths)
    for path in [*paths, "/unknown", "/hooks/unknown", "/sign-in/", "/sign-in%2F..%2Fapi%2Fruns"]:
        for method in METHODS:
            response = server.stranger.request(method, path, headers=headers, params={"token": TOKEN})
            if path.startswith(("/api/", "/hooks/")):
                assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path
            else:
                sent_to = response.headers["location"].partition("?")[0]
                assert (response.status_code, sent_to, response.content) == (303, "/sign-in", b""), path
    listed = server.client.get("/api/runs", params={"workflow": "hooked.yaml"}).json()
    assert (server.status("r")["state"], listed["total"]) == ("waiting", 0)


def test_a_link_signs_in_and_leaves_the_token_behind(server):
    client = server.new_client()
    response = client.get(urls.sign_in_link(TOKEN))
    cookie = response.headers["set-cookie"]
    assert (response.status_code, response.headers["location"]) == (303, "/")
    assert cookie.startswith(f"perdure-{server.port}=") and TOKEN not in cookie
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert client.get("/api/runs").status_code == 200
    assert client.get("/api/runs", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_a_wrong_link_signs_nobody_in(server):
    response = server.new_client().get(urls.sign_in_link("wrong"))
    assert response.status_code == 401 and "set-cookie" not in response.headers


def test_the_cookie_is_secure_behind_tls(server):
    response = server.new_client().get(urls.sign_in_link(TOKEN), headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in response.headers["set-cookie"]


@pytest.mark.parametrize(
    ("wanted", "sent_to"),
    [
        ("/runs/a%2Fb?x=1", "/runs/a%2Fb?x=1"),
        *((each, "/") for each in ("//elsewhere.test", "/\\elsewhere.test", "/\t/elsewhere.test")),
        *((each, "/") for each in ("https://elsewhere.test", "/a\r\nSet-Cookie: a=b", "")),
    ],
)
def test_signing_in_leads_only_to_this_server(server, wanted, sent_to):
    response = server.new_client().get("/sign-in", params={"token": TOKEN, "next": wanted})
    assert response.headers["location"] == sent_to


def test_signing_out_ends_the_session_on_the_server(server):
    client = server.signed_in()
    kept = {"Cookie": f"perdure-{server.port}={client.cookies[f'perdure-{server.port}']}"}
    assert server.stranger.get("/api/runs", headers=kept).status_code == 200
    assert client.post("/sign-out").status_code == 303 and not client.cookies
    assert server.stranger.get("/api/runs", headers=kept).status_code == 401


def test_two_servers_on_one_host_keep_their_own_cookies(server, project):
    with Served(project, token=None) as other:
        client = server.signed_in()
        assert client.get(f"{other.url}/api/runs").status_code == 401
        client.get(other.url + urls.sign_in_link(other.token))
        assert [client.get(f"{each.url}/api/runs").status_code for each in (server, other)] == [200, 200]


def test_sessions_end_and_are_bounded(monkeypatch):
    table = sessions.Sessions()
    first, second, *_ = [table.open(str(number)) for number in range(limits.SESSIONS + 1)]
    assert (table.find(first), table.find(second).name) == (None, "1")
    monkeypatch.setattr(limits, "SESSION_SECONDS", 0)
    assert table.find(table.open("late")) is None


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((each, 200) for each in ("localhost:1", "LOCALHOST", "[::1]:80", "127.0.0.1")),
        *((each, 200) for each in ("runs.example.test", "runs.example.test.:8443")),
        *((each, 421) for each in ("other.test", "localhost.other.test", "127.0.0.1.other.test", "")),
        *((each, 421) for each in ("localhost:1@other.test", "a.runs.example.test", "localhost:x")),
    ],
)
def test_only_known_host_names_are_answered(server, host, status):
    assert server.client.get("/api/runs", headers={"Host": host}).status_code == status
    link = server.new_client().get(urls.sign_in_link(TOKEN), headers={"Host": host})
    assert link.status_code == (303 if status == 200 else 421)


@pytest.mark.parametrize(
    ("origin", "site", "by_cookie", "by_token"),
    [
        ("{url}", None, 200, 200),
        ("{url}", "same-origin", 200, 200),
        (None, "same-origin", 200, 200),
        ("https://runs.example.test", "same-origin", 200, 200),
        (None, None, 403, 200),
        (None, "cross-site", 403, 403),
        ("null", None, 403, 403),
        ("http://127.0.0.1:1", None, 403, 403),
        ("http://127.0.0.1:1", "same-site", 403, 403),
        ("https://runs.example.test", "cross-site", 403, 403),
        ("https://other.test", None, 403, 403),
        ("https://other.test", "same-origin", 403, 403),
    ],
)
def test_a_change_must_come_from_the_page_or_a_program(server, origin, site, by_cookie, by_token):
    browser = server.signed_in()
    del browser.headers["Origin"]
    given = {"Origin": origin and origin.format(url=server.url), "Sec-Fetch-Site": site}
    headers = {name: value for name, value in given.items() if value}
    sent = [each.post("/api/runs/r/resume", headers=headers) for each in (browser, server.client)]
    assert [each.status_code for each in sent] == [by_cookie, by_token]


def test_another_origin_cannot_sign_in_or_use_the_cookie_on_a_hook(server):
    browser, headers = server.signed_in(), {"Origin": "http://127.0.0.1:1"}
    assert browser.post("/sign-in", data={"token": TOKEN}, headers=headers).status_code == 403
    assert code(browser.post("/hooks/r", headers=headers)) == (403, "request.origin")


@pytest.mark.parametrize("path", ["/api/runs/r/resume", "/hooks/r", "/sign-in"])
@pytest.mark.parametrize("framing", ["declared", "chunked", "false length"])
def test_a_body_is_bounded(server, path, framing):
    """The body is never finished, so the refusal cannot have waited for it."""
    size = limits.REQUEST_BYTES + 1
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    chunked = f"Transfer-Encoding: chunked\r\n\r\n{size:x}\r\n" + " " * size
    rest = {
        "declared": f"Content-Length: {size}\r\n\r\n",
        "chunked": chunked,
        "false length": f"Content-Length: 2\r\n{chunked}",
    }
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        connection.sendall((head + rest[framing]).encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_body_at_the_limit_is_taken(server):
    content = b"{}".ljust(limits.REQUEST_BYTES)
    assert server.client.post("/api/runs/r/resume", content=content).status_code == 200
    assert server.client.post("/api/runs/r/resume", content=iter([content])).status_code == 200


@pytest.mark.parametrize("path", ["/api/runs/r", "/api/runs/r/export", "/api/nothing", "/runs/r", "/nothing"])
def test_every_response_has_the_headers(server, path):
    for client in server.client, server.stranger:
        headers = client.get(path).headers
        policy = headers["content-security-policy"]
        assert (
            "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        )
        assert (headers["cache-control"], headers["x-content-type-options"]) == ("no-store", "nosniff")
        assert headers["referrer-policy"] == "same-origin" and "access-control-allow-origin" not in headers


def test_a_decision_records_who_said_so_and_that_it_came_through_the_server(server):
    def handed_over_by(client, **body):
        return client.post("/api/runs/r/resume", json=body).json()["served"]["by"]["actor"]

    assert handed_over_by(server.client) == "anonymous (via server)"
    assert handed_over_by(server.client, actor=" Zoë\n Ng ") == "Zoë Ng (via server)"
    assert handed_over_by(server.signed_in("Ann")) == "Ann (via server)"
    for name in "x" * 101, "a\x1b[2Jb", "a\u202eb", TOKEN:
        assert code(server.client.post("/api/runs/r/resume", json={"actor": name})) == (
            400,
            "request.invalid",
        )
