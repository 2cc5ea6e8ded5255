"""Gates with rules, in each form and by each way of answering."""

import os
import re
import threading
import time

import pytest

from perdure.engine.approval import person
from perdure.errors import PerdureError, WorkflowRequestError
from perdure.execution.host import Host
from perdure.runs.client import LocalClient
from perdure.runs.client_types import Amendment, ExecutionSetup
from perdure.store.sqlite.locks import executor_lock
from support.project import fence

PROPS = "---\nprops:\n  target: {type: string, default: staging}\n---\n"


def runbook(rules, after='echo "{props.target} {go.by}" >> ledger'):
    return f'{PROPS}<Approve id="go" as="go" {rules}>Go?</Approve>\n\n{fence(after)}'


TWO = {
    "flow.md": runbook('count={2} from={["ann", "bob", "tester"]} notStarter expires="30m"'),
    "flow.yaml": """
        inputs: {target: {type: string, default: staging}}
        steps:
          - id: go
            approve: {message: "Go?", count: 2, from: [ann, bob, tester], not_starter: true, expires: 30m}
          - id: act
            action: shell.run
            with: {env: {T: "{{ inputs.target }}", W: "{{ go.by }}"}, script: 'echo "$T $W" >> ledger'}
    """,
    "graph.yaml": """
        workflow: {id: g}
        nodes:
          - id: go
            provider: gate.approve
            parameters: {message: "Go?", count: 2, from: [ann, bob, tester], not_starter: true, expires: 30m}
          - id: act
            provider: shell.run
            inputs: {target: staging, who: go.by}
            parameters: {script: 'echo "$IN_TARGET $IN_WHO" >> ledger'}
    """,
}
in_each_form = pytest.mark.parametrize("file", TWO)


@pytest.fixture
def by(project):
    return lambda actor: LocalClient(project.store, project.env, actor=actor)


