"""Real servers on the loopback interface, which answer from a script and record what they were asked.

    with Server() as server:
        server.on("/pay", drop, reply(201, json={"id": 7}))
        ...
        assert [each.method for each in server.seen] == ["POST", "POST"]

An answer is a function of the request, which it may read and must respond to, or not.
"""

import contextlib
import json
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import dumps
from urllib.parse import parse_qsl

PATIENCE = 20
"""Seconds after which a test that waits for an event has failed."""


class Request(BaseHTTPRequestHandler):
    """Has `method`, `path` (with its query, as sent), `route`, `query`, `headers`, `body` and `json`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        self.method, self.close_connection = self.command, True
        self.route, _, query = self.path.partition("?")
        self.query = parse_qsl(query, keep_blank_values=True)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answer_to(self)(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_CONNECT = _serve

    @property
    def json(self):
        return json.loads(self.body)

    def respond(self, status=200, body=b"", *, json=None, headers=None):
        headers = dict(headers or {})
        if json is not None:
            body, headers = dumps(json), {"Content-Type": "application/json"} | headers
        body = body.encode() if isinstance(body, str) else body
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(body), "Connection": "close"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body * (self.method != "HEAD"))

    def log_message(self, *_):
        pass


def reply(*arguments, **named):
    """Takes what `Request.respond` takes."""
    return lambda request: request.respond(*arguments, **named)


def redirect(status, location):
    return reply(status, headers={"Location": location})


def drop(request):
    """Closes the connection, having read the whole request."""


def cut_short(request):
    request.respond(200, "half", headers={"Content-Length": 100})


def stall(request):
    """Says nothing until the client hangs up, which sets `server.hung_up`, or the server is closed."""
    with contextlib.suppress(OSError):
        request.rfile.read(1)
    request.server.hung_up.set()


def drip(request):
    """Sends a body a byte at a time, and never all of it."""
    request.respond(200, headers={"Content-Length": 10**6})
    with contextlib.suppress(OSError):
        while not request.server.closing.wait(0.01):
            request.wfile.write(b".")
    request.server.hung_up.set()


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, *answers, certificate=None):
        """`answers` serve every route that has none of its own. `certificate` is a PEM file, with its key."""
        super().__init__(("127.0.0.1", 0), Request)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.seen = []
        self.closing, self.hung_up = threading.Event(), threading.Event()
        self._scripts = {None: list(answers) or [reply(404)]}
        self._changed = threading.Condition()

    def on(self, route, *answers):
        """Each answer serves one request, and the last all the rest."""
        self._scripts[route] = list(answers)
        return self

    def wait_for(self, count=1):
        """Until that many requests have been read."""
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.seen) >= count, PATIENCE)

    def answer_to(self, request):
        with self._changed:
            self.seen.append(request)
            self._changed.notify_all()
            script = self._scripts.get(request.route) or self._scripts[None]
            return script.pop(0) if len(script) > 1 else script[0]

    def server_bind(self):
        """Without the look-up of its own name that HTTPServer makes."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(*arguments)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        for request in self.seen:
            with contextlib.suppress(OSError):
                request.connection.shutdown(socket.SHUT_RDWR)
        self.server_close()


@contextlib.contextmanager
def refusing():
    """The URL of a port that is ours, and on which nothing listens."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


class ChatServer(Server):
    """An OpenAI-compatible API, whose answers are `says`, `calls`, `finishes` or any other."""

    def __init__(self, *answers):
        super().__init__()
        self.on("/v1/chat/completions", *answers)
        self.base_url = f"{self.url}/v1"
        self.environment = {
            "OPENAI_BASE_URL": self.base_url,
            "OPENAI_MODEL": "scripted",
            "no_proxy": "127.0.0.1",
        }


def completion(message, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": finish_reason}
    return reply(json={"object": "chat.completion", "choices": [choice]})


def says(text):
    return completion({"content": text})


def calls(*wanted):
    """Each is a tool's name and its arguments, as a value or as text. A dot is sent as __."""

    def answer(request):
        made = [
            {
                "id": f"c{len(request.json['messages'])}-{n}",
                "type": "function",
                "function": {
                    "name": name.replace(".", "__"),
                    "arguments": given if isinstance(given, str) else dumps(given),
                },
            }
            for n, (name, given) in enumerate(wanted)
        ]
        completion({"content": None, "tool_calls": made}, "tool_calls")(request)

    return answer


def finishes(result):
    return calls(("finish", {"result": result}))
