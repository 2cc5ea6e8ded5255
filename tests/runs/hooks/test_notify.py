"""Notifications, sent by Apprise to real receivers on the loopback interface."""

import email
import email.policy
import json
import socket
import sys

import pytest
from aiosmtpd.controller import Controller
from markdown_it import MarkdownIt

from perdure.errors import WorkflowEnvironmentError
from perdure.store.local import hook_log
from support.project import REPOSITORY, fence, until
from support.served import Served
from support.servers import Server, reply

TOKEN = "k9Zq7Lm2Xw4R"
ON = {"waiting": [{"notify": "TEAM_URL"}], "failed": [{"notify": "TEAM_URL"}]}
HEAD = f"---\nworkflow: {json.dumps({'name': 'release', 'on': ON})}\n---\n"


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture(autouse=True)
def no_proxy(project):
    project.env["no_proxy"] = "127.0.0.1"


@pytest.mark.slow
def test_a_webhook_is_told_and_its_url_is_stored_nowhere(project):
    with Server(reply(200), reply(500)) as server:
        project.env["TEAM_URL"] = f"json://127.0.0.1:{server.server_port}/{TOKEN}"
        project.start(HEAD + '<Approve id="go">Ship?</Approve>\n' + fence('echo "$TEAM_URL" >&2; exit 1'))
        assert project.approve().status == "failed"
    waiting, failed = (request.json for request in server.seen)
    assert waiting["title"] == "release (run r) is waiting for approval"
    assert "Ship?" in waiting["message"]
    assert waiting["message"].endswith("Next: perdure approve r go")
    assert (failed["type"], TOKEN in failed["message"]) == ("failure", False)
    sent, refused = hook_log.read(project.store.files("r"))
    assert (sent.failure, refused.failure) == (None, "was not delivered")
    assert "500" in refused.output
    stored = (path.read_bytes() for path in project.store.root.rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in content for content in stored)


@pytest.mark.slow
def test_mail_is_sent(project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    receiver = Controller(mailbox := Mailbox(), hostname="127.0.0.1", port=port, server_hostname="localhost")
    receiver.start()
    try:
        project.env["TEAM_URL"] = f"mailto://127.0.0.1:{port}?from=perdure@example.com&to=oncall@example.com"
        project.start(HEAD + fence("echo '<b>disk full</b>' >&2; exit 1", "bash exec id=ship"))
    finally:
        receiver.stop()
    (message,) = mailbox
    assert message["Subject"] == "release (run r) has failed at step ship"
    assert "Next: perdure retry r" in " ".join(message.get_body(["plain"]).get_content().split())
    assert message.get_content_type() == "text/plain"  # A step's output cannot become markup.


@pytest.mark.parametrize(
    ("url", "said"),
    [
        (None, r"on.waiting notifies \$TEAM_URL, which is not set"),
        pytest.param(f"nosuch://{TOKEN}", "does not hold a URL", marks=pytest.mark.slow),
    ],
)
def test_a_bad_variable_refuses_the_start(project, url, said):
    project.env |= {"TEAM_URL": url} if url else {}
    with pytest.raises(WorkflowEnvironmentError, match=said) as caught:
        project.start(HEAD + fence("touch ran"))
    assert TOKEN not in str(caught.value)
    assert not project.store.files("r").database.exists()


def test_a_missing_extra_refuses_the_start(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    project.env["TEAM_URL"] = "json://127.0.0.1/"
    with pytest.raises(WorkflowEnvironmentError, match=r"perdure\[notify\]"):
        project.start(HEAD + fence("touch ran"))


@pytest.mark.slow
def test_the_manuals_examples(project):
    page = MarkdownIt("commonmark").parse((REPOSITORY / "docs/hooks.md").read_text())
    release, typed, server_hooks = (each.content for each in page if each.type == "fence")
    project.write("release.md", release)
    with Server(reply(200)) as server:
        url = f"json://127.0.0.1:{server.server_port}/alerts"
        project.cli(typed.replace("json://127.0.0.1:9000/alerts", url), launcher=["bash", "-c"])
        assert server.seen[0].json["message"].endswith("Next: perdure approve release-1 go")
        assert project.cli("approve", "release-1", "go").code == 0
        hooks_file = project.write("../hooks.yaml", server_hooks)
        with Served(project, "--hooks", str(hooks_file), env={"TEAM_URL": url, "ONCALL_URL": url}) as served:
            assert served.client.post("/api/runs/release-1/resume", json={}).is_success
            server.wait_for(3)
            until(
                lambda: "release (run release-1) has failed at step deploy" in project.read("incidents.log")
            )
