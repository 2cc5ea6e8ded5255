import json

import pytest

from support.requesting import Requester
from support.servers import Server


@pytest.fixture
def server(project):
    project.env["no_proxy"] = "127.0.0.1"
    with Server() as made:
        yield made


@pytest.fixture
def web(project, server, monkeypatch):
    return Requester(project, server, monkeypatch)


@pytest.fixture
def flow(project):
    """Writes flow.yaml. JSON is YAML, and keeps 1.0 as it is."""

    def write(*steps, name="flow.yaml", **more):
        project.write(name, json.dumps(({"steps": steps} if steps else {}) | more, indent=1))

    return write
