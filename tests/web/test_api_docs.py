"""The manual's examples for the API and for webhooks, as they are written."""

import re
import shutil
import subprocess

import pytest

from perdure.web.api.routes import OPERATIONS
from support.project import REPOSITORY, until
from support.served import TOKEN, Served

needs_programs = pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("openssl")), reason="needs curl and openssl"
)


def block(page, language, fence="```"):
    return re.search(rf"{fence}{language}\n(.*?){fence}", (REPOSITORY / page).read_text(), re.S)[1]


def run(server, page):
    script = block(page, "sh").replace("http://127.0.0.1:8470", server.url)
    env = server.project.env | {"PERDURE_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
    subprocess.run(["bash", "-ec", script], cwd=server.project.dir, env=env, check=True, timeout=60)


@pytest.mark.slow
@needs_programs
def test_the_api_example(project):
    project.write("release.md", block("README.md", "markdown", "````"))
    with Served(project) as server:
        run(server, "docs/api.md")
    assert project.lines("published.txt") == ["built 1.4.0"]
    assert "Ann (via server)" in project.cli("history", "--artifact", "first.xmd", "--json").out


@needs_programs
def test_the_webhook_example(project):
    project.write("deploy.yaml", block("docs/webhooks.md", "yaml"))
    project.env["GITHUB_HOOK_SECRET"] = "a secret"
    with Served(project) as server:
        run(server, "docs/webhooks.md")
        until(lambda: sorted(project.lines("deployed.txt")) == ["main", "v1.4.0"])


def test_every_operation_is_in_the_manual():
    listed = set(re.findall(r"^\| `(/\S+)` \|", (REPOSITORY / "docs/api.md").read_text(), re.M))
    assert listed | {"/openapi.json"} == {each.path.format(runId="ID", path="PATH") for each in OPERATIONS}
