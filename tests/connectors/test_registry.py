"""A new type of action is one module and one line in the registry. A small element issues it here."""

import sys

import pytest
from msgspec.structs import replace

from perdure.connectors import registry
from perdure.connectors.handler import ActionHandler
from perdure.engine.requests import Action, StepId
from perdure.execution.drivers.dry_run import Rehearsal
from perdure.languages.options import Options
from perdure.languages.runbook.elements import registry as elements
from perdure.remote import messages
from perdure.remote.routing import Fleet
from perdure.runs.load import Candidate, Document
from perdure.secrets.masking import Secrets
from support.local_worker import report_of
from support.project import fence, until

HANDLER = """
import time
from pathlib import Path

from perdure.connectors.handler import ActionHandler, Description
from perdure.engine.requests import Done, Unknown


class GreetHandler(ActionHandler):
    def start(self, action, idempotency_key):
        def greet(is_wanted):
            name = action.arguments["whom"]
            with Path(self.context.environment["LEDGER"]).open("a") as ledger:
                print(name, file=ledger)
            while name == "nobody" and is_wanted():
                time.sleep(0.01)
            return Done({"value": f"Hello, {name}"}) if is_wanted() else Unknown("cancel")

        self.context.threads.start(action, greet)

    @classmethod
    def describe(cls, action):
        return Description(f"greets {action.arguments['whom']}")

    @classmethod
    def mobility(cls, action):
        return "on_request"
"""
ELEMENT = """
from perdure.engine.requests import Action
from perdure.engine.unknown_outcome import perform
from perdure.languages.runbook.elements.declaration import OPTIONAL, REQUIRED, BuiltIn
from perdure.languages.runbook.expansion import text_prop


def greet(element, frame):
    name = yield from text_prop(element, "name", frame)
    # `captured` names the members of the result that the workflow reads.
    action = Action(
        frame.step(element), "greet", "greet", {"whom": name}, "write", element.position, captured=("value",)
    )
    result = yield from perform(action, frame.in_doubt)
    frame.bind(element.attributes.get("as"), result["value"], element.position)


PROPS = {"name": REQUIRED, "as": OPTIONAL, "id": OPTIONAL}
ELEMENTS = {"Greet": BuiltIn(props=PROPS, run=greet, children="none", is_step=True, effect="write")}
"""
LAUNCHER = """
import runpy
from perdure.connectors.registry import HANDLERS
from perdure.languages.runbook.elements.registry import MODULES

HANDLERS["greet"] = "greet_handler:GreetHandler"
MODULES["Greet"] = "greet_element"
runpy.run_module("perdure", run_name="__main__")
"""
GREET = '<Greet name="%s" as="said" />\n\n{said}\n'


@pytest.fixture
def greet(project, tmp_path, monkeypatch):
    """Registers the type and its element here. Returns the words that start a perdure which has them too."""
    (tmp_path / "greet_handler.py").write_text(HANDLER)
    (tmp_path / "greet_element.py").write_text(ELEMENT)
    (tmp_path / "launch.py").write_text(LAUNCHER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry.HANDLERS, "greet", "greet_handler:GreetHandler")
    monkeypatch.setitem(elements.MODULES, "Greet", "greet_element")
    project.env["LEDGER"] = str(project.dir / "ledger")
    return [sys.executable, str(tmp_path / "launch.py")]


def on_a_worker(project, kind):
    order = messages.Order(
        run_id="r", step=StepId("s"), key="k", type=kind, effect="write", arguments={"whom": "Ada"}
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


@pytest.mark.slow
def test_after_a_kill_it_is_held_and_takes_the_result_that_an_operator_gives(project, greet):
    project.write("flow.md", GREET % "nobody" + fence("echo {said} >> ledger"))
    process = project.spawn("start", "flow.md", "--id", "r", launcher=greet)
    until(project.lines)
    process.kill()
    process.wait()
    held = project.cli("resume", "r", launcher=greet)
    assert held.code == 4 and "greets nobody" in held.err
    assert "--done --result" in held.err
    assert project.cli("resolve", "r", "--done", "--result", '"Hi"', launcher=greet).code == 0
    assert project.cli("resume", "r", launcher=greet).code == 0
    assert project.lines() == ["nobody", "Hi"]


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
