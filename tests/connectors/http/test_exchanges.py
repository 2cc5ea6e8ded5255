"""Exchanges with real local servers, and which of those that go wrong are failed and which unknown."""

import base64
import gzip
import shutil
import socket
import subprocess
import threading
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from perdure import limits
from perdure.connectors.http.exchanges import exchange
from perdure.engine.requests import Done, Failed, Unknown
from support.servers import PATIENCE, Server, cut_short, drip, drop, redirect, refusing, reply, stall

SECRET = "s3cr3t+value"
BEARER = {"scheme": "bearer", "variables": ["TOKEN"]}
IN_QUERY = {"scheme": "query", "variables": ["TOKEN"], "name": "key"}


@pytest.fixture
def server():
    with Server(reply(200, "ok")) as made:
        yield made


@pytest.fixture
def other():
    with Server(reply(200, "other")) as made:
        yield made


def ask(url, *, writes=False, timeout=PATIENCE, is_wanted=lambda: True, environment=(), **members):
    return exchange(
        {"method": "POST" if writes else "GET", "url": url} | members,
        writes=writes,
        key="key-1",
        environment={"TOKEN": SECRET + "\n", "USER": "ann"} | dict(environment),
        timeout=timeout,
        is_wanted=is_wanted,
    )


def fate(outcome):
    return (
        outcome.code
        if isinstance(outcome, Failed)
        else outcome.cause
        if isinstance(outcome, Unknown)
        else outcome.value["status"]
    )


def packed(body, encoding):
    return reply(200, body, headers={"Content-Encoding": encoding})


def test_a_request_arrives_as_it_was_described(server):
    server.on("/v1/a%2Fb", reply(201, "é", headers={"X-A": "1"}))
    outcome = ask(
        "/a%2Fb?x=1",
        writes=True,
        base={"env": "BASE"},
        environment={"BASE": f"{server.url}/v1/?v=2"},
        query=[["q", "a b&c"], ["q", "é"]],
        form=[["n", "1+1"]],
        headers={"x-b": " 2 "},
        key_header="Idempotency-Key",
    )
    [seen] = server.seen
    assert (seen.path, seen.body) == ("/v1/a%2Fb?x=1&v=2&q=a%20b%26c&q=%C3%A9", b"n=1%2B1")
    assert (seen.headers["X-B"], seen.headers["Idempotency-Key"]) == ("2", "key-1")
    assert (fate(outcome), outcome.value["body"], outcome.value["headers"]["x-a"]) == (201, "é", "1")


def test_the_authors_key_wins(server):
    ask(server.url, writes=True, key_header="Idempotency-Key", headers={"idempotency-key": "mine"})
    assert server.seen[0].headers.get_all("Idempotency-Key") == ["mine"]


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        (BEARER, "Authorization", f"Bearer {SECRET}"),
        (
            {"scheme": "basic", "variables": ["USER", "TOKEN"]},
            "Authorization",
            "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode(),
        ),
        (
            {"scheme": "header", "variables": ["TOKEN"], "name": "X-Key", "prefix": "K "},
            "X-Key",
            f"K {SECRET}",
        ),
    ],
)
def test_a_credential_goes_only_to_the_origin_of_the_base(server, other, auth, header, value):
    for url in ("/", other.url):
        ask(url, base={"text": server.url}, auth=auth)
    assert (server.seen[0].headers[header], other.seen[0].headers[header]) == (value, None)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"url": "/relative"}, "begins with http://"),
        ({"url": "ftp://127.0.0.1/"}, "begins with http://"),
        ({"url": "/a\nb", "base": {"env": "BASE"}}, "not a valid"),
        ({"base": {"env": "NOWHERE"}}, "NOWHERE is not set"),
        (
            {"base": {"env": "BASE"}, "auth": {"scheme": "bearer", "variables": ["ABSENT"]}},
            "ABSENT is not set",
        ),
        ({"base": {"env": "BASE"}, "auth": {"scheme": "bearer", "variables": ["BROKEN"]}}, "line break"),
        ({"headers": {"a": "1\r\nb: 2"}}, "line break"),
        ({"headers": {"a: 1\r\nb": "2"}}, "name"),
        ({"headers": {"Content-Length": "0"}}, "cannot be given"),
    ],
)
def test_a_request_that_cannot_be_made_fails(server, members, message):
    environment = {"BASE": server.url, "BROKEN": f"{SECRET}\nmore"}
    outcome = ask(**{"url": server.url} | members, writes=True, environment=environment)
    assert (fate(outcome), server.seen) == ("http.transport", [])
    assert message in outcome.message and SECRET not in outcome.message


