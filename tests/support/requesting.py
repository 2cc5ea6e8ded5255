"""Workfiles that make requests, run in the test's own process."""

import json

import perdure

KEYED = {"effect": "write", "idempotency": "keyed", "http": {"path": "/"}}
PAY = {"id": "pay", "action": "bank.pay"}


class Requester:
    def __init__(self, project, server, monkeypatch):
        self._project = project
        self._server = server
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(project.dir)
        self.store = {"store": project.store.root}

    def manifest(self, pay, shared=(), **more):
        """The connector `bank`, with the one action `pay`."""
        own = {"connector": "bank", "version": "1.0.0", "errors": ["bank.down"], "actions": {"pay": pay}}
        http = {"base_url": self._server.url} | dict(shared)
        self._project.write("connectors/bank.yaml", json.dumps(own | {"http": http} | more))

    def write(self, *steps, name="flow.yaml", **more):
        self._project.write(name, json.dumps({"steps": steps} | more, indent=1))

    def start(self, *steps, **more):
        self.write(*steps, **more)
        return self._project.start(file="flow.yaml")

    def retry(self, source="r", run_id="again"):
        """Gives the new run's state."""
        perdure.retry(source, run_id=run_id, **self.store)
        return self._project.status(run_id).state

    def resolve(self, decision, run_id="r"):
        perdure.resolve(run_id, decision, **self.store)
