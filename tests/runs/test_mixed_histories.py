"""Histories in which two features meet, as the simulation has found them."""

from perdure.engine.notes import ChildEnded
from perdure.engine.requests import StepId
from perdure.journal.boundaries import Boundaries
from perdure.journal.records import Noted, StepDropped
from support import graphs
from support.project import fence


def test_a_retry_takes_up_a_graph_that_failed_after_its_sibling(project):
    project.write("child.yaml", graphs.graph(graphs.shell("node", "echo tried >> ledger; test -e fixed")))
    project.write(
        "flow.yaml",
        """
steps:
  - id: both
    parallel:
      fail_fast: false
      branches:
        first: [{id: check, action: shell.run, with: {script: "test -e fixed"}}]
        second:
          - {id: go, approve: "Go?"}
          - {id: child, call: child.yaml}
""",
    )
    assert project.cli("start", "flow.yaml", "--id", "r").code == 2
    assert project.cli("approve", "r", "--resume").code == 1
    project.write("fixed", "")
    retried = project.cli("retry", "r")
    assert (retried.code, project.lines()) == (0, ["tried", "tried"]), retried.err


def test_two_tries_may_have_a_wait_and_an_action_at_one_path(project):
    tried = fence("test -e seen || { touch seen; exit 1; }") + fence("echo done >> ledger")
    caught = '<Catch><Approve>Again?</Approve><Fail message="again" /></Catch>'
    project.start(f"<Retry attempts={{2}}>\n<Try>\n{tried}{caught}\n</Try>\n</Retry>\n")
    assert (project.approve().status, project.lines()) == ("completed", ["done"])
    replayed = project.cli("replay", "r", "--reconstruct")
    assert replayed.code == 0, replayed.err


def test_a_child_that_ended_without_a_recorded_start_has_no_boundary():
    """So ends a cancelled child in a retry that has inherited all of its steps."""
    given_up = StepDropped(coroutine="root.0", step=StepId("call.$child"), kind="wait", background=True)
    ended = Noted(coroutine="root", name="call", note=ChildEnded("call", None, outcome="completed"))
    assert Boundaries([given_up, ended]).all == []