def test_a_write_that_never_connects_fails():
    with refusing() as url:
        outcome = ask("/", writes=True, base={"text": url}, auth=IN_QUERY)
    assert outcome.message.startswith(f"Nothing was sent to {url}: ")


def test_a_write_that_times_out_in_the_handshake_fails():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        outcome = ask(f"https://127.0.0.1:{silent.getsockname()[1]}", writes=True, timeout=0.1)
    assert outcome.message.startswith("Nothing was sent") and "timed out" in outcome.message


def test_a_write_that_is_cancelled_while_connecting_is_never_sent(server, monkeypatch):
    connecting, go, look_up, workers = threading.Event(), threading.Event(), socket.getaddrinfo, []

    def slowly(*arguments):
        workers.append(threading.current_thread())
        connecting.set()
        go.wait(PATIENCE)
        return look_up(*arguments)

    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    assert fate(ask(server.url, writes=True, is_wanted=lambda: not connecting.is_set())) == "http.transport"
    go.set()
    workers[0].join(PATIENCE)
    ask(server.url + "/later")
    assert [each.path for each in server.seen] == ["/later"]


@pytest.mark.parametrize(
    ("answer", "of_read"),
    [
        (drop, "http.transport"),
        (cut_short, "http.transport"),
        (lambda request: request.wfile.write(f"{SECRET}\r\n\r\n".encode()), "http.transport"),
        (lambda request: request.respond(200, bytes(limits.VALUE_BYTES + 1)), "http.body"),
        (packed(gzip.compress(b"whole")[:-4], "gzip"), "http.body"),
        (packed(b"\x1f not gzip", "gzip"), "http.body"),
        (redirect(307, "/"), "http.transport"),
    ],
)
def test_a_write_without_a_whole_answer_is_unknown(server, answer, of_read):
    server.on("/", answer)
    members = {"base": {"text": server.url}, "auth": BEARER}
    write, read = ask("/", writes=True, **members), ask("/", **members)
    assert (fate(write), fate(read), list(write.partial)) == ("lost", of_read, ["reason"])
    assert SECRET not in repr((write, read))


def test_a_dropped_write_is_sent_once_and_on_a_connection_of_its_own(server):
    server.on("/", reply(200, headers={"Connection": "keep-alive"}), drop, reply(200))
    assert [fate(ask(server.url, writes=True)) for _ in range(2)] == [200, "lost"]
    assert len(server.seen) == len({each.client_address for each in server.seen}) == 2


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("answer", [stall, drip])
@pytest.mark.parametrize("cause", ["timeout", "cancel"])
def test_a_write_is_cut_off_and_its_connection_closed(server, answer, cause):
    def is_wanted():
        return cause != "cancel" or not server.seen

    server.on("/", answer)
    outcome = ask(server.url, writes=True, timeout=0.5 if cause == "timeout" else None, is_wanted=is_wanted)
    assert (outcome, server.hung_up.wait(PATIENCE)) == (Unknown(cause), True)


@pytest.mark.parametrize(
    ("status", "is_same", "ending", "then"),
    [
        (301, True, 301, None),
        (302, True, 302, None),
        (303, True, 200, ("GET", b"")),
        (303, False, 200, ("GET", b"")),
        (307, True, 200, ("POST", b"pay")),
        (308, True, 200, ("POST", b"pay")),
        (307, False, 307, None),
    ],
)
def test_the_redirects_of_a_write(server, other, status, is_same, ending, then):
    server.on("/a", redirect(status, "/b" if is_same else f"{other.url}/b"))
    assert fate(ask(f"{server.url}/a", writes=True, body="pay")) == ending
    assert [(each.method, each.body) for each in (server.seen + other.seen)[1:]] == [then] * bool(then)


