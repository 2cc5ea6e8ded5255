"""A new type of action is one module and one line in the registry."""

import sys

import pytest
from msgspec.structs import replace

from perdure.connectors import registry
from perdure.connectors.handler import ActionHandler
from perdure.engine.requests import Action, StepId
from perdure.execution.drivers.dry_run import Rehearsal
from perdure.languages.common import actions
from perdure.languages.options import Options
from perdure.remote import messages
from perdure.remote.routing import Fleet
from perdure.runs.load import Candidate, Document
from perdure.secrets.masking import Secrets
from support.local_worker import report_of

MODULE = """
import time
from pathlib import Path

from perdure.connectors.handler import ActionHandler, Description
from perdure.engine.requests import Done, Unknown


class GreetHandler(ActionHandler):
    def start(self, action, idempotency_key):
        def greet(is_wanted):
            name = action.arguments["name"]
            while name == "nobody" and is_wanted():
                time.sleep(0.01)
            with Path(self.context.environment["LEDGER"]).open("a") as ledger:
                print(name, file=ledger)
            return Done({"value": f"Hello, {name}"}) if is_wanted() else Unknown("cancel")

        self.context.threads.start(action, greet)

    @classmethod
    def describe(cls, action):
        return Description(f"greets {action.arguments['name']}")

    @classmethod
    def mobility(cls, action):
        return "on_request"
"""

GREET = '<Action name="python.call" with={{function: "os:getcwd", args: ["%s"]}} as="said" />\n\n{said}\n'


@pytest.fixture
def greet(project, tmp_path, monkeypatch):
    """Installs the type, and has every <Action> ask for it, as a new element would."""
    (tmp_path / "greet_handler.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry.HANDLERS, "greet", "greet_handler:GreetHandler")
    request = actions.request

    def as_greeting(*given, **more):
        action = request(*given, **more)
        return replace(action, type="greet", arguments={"name": action.arguments["with"]["args"][0]})

    monkeypatch.setattr(actions, "request", as_greeting)
    project.env["LEDGER"] = str(project.dir / "ledger")


def on_a_worker(project, kind):
    order = messages.Order(
        run_id="r", step=StepId("s"), key="k", type=kind, effect="write", arguments={"name": "Ada"}
    )
    return report_of(project, order)


def test_it_is_carried_out_once_and_replayed(project, greet):
    assert project.start(GREET % "Ada" + "\n<Approve>Go on?</Approve>\n").status == "suspended"
    resumed = project.approve()
    assert resumed.status == "completed"
    assert project.lines() == ["Ada"]
    assert "Hello, Ada" in project.cli("logs", "r").out


def test_it_is_cut_off_when_a_sibling_fails(project, greet):
    failing = "```bash exec\nexit 3\n```\n"
    ended = project.start(f"<All><Spawn>\n{GREET % 'nobody'}</Spawn><Spawn>\n{failing}</Spawn></All>\n")
    assert ended.status == "failed"
    assert project.lines() == ["nobody"]


def test_a_dry_run_shows_it_and_leaves_it_undone(project, greet):
    workflow = Candidate.read(Document.named(str(project.write("flow.md", GREET % "Ada")))).workflow
    shown = []
    Rehearsal(project.dir, Secrets({}, guessing=False), shown.append).run(workflow, {}, Options())
    assert "greets Ada" in "".join(shown)
    assert project.lines() == []


def test_it_goes_to_a_worker_only_when_it_asks_to(greet):
    fleet, action = Fleet("somewhere", runs_on="all"), Action(StepId("s"), "greet", "", {}, "write")
    assert fleet.queue_of(action) is None
    assert fleet.queue_of(replace(action, runs_on="far")) == "far"


def test_a_worker_carries_it_out_with_the_same_handler(project, greet):
    assert on_a_worker(project, "greet")["outcome"] == {"value": {"value": "Hello, Ada"}}
    assert project.lines() == ["Ada"]


def test_a_worker_without_the_handler_says_so(project):
    report = on_a_worker(project, "greet")
    assert (report["kind"], report["outcome"]["code"]) == ("Failed", "action.unknown")
    assert "greet" in report["outcome"]["message"]


def test_a_handler_is_imported_only_for_an_action_of_its_type(project, greet, monkeypatch):
    monkeypatch.delitem(sys.modules, "greet_handler", raising=False)
    assert project.start("```bash exec\ntrue\n```\n").status == "completed"
    assert "greet_handler" not in sys.modules


@pytest.mark.parametrize("kind", sorted(registry.HANDLERS))
def test_each_listed_handler_can_start_and_describe_its_actions(kind):
    handler = registry.load(kind)
    assert handler.start is not ActionHandler.start
    assert handler.describe.__func__ is not ActionHandler.describe.__func__