@pytest.fixture
def pass_time(monkeypatch):
    def advance(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return advance


def retry(client, source="r", new="r2", **props):
    return client.retry(source, ExecutionSetup(Host()), Amendment(props=props or None), run_id=new)


def approve_twice(by, run="r"):
    assert not by("ann").approve(run, reason="looks fine").settled
    assert by("bob").approve(run, gate="go").settled


@in_each_form
def test_a_gate_needs_two_of_the_named_people_other_than_the_starter(project, by, file):
    assert project.start(TWO[file], file=file).status == "suspended"
    (wait,) = project.status().waits
    assert "staging" in "\n".join(wait.following)
    for actor, why in [("eve", "only ann, bob, tester may"), ("Tester (via server)", "started the run")]:
        with pytest.raises(WorkflowRequestError, match=why):
            by(actor).answer("r", {"approved": True})
    by("ann").answer("r", {"approved": True, "approvals": [{"by": "bob"}]}, reason="looks fine")
    with pytest.raises(WorkflowRequestError, match="counts once"):
        by(" ANN (via server)").approve("r")
    assert (project.resume().status, project.lines()) == ("suspended", [])
    assert [(each.actor, each.reason) for each in project.status().waits[0].approvals] == [
        ("ann", "looks fine")
    ]
    by("bob").answer("r", {"approved": True, "by": "eve"})
    assert (project.resume().status, project.lines()) == ("completed", ["staging bob"])


@in_each_form
def test_a_decline_says_who_when_and_why_and_a_retry_asks_everyone_again(project, by, file):
    project.start(TWO[file], file=file)
    by("ann").approve("r")
    by("bob").decline("r", reason="no backup")
    failure = project.resume().failure
    assert failure.code == "approval.declined"
    assert "Declined by bob at 20" in failure.message
    assert failure.message.endswith("Z: no backup")
    assert retry(by("cy")) == "suspended"
    (wait,) = project.status("r2").waits
    assert (wait.approvals, set(wait.barred)) == ((), {"tester", "cy"})


@in_each_form
def test_an_expired_gate_takes_no_answer_and_its_retry_starts_from_none(project, by, pass_time, file):
    project.start(TWO[file], file=file)
    by("ann").approve("r")
    pass_time(1801)
    with pytest.raises(WorkflowRequestError, match="expired"):
        by("bob").approve("r")
    assert project.resume().failure.code == "approval.expired"
    assert retry(by("tester")) == "suspended"
    approve_twice(by, "r2")
    assert (project.resume("r2").status, project.lines()) == ("completed", ["staging bob"])


@in_each_form
def test_a_retry_is_refused_if_its_starter_leaves_too_few_to_approve(project, by, pass_time, file):
    project.start(TWO[file].replace("echo", "test -e ok; echo"), file=file)
    by("bob").decline("r")
    project.resume()
    with pytest.raises(PerdureError, match="does not count ann"):
        retry(by("ann"))
    assert retry(by("tester")) == "suspended"
    approve_twice(by, "r2")
    assert project.resume("r2").status == "failed"
    assert retry(by("tester"), "r2", "r3") == "failed"
    assert by("ann").retry("r2", ExecutionSetup(Host()), run_id="inherits", force=True) == "failed"
    pass_time(1801)
    with pytest.raises(PerdureError, match="does not count ann"):
        retry(by("ann"), "r3", "r4")


def test_an_answer_in_time_counts_however_late_the_resume(project, by, pass_time):
    project.start(TWO["flow.md"])
    approve_twice(by)
    pass_time(1801)
    assert project.resume().status == "completed"


@in_each_form
@pytest.mark.parametrize(("seconds", "status"), [(60, "completed"), (1801, "suspended")])
def test_a_retry_inherits_an_approval_only_until_it_expires(project, by, pass_time, file, seconds, status):
    project.start(TWO[file].replace("echo", "test -e ok; echo"), file=file)
    approve_twice(by)
    assert project.resume().status == "failed"
    project.write("ok", "")
    pass_time(seconds)
    assert retry(by("tester")) == status
    if status == "suspended":
        assert "expired" in project.status("r2").waits[0].request["message"]
        approve_twice(by, "r2")
        assert project.resume("r2").status == "completed"
    assert project.lines() == ["staging bob"]


def test_a_late_resume_does_not_renew_an_approval_that_was_given_again(project, by, pass_time):
    project.start(TWO["flow.md"].replace("echo", "test -e ok; echo"))
    approve_twice(by)
    project.resume()
    pass_time(1801)
    assert retry(by("tester")) == "suspended"
    approve_twice(by, "r2")
    pass_time(1801)
    assert project.resume("r2").status == "failed"
    project.write("ok", "")
    assert (retry(by("tester"), "r2", "r3"), project.lines()) == ("suspended", [])


def test_a_two_person_gate_needs_two_again_after_a_change(project, by):
    project.start(TWO["flow.md"].replace("echo", "test {props.target} = prod; echo"))
    approve_twice(by)
    project.resume()
    assert retry(by("cy"), target="prod") == "suspended"
    assert "ann and bob approved" in project.status("r2").waits[0].request["message"]
    with pytest.raises(WorkflowRequestError, match="started the run"):
        by("tester").approve("r2")
    approve_twice(by, "r2")
    assert (project.resume("r2").status, project.lines()) == ("completed", ["prod bob"])


def test_an_approval_short_of_the_count_does_not_outlast_a_change(project, by):
    project.start(TWO["flow.md"])
    by("ann").approve("r")
    (project.dir / "other").mkdir()
    project.resume(directory=project.dir / "other")
    (wait,) = project.status().waits
    assert (wait.approvals, wait.following) == ((), ())
    assert not by("bob").approve("r").settled


def test_racing_approvers_are_each_counted_once(project, by):
    project.start(runbook("count={3}"))
    taken, barrier = [], threading.Barrier(6)

    def approve(actor):
        barrier.wait()
        try:
            taken.append((actor, by(actor).approve("r").approvals))
        except WorkflowRequestError:
            taken.append((actor, 0))

    threads = [threading.Thread(target=approve, args=(actor,)) for actor in ["ann", "Ann", "bob"] * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(count for _, count in taken) == [0, 0, 0, 0, 1, 2]
    assert {person(each.actor) for each in project.status().waits[0].approvals} == {"ann", "bob"}


def test_an_approval_is_withdrawn_until_it_is_acted_on(project, by):
    project.start(TWO["flow.md"] + "\n<Approve>More?</Approve>\n")
    approve_twice(by)
    with pytest.raises(WorkflowRequestError, match="no answer at go to withdraw"):
        by("eve").withdraw("r")
    with executor_lock(project.store.files("r")), pytest.raises(WorkflowRequestError, match="too late"):
        by("ann").withdraw("r")
    assert by("ann").withdraw("r").approvals == 1
    assert (project.resume().status, project.lines()) == ("suspended", [])
    assert by("bob").withdraw("r").approvals == 0
    approve_twice(by)
    project.resume()
    with pytest.raises(WorkflowRequestError, match="has acted on that"):
        by("bob").withdraw("r", gate="go")


def test_a_plain_gate_asks_as_it_always_has_and_its_result_is_signed(project, by):
    project.start(runbook("", 'echo "{go.by}/{go.reason}/{go.ticket}" >> ledger'))
    assert project.status().waits[0].request == {"kind": "approval", "message": "Go?"}
    by("ann").answer("r", {"approved": True, "ticket": 7}, reason="fine")
    project.resume()
    assert project.lines() == ["ann/fine/7"]


def test_a_document_cannot_answer_a_gate_that_asks_for_people(project):
    source = "<Answers>\n<Answer value={{approved: true}} />\n<Approve count={2}>Go?</Approve>\n</Answers>\n"
    assert project.start(source).status == "suspended"


@in_each_form
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"count={2}": "count={4}", "count: 2": "count: 4"}, "`from` names only 3 people"),
        ({"count={2}": "count={0}", "count: 2": "count: 0"}, "at least 1"),
        ({"count={2}": "count={3}", "count: 2": "count: 3"}, "does not count tester"),
        ({"30m": "soon"}, "duration"),
        ({"notStarter": "notStartr", "not_starter": "not_startr"}, "tartr"),
    ],
)
def test_a_bad_setting_refuses_the_start(project, file, changes, message):
    source = TWO[file]
    for old, new in changes.items():
        source = source.replace(old, new)
    with pytest.raises(PerdureError, match=message):
        project.start(source, file=file)
    assert not os.path.exists(project.store.files("r").database)


