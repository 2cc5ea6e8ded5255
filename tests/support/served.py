"""A real `perdure serve` on loopback, for a project's folder and store."""

import contextlib
import itertools
import re
import subprocess

import httpx

from perdure.web import urls
from support import processes
from support.project import PERDURE, Project, until

TOKEN = "a-token-for-tests"

_numbers = itertools.count()


class Served:
    """`client` has the token, and `stranger` has not. With `token=None` the server makes one."""

    def __init__(self, project, *words, env=None, token=TOKEN):
        self.project = project
        self._log = project.root / f"serve-{next(_numbers)}.log"
        given = project.env | ({"PERDURE_TOKEN": token} if token else {}) | (env or {})
        with self._log.open("wb") as log:
            self.process = processes.start(
                [*PERDURE, "serve", "--port", "0", *words],
                cwd=project.dir,
                env=given,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._clients = contextlib.ExitStack()
        try:
            self.url = until(self._address, "the server to listen")
        except BaseException:
            self.stop()
            raise
        self.port = int(self.url.rpartition(":")[2])
        self.token = token or re.search(r"token: (\S+)", self.log)[1]
        self.client = self.new_client(headers={"Authorization": f"Bearer {self.token}"})
        self.stranger = self.new_client()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def _address(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"listening on (\S+)\n", self.log)
        return found and found[1]

    def stop(self):
        """A second signal cuts off the steps that are under way."""
        self._clients.close()
        for _ in range(30):
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                return self.process.wait(1)
        self.process.kill()
        return self.process.wait()

    def new_client(self, **options):
        client = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False, **options)
        return self._clients.enter_context(client)

    def signed_in(self, name=""):
        """A client with a cookie, which names its origin as a browser does."""
        client = self.new_client(headers={"Origin": self.url})
        assert client.get(urls.SIGN_IN, params={"token": self.token, "name": name}).status_code == 303
        return client

    def start(self, file, run_id=None, **props):
        response = self.client.post("/api/runs", json={"workflow": file, "id": run_id, "props": props})
        assert response.status_code == 201, response.text
        return response.json()["runId"]

    def status(self, run_id):
        return self.client.get(urls.api_run(run_id)).raise_for_status().json()

    def reaches(self, run_id, state):
        """Returns its status then."""
        return until(
            lambda: (run := self.status(run_id))["state"] == state and run, f"{run_id} to be {state}"
        )


@contextlib.contextmanager
def shared(tmp_path_factory, *words, **options):
    """For a fixture that serves a whole module, in a project of its own."""
    with Project(tmp_path_factory.mktemp("served")) as project, Served(project, *words, **options) as server:
        yield server
