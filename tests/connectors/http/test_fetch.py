"""<Fetch>, against a real local server."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from perdure import limits
from perdure.errors import WorkflowCandidateError
from support.project import fence
from support.servers import Server, reply

TOKEN = "ghp_" + "Zq8Kd02LmVx71RtYb5NcWe39HsJu46PaGf1o"
PNG = b"\x89PNG\r\n\x1a\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.command, self.path, self.headers["Authorization"]))
        if self.path == "/never":
            self.server.closing.wait()
            return
        if self.path == "/together":
            self.server.meeting.wait(20)
        body = {"/huge": b"x" * (limits.VALUE_BYTES + 1), "/token": TOKEN.encode()}.get(
            self.path, "é".encode()
        )
        self.send_response({"/missing": 404, "/moved": 302}.get(self.path, 200))
        for name, value in [("X-B", "1"), ("X-A", "2"), ("X-B", "3"), ("Location", "/")]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.seen, made.closing, made.meeting = [], threading.Event(), threading.Barrier(2)
        made.url = f"http://127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, args=[0.01]).start()
        yield made
        made.closing.set()
        made.shutdown()


@pytest.mark.parametrize(
    ("path", "method", "status", "body"),
    [
        ("/", "GET", 200, "é"),
        ("/missing", "GET", 404, "é"),
        ("/moved", "GET", 200, "é"),
        ("/", "HEAD", 200, ""),
    ],
)
def test_a_response_is_bound_and_not_fetched_again(project, server, path, method, status, body):
    project.start(
        f'<Fetch url="{server.url}{path}" method="{method}" as="r" /><Approve>?</Approve><Json value={{r}} />'
    )
    requests = len(server.seen)
    response = json.loads(project.approve().out)
    assert (response["status"], response["body"], response["headers"]["x-b"]) == (status, body, "1, 3")
    assert (list(response["headers"]), len(server.seen)) == (sorted(response["headers"]), requests)


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ('url="URL/missing"', "gave status 404"),
        ('url="URL/never" timeout="100ms" as="r"', "timed out after 0.1s"),
        ('url="URL/huge" as="r"', "larger than 16 MiB"),
        ('url="CLOSED" as="r"', "Cannot fetch"),
    ],
)
def test_a_failure(project, server, props, message):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        source = f"<Fetch {props.replace('URL', server.url).replace('CLOSED', closed)} />"
        assert message in project.start(source).failure.message


@pytest.mark.parametrize(
    ("props", "message"),
    [
        ('url="/relative"', "must be absolute"),
        ('url="URL" method="get"', "GET or HEAD"),
        ('url="URL" headers={{a: "1", A: "2"}}', "differ only in case"),
        ('url="URL" headers={{a: "1\\r\\nb: 2"}}', "a character that a header cannot"),
    ],
)
def test_a_mistake_refuses_the_run(project, server, props, message):
    with pytest.raises(WorkflowCandidateError, match=message):
        project.start(f"<Fetch {props.replace('URL', server.url)} />")


def test_fetches_run_side_by_side(project, server):
    spawn = f'<Spawn><Fetch url="{server.url}/together" /></Spawn>'
    assert project.start(f"<All>{spawn * 2}</All>").status == "completed"


def test_a_token_goes_from_a_response_to_a_header_but_not_into_the_store(project, server):
    first = f'<Fetch url="{server.url}/token" as="t" />'
    second = f'<Fetch url="{server.url}" headers={{{{Authorization: "Bearer " + t.body}}}} />'
    project.start(first + "<Approve>?</Approve>" + second + "\n" + fence("true"))
    assert (project.approve().status, server.seen[-1][2]) == ("completed", f"Bearer {TOKEN}")
    assert not any(TOKEN.encode() in content for content in project.stored().values())


@pytest.mark.slow
def test_the_timeout_flag(project, server):
    result = project.cli(
        "-e", f'<Fetch url="{server.url}/never" />', "--timeout-fetch", "100ms", env={"no_proxy": "127.0.0.1"}
    )
    assert (result.code, "timed out after 0.1s" in result.err) == (1, True)


def fetched(project, answer, rest, props='as="r"'):
    project.env["no_proxy"] = "127.0.0.1"
    with Server(answer) as server:
        return project.start(f'<Fetch url="{server.url}" {props} />{rest}')


def test_a_charset_is_heeded(project):
    answer = reply(200, b"caf\xe9", headers={"Content-Type": "text/plain; charset=iso-8859-1"})
    assert fetched(project, answer, "{r.body}").out == "café"


@pytest.mark.parametrize(
    "use", ['<File path="out">{r.body}</File>', "<Json value={r} />", "<If condition={r.body}>yes</If>"]
)
def test_a_body_that_is_not_text_cannot_be_used(project, use):
    assert "save_to" in fetched(project, reply(200, PNG), use).failure.message
    assert project.read("out") == ""


def test_the_rest_of_such_a_response_can(project):
    rest = "{r.status}<If condition={r.status === 200}> it is</If>"
    assert fetched(project, reply(200, PNG), rest).out == "200 it is"


def test_a_download_goes_to_the_current_directory(project):
    project.env["no_proxy"] = "127.0.0.1"
    with Server(reply(200, PNG)) as server:
        project.start(f'<Dir path="in"><Fetch url="{server.url}" save_to="a.png" /></Dir>')
    assert (project.dir / "in/a.png").read_bytes() == PNG


def test_a_retry_waits_as_long_as_the_server_asks(project):
    project.env["no_proxy"] = "127.0.0.1"
    with Server(reply(429, headers={"Retry-After": "7200"})) as server:
        waiting = project.start(f'<Retry attempts={{2}}><Fetch url="{server.url}" /></Retry>')
    assert (waiting.status, "in 7200s" in waiting.err, len(server.seen)) == ("suspended", True, 1)


@pytest.mark.parametrize(("rest", "status"), [("{r.body}", "failed"), ("{r.status} {r.body}", "completed")])
def test_an_error_page_is_an_answer_only_to_a_document_that_reads_the_status(project, rest, status):
    assert fetched(project, reply(500, "sorry"), rest).status == status


def test_a_python_block_gets_the_rest_and_never_the_body(project):
    blocks = (fence(f'output(r["{member}"])', "python eval") for member in ("status", "body"))
    ended = fetched(project, reply(200, PNG), "\n" + "".join(blocks))
    assert (ended.out.strip(), "save_to" in ended.failure.message) == ("200", True)