def test_what_follows_a_gate_has_the_values_that_are_sure_and_no_secret(project):
    project.env["TOKEN"] = "hunter2hunter2"
    project.start(
        "---\nworkflow:\n  secrets: [TOKEN]\n---\n"
        '<Let as="hosts" value={["a", "b"]} />\n<Let as="n" value="old" />\n\n'
        + fence("echo $TOKEN", 'bash exec as="token"')
        + '<Approve>Go?</Approve>\n<Each in={hosts} let="host">\n'
        + fence("stop {host} {n}")
        + '</Each>\n<Let as="n" value="new" />\n\n'
        + fence("tell {n} {token.stdout}")
        + "<Approve>More?</Approve>\n\n"
        + fence("later")
    )
    *loop, last = project.status().waits[0].following
    assert loop == ['# <Each in={["a","b"]} let="host">', "  stop a old", "  stop b old"]
    assert last.startswith("tell {n} ")
    assert b"hunter2" not in project.stored()


def test_quoting_does_not_show_a_secret_in_what_follows_a_gate_or_in_a_dry_run(project):
    project.env["TOKEN"] = "hunter'sXYZ"
    source = """
        secrets: [TOKEN]
        steps:
          - {id: token, action: shell.run, with: {script: 'printf %s "$TOKEN"'}}
          - {id: go, approve: "Go?"}
          - id: act
            action: shell.run
            with: {env: {T: "{{ token.stdout }}", U: "{{ token.stdout | upper }}"}, script: deploy}
    """
    project.start(source, file="flow.yaml")
    assert project.status().waits[0].following == ("# act: shell.run", "T='***'", "U='***'", "deploy")
    assert b"hunter" not in project.stored()
    assert "T='***'\nU='***'\n" in project.cli("resume", "r", "--dry-run").out


def test_what_follows_a_gate_in_a_loop_has_the_next_pass(project):
    next_pass = "# in the loop's next pass, if it has one"
    body = fence("echo stop {host}") + "<Approve>Go?</Approve>\n\n" + fence("start {host}")
    project.start(f'<Each in={{["a", "b"]}} let="host">\n\n{body}</Each>\n\n{fence("end")}')
    assert project.status().waits[0].following == ("start a", next_pass, "  echo stop {host}", "end")
    source = """
        steps:
          - id: hosts
            for_each:
              in: [a, b]
              as: host
              steps:
                - {id: halt, action: shell.run, with: {env: {H: "{{ host }}"}, script: echo stop}}
                - {id: go, approve: "Go?"}
                - {id: up, action: shell.run, with: {env: {H: "{{ host }}"}, script: start}}
    """
    project.start(source, file="flow.yaml", id="w")
    assert project.status("w").waits[0].following == (
        *("# up: shell.run", "H=a", "start"),
        *(next_pass, "  # halt: shell.run", "  H='{{ host }}'", "  echo stop"),
    )