def test_a_failure_after_303_is_unknown(server):
    with refusing() as closed:
        server.on("/a", redirect(303, "/b"), redirect(303, closed), redirect(303, "mailto:x")).on(
            "/b", reply(500)
        )
        assert [fate(ask(f"{server.url}/a", writes=True)) for _ in range(3)] == ["lost"] * 3


@pytest.mark.parametrize("auth", [BEARER, IN_QUERY])
def test_nothing_private_crosses_to_another_origin_or_comes_back(server, other, auth):
    server.on("/a", redirect(302, "/b"))
    server.on("/b", lambda request: redirect(302, other.url + request.path)(request))
    other.on("/b", redirect(302, f"{server.url}/c"))
    ask("/a", base={"text": server.url}, auth=auth, headers={"x-mine": "1"})
    carried = [
        (each.headers["X-Mine"], SECRET in f"{each.headers}{each.query}") for each in server.seen + other.seen
    ]
    assert carried == [("1", True), ("1", True), (None, False), (None, False)]


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (packed(gzip.compress(b"a" * 600_000) + gzip.compress(b"b"), "gzip"), "a" * 600_000 + "b"),
        (packed(zlib.compress(b"a"), "deflate"), "a"),
        (packed(zlib.compress(b"a", wbits=-15), "deflate"), "a"),
        (packed(b"", "gzip"), ""),
        (reply(200, b"\xe9", headers={"Content-Type": "text/plain; charset=latin-1"}), "é"),
        (reply(200, b"\xef\xbb\xbfa", headers={"Content-Type": "text/plain; charset=hex"}), "a"),
        (reply(200, b"\xef\xbb\xbfa", headers={"Content-Type": "application/pdf"}), "\ufeffa"),
    ],
    ids=range(7),
)
def test_a_body_is_unpacked_and_decoded(server, answer, text):
    assert ask(server.on("/", answer).url).value["body"] == text


def test_a_body_that_unpacks_to_too_much_takes_bounded_memory(server):
    server.on("/", packed(gzip.compress(gzip.compress(bytes(limits.VALUE_BYTES)) * 16), "gzip, gzip"))
    tracemalloc.start()
    try:
        assert fate(ask(server.url)) == "http.body"
        assert tracemalloc.get_traced_memory()[1] < 2 * limits.VALUE_BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("Thu, 01 Jan 2026 00:01:00 GMT", 60),
        ("Wed, 01 Jan 2025 00:00:00 GMT", 0),
        ("soon", None),
        ("-1", None),
    ],
)
def test_retry_after(server, header, seconds):
    server.on("/", reply(429, headers={"Retry-After": header, "Date": "Thu, 01 Jan 2026 00:00:00 GMT"}))
    assert ask(server.url).value.get("retry_after") == seconds


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls(tmp_path):
    pem = tmp_path / "server.pem"
    command = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    trusting = {"writes": True, "environment": {"SSL_CERT_FILE": str(pem)}}
    with Server(reply(200), stall, certificate=pem) as server:
        assert (fate(ask(server.url, writes=True)), server.seen) == ("http.transport", [])
        assert fate(ask(server.url, **trusting)) == 200
        assert fate(ask(server.url, **trusting, is_wanted=lambda: len(server.seen) < 2)) == "cancel"
        assert server.hung_up.wait(PATIENCE)


def test_a_proxy(server, other):
    environment = {"http_proxy": other.url, "HTTPS_PROXY": other.url}
    assert ask(server.url, environment=environment).value["body"] == "other"
    assert ask(server.url, environment=environment | {"no_proxy": "127.0.0.1"}).value["body"] == "ok"
    other.on(server.url.removeprefix("http://"), drop)
    tunnelled = ask(server.url.replace("http", "https"), writes=True, environment=environment)
    assert (fate(tunnelled), other.seen[-1].method) == ("http.transport", "CONNECT")


def test_more_exchanges_at_once_than_a_pool_would_allow(server):
    meeting = threading.Barrier(120)
    server.on("/", lambda request: request.respond(200, str(meeting.wait(PATIENCE))))
    with ThreadPoolExecutor(meeting.parties) as pool:
        outcomes = list(pool.map(ask, [server.url] * meeting.parties))
    assert all(isinstance(each, Done) for each in outcomes)
