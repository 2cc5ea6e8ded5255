"""Writes the store of runs that make requests. Run it in tests/, naming the release:

python -m stored.requests.write_sample PATH/TO/perdure stored/requests/semantics-1.tar.xz
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from support.project import Project
from support.servers import ChatServer, Server, calls, drop, finishes, reply
from support.workfiles import get, post

BANK = """
connector: bank
version: 1.0.0
errors: [bank.down]
connection: {parameters: {base_url: string}}
actions:
  pay: {effect: write, idempotency: keyed, http: {path: /keyed, errors: {504: bank.down}}}
"""
CONNECTIONS = {
    name: {"connector": name, "parameters": {"base_url": {"env": "SERVICE"}}} for name in ("http", "bank")
}
HOURLY = {"attempts": 3, "delay": "1h"}
RUNS = {
    "server-error": [post("pay", "/error", retry=HOURLY)],
    "keyed": [{"id": "pay", "action": "bank.pay", "retry": HOURLY}],
    "keyed-error": [post("pay", "/error", {"idempotent": True}, retry=HOURLY)],
    "enclosed": [{"id": "all", "parallel": {"branches": {"one": [post("pay", "/error")]}}, "retry": HOURLY}],
    "recovering": [post("pay", "/error", on_fail={"recover": {"delay": "1h"}})],
    "failed": [post("pay", "/error")],
    "settled": [
        post("twice", "/twice", retry=3),
        post("accepted", "/error", {"accept": [500, 502]}),
        get("image", "/image"),
        {"id": "clerk", "agent": {"prompt": "Look.", "tools": ["http.get", "http.request"]}},
        {"id": "pause", "wait": "1h"},
    ],
}


def write(program, destination):
    with (
        tempfile.TemporaryDirectory() as folder,
        Project(Path(folder)) as project,
        Server(reply(500)) as server,
        ChatServer(calls(("http.get", {"url": "/twice"})), finishes("seen")) as chat,
    ):
        server.on("/keyed", drop).on("/twice", reply(503), reply(200)).on("/image", reply(200, b"\xff"))
        project.env |= chat.environment | {"SERVICE": server.url, "PERDURE_ACTOR": "tester"}
        project.write("connectors/bank.yaml", BANK)
        for name, steps in RUNS.items():
            outputs = {"image": "{{ image.body }}"} if name == "settled" else {}
            flow = {"connections": CONNECTIONS, "steps": steps, "outputs": outputs}
            project.write("flow.yaml", json.dumps(flow))
            result = project.cli("start", "flow.yaml", "--id", name, launcher=[program])
            assert result.code == (1 if name == "failed" else 2), result.err
        with tarfile.open(destination, "w:xz") as archive:
            for path in sorted(project.store.root.rglob("*.sqlite*")):
                archive.add(path, path.relative_to(project.root))


if __name__ == "__main__":
    write(*sys.argv[1:])