def test_a_workfile_handles_a_decline_and_does_not_retry_it(project, by):
    source = """
        steps:
          - id: go
            approve: Go?
            retry: 3
            catch:
              - codes: [approval.declined]
                steps:
                  - id: tell
                    action: shell.run
                    with: {env: {W: "{{ error.details.by }}"}, script: "echo $W >> ledger"}
    """
    project.start(source, file="flow.yaml")
    by("ann").decline("r")
    assert (project.resume().status, project.lines()) == ("completed", ["ann"])


def test_a_graph_does_not_wait_at_a_gate_once_a_node_before_it_has_failed(project, by):
    source = TWO["graph.yaml"].replace(
        "nodes:", "nodes:\n          - {id: check, provider: shell.run, parameters: {script: test -e ok}}"
    )
    assert project.start(source, file="graph.yaml").status == "failed"
    project.write("ok", "")
    assert retry(by("tester")) == "suspended"
    assert project.status("r2").waits[0].expires_at
    by("ann").approve("r2", gate="go")
    by("bob").approve("r2", gate="go")
    assert project.resume("r2").status == "completed"


@in_each_form
def test_a_retry_may_give_an_expired_gate_more_time(project, by, pass_time, file):
    project.start(TWO[file], file=file)
    pass_time(1801)
    project.resume()
    corrected = Amendment(project.write(file, TWO[file].replace("30m", "2h")))
    assert by("tester").retry("r", ExecutionSetup(Host()), corrected, run_id="r2") == "suspended"
    assert project.status("r2").waits[0].request["expires"] == 7200


def test_what_follows_a_gate_in_a_workfile_is_shown_for_each_item(project):
    source = """
        steps:
          - {id: hosts, set: [a, b]}
          - {id: go, approve: "Go?"}
          - id: roll
            for_each:
              in: "{{ hosts }}"
              steps:
                - {id: stop, action: shell.run, with: {env: {H: "{{ item }}"}, script: stop $H}}
            catch:
              - steps: [{id: back, action: shell.run, with: {script: roll back}}]
            finally:
              - {id: tell, action: shell.run, with: {script: tell, idempotent: true}}
    """
    project.start(source, file="flow.yaml")
    lines = [line.strip() for line in project.status().waits[0].following if "#" not in line]
    assert lines == ["H=a", "stop $H", "H=b", "stop $H", "roll back", "tell"]
    assert {"# roll, if it fails", "# roll, in any case"} <= set(project.status().waits[0].following)


def test_a_test_case_approves_a_gate_or_lets_it_expire(project):
    project.write("flow.yaml", 'steps: [{id: go, approve: {message: "Go?", count: 2, expires: 1h}}]')
    cases = """
        workfile: flow.yaml
        cases:
          - {name: a, events: [{step: go, outcome: timeout}], expect: {outcome: failed}}
          - name: b
            events: [{step: go, outcome: received, event: {approved: true}}]
            expect: {outcome: completed}
    """
    project.write("flow.test.yaml", cases)
    result = project.cli("test", "flow.test.yaml")
    assert result.code == 0, result.out + result.err


def test_a_gate_shows_the_handlers_of_the_group_around_it(project):
    project.write(
        "flow.yaml",
        """
steps:
  - id: change
    steps:
      - {id: go, approve: "Go?"}
      - {id: migrate, action: shell.run, with: {script: ./migrate}}
    catch:
      - steps: [{id: rollback, action: shell.run, with: {script: ./roll-back}}]
    finally:
      - {id: open, action: shell.run, with: {script: ./let-in}}
""",
    )
    shown = project.cli("start", "flow.yaml")
    assert shown.code == 2
    assert re.findall(r"\./[\w-]+", shown.err) == ["./migrate", "./roll-back", "./let-in"]
