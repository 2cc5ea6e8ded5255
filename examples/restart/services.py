"""Six small HTTP servers on loopback, and a stand-in for the `systemctl` that would manage them.

    python3 services.py start|stop|health|break|pause|repair [NAME...]

Without a name, a command applies to all six. After `break` a service fails to start, and after
`pause` its `stop` hangs once it is down. `repair` ends both.
Everything is kept in the folder `state`, where `events.log` has a line each time one goes up or down.
"""

import json
import os
import socketserver
import subprocess
import sys
import time
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from pathlib import Path

NAMES = [f"web{number}" for number in range(1, 7)]
STATE = Path("state")
WARM_UP_SECONDS = 0.3


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.name.encode())

    def do_POST(self):
        self.server.stopping = True
        (STATE / f"{self.server.name}.json").unlink()
        log(self.server.name, "down")
        self.do_GET()

    def log_message(self, *_):
        pass


def log(name, event):
    with (STATE / "events.log").open("a") as file:
        file.write(f"{name} {event}\n")


def serve(name):
    """The service itself. It takes a free port, and closes its output once it is listening."""
    if (STATE / f"{name}.broken").exists():
        sys.exit("its configuration is broken")
    time.sleep(WARM_UP_SECONDS)
    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.name, server.stopping, server.timeout = name, False, 1
        address = STATE / f"{name}.json"
        address.write_text(json.dumps({"port": server.server_address[1], "pid": os.getpid()}))
        log(name, "up")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
        while not server.stopping and address.exists():  # Removing the folder ends it too.
            server.handle_request()


def answers(name, method, path):
    try:
        port = json.loads((STATE / f"{name}.json").read_text())["port"]
        connection = HTTPConnection("127.0.0.1", port)
        connection.request(method, path)
        return connection.getresponse().read().decode() == name
    except (OSError, HTTPException, ValueError):
        return False


def start(name):
    if not answers(name, "GET", "/health"):
        # In a session of its own, the service outlives the step that starts it.
        service = subprocess.Popen(
            [sys.executable, __file__, "serve", name],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        if complaint := service.stderr.read().decode().strip():
            sys.exit(f"{name} did not start: {complaint}")
    print(f"{name} is started")


def stop(name):
    if answers(name, "GET", "/health") and not answers(name, "POST", "/stop"):
        sys.exit(f"{name} did not stop")
    while (STATE / f"{name}.paused").exists():
        time.sleep(0.05)
    print(f"{name} is stopped")


def health(name):
    if not answers(name, "GET", "/health"):
        sys.exit(f"{name} does not answer")
    print(f"{name} is healthy")


def repair(name):
    for fault in ("broken", "paused"):
        (STATE / f"{name}.{fault}").unlink(missing_ok=True)


COMMANDS = {
    "serve": serve,
    "start": start,
    "stop": stop,
    "health": health,
    "break": lambda name: (STATE / f"{name}.broken").touch(),
    "pause": lambda name: (STATE / f"{name}.paused").touch(),
    "repair": repair,
}

if __name__ == "__main__":
    command, *names = sys.argv[1:] or [""]
    if command not in COMMANDS or not set(names) <= set(NAMES):
        sys.exit(__doc__)
    STATE.mkdir(exist_ok=True)
    for each in names or NAMES:
        COMMANDS[command](each)
