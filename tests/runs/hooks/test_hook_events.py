"""Which hooks fire, how often, and what they are told."""

import fcntl
import json
import os
import termios

import pytest

from perdure import limits
from perdure.errors import WorkflowCandidateError, WorkflowEnvironmentError
from perdure.store.local import hook_log
from support.graphs import graph, shell
from support.project import fence, is_running, until
from support.workfiles import listening, parallel, sh

EVENTS = "waiting", "held", "failed", "completed", "cancelled"
NOTE = 'echo "$PERDURE_EVENT $PERDURE_RUN_ID" >> fired'
ON = {event: [{"run": NOTE}] for event in EVENTS}
GATE = '<Approve id="go">Go?</Approve>\n'


def runbook(body, on=ON, **more):
    return f"---\nworkflow: {json.dumps({'on': on} | more)}\n---\n{body}"


@pytest.mark.parametrize(("script", "event"), [("true", "completed"), ("exit 3", "failed")])
@pytest.mark.parametrize("form", ["runbook", "workfile", "graph"])
def test_every_form_fires_its_end_once(project, form, script, event):
    file, source = {
        "runbook": ("f.md", runbook(fence(script))),
        "workfile": ("f.json", json.dumps({"on": ON, "steps": [sh("a", script)]})),
        "graph": ("f.yaml", graph(shell("a", script), workflow={"id": "g", "on": ON})),
    }[form]
    assert project.start(source, file=file).status == event
    assert project.start(file=file).status == event
    assert project.lines("fired") == [f"{event} r"]


def test_each_wait_fires_once_however_often_the_run_is_resumed(project):
    project.start(runbook(GATE + "<Approve>Really?</Approve>\n"))
    project.resume()
    assert project.lines("fired") == ["waiting r"]
    project.approve()
    project.approve()
    assert project.lines("fired") == ["waiting r", "waiting r", "completed r"]


def test_a_wait_fires_while_the_run_goes_on_executing(project):
    """The step ends only once the hook has fired."""
    branches = {"a": [listening("hear")], "b": [sh("work", "until [ -e fired ]; do sleep 0.01; done")]}
    flow = {"on": ON, "steps": [parallel("both", **branches)]}
    assert project.start(json.dumps(flow), file="f.json").status == "suspended"
    assert project.lines("fired") == ["waiting r"]


def test_a_hook_gets_variables_that_are_masked_and_never_evaluated(project):
    project.env["TOKEN"] = "hush-hush-hush"
    on = {"failed": [{"run": 'printf "%s\\n" "$PERDURE_NEXT" "$PERDURE_STEP" "$PERDURE_SUMMARY" > told'}]}
    step = fence("echo '$(touch pasted)' $TOKEN >&2; exit 3", "bash exec id=ship")
    project.start(runbook(step, on, name="release", secrets=["TOKEN"]))
    assert project.lines("told")[:3] == [
        "perdure retry r",
        "ship",
        "release (run r) has failed at step ship:",
    ]
    assert "$(touch pasted) ***" in project.read("told")
    assert not (project.dir / "pasted").exists()


def test_a_script_can_run_a_file_of_the_bundle(project):
    project.write("tell.sh", "echo first > told")
    project.start(runbook(GATE, {"completed": [{"run": 'sh "$PERDURE_BUNDLE/tell.sh"'}]}, files=["tell.sh"]))
    project.write("tell.sh", "echo edited > told")
    project.approve()
    assert project.lines("told") == ["first"]


@pytest.mark.slow
def test_a_hold_fires_once(project):
    project.write("flow.md", runbook(fence("echo $$ > step.pid; exec sleep 60", "bash exec id=pay")))
    pid = project.killed_during("step", "start", "flow.md", "--id", "r")
    project.resume()
    os.kill(pid, 9)
    until(lambda: not is_running(pid))
    project.resume()
    assert project.status().state == "held"
    assert project.lines("fired") == ["held r"]


def test_a_fault_fires_held(project):
    fetch = fence("[ ! -e broken ] && echo hush | tr h b", 'bash secret refresh exec as="token"')
    project.start(runbook(fetch + GATE + fence("test -n {token.stdout}")))
    project.write("broken", "")
    project.answer({"approved": True})
    with pytest.raises(WorkflowEnvironmentError, match="ran again"):
        project.resume()
    assert project.lines("fired") == ["waiting r", "held r"]


@pytest.mark.parametrize(
    "cleanup", ["", f"<Try>\n{GATE}<Finally>\n{fence('echo tidied >> fired')}</Finally>\n</Try>"]
)
def test_cancelling_a_run_that_nothing_executes_fires_once(project, cleanup):
    project.start(runbook(cleanup or GATE))
    assert project.cli("cancel", "r").code == 0
    project.cli("cancel", "r")
    assert project.lines("fired") == ["waiting r", *(["tidied"] if cleanup else []), "cancelled r"]


def test_a_failed_hook_is_recorded_and_changes_nothing(project):
    project.env["TOKEN"] = "hush-hush-hush"
    on = {"completed": [{"run": 'echo "no route for $TOKEN"; exit 4'}, {"run": NOTE}]}
    project.write("flow.md", runbook(fence("true"), on, secrets=["TOKEN"]))
    result = project.cli("start", "flow.md", "--id", "r")
    assert (result.code, project.lines("fired")) == (0, ["completed r"])
    assert "exited with 4: no route for ***" in result.err
    assert "exited with 4: no route for ***" in " ".join(project.cli("status", "r").out.split())
    listed = project.cli("status", "r", "--json").json()["hooks"]
    assert [each.get("failure") for each in listed] == ["exited with 4", None]


def test_a_reduction_removes_the_output_and_a_deletion_the_log(project):
    project.start(runbook(fence("true"), {"completed": [{"run": f"{NOTE}; echo said; exit 4"}]}))
    files = project.store.files("r")
    assert project.cli("export", "r", "-o", "r.xmd").code == 0
    assert project.cli("reduce", "r", "--classes", "results").code == 0
    project.cli("resume", "r")
    assert [(each.failure, each.output) for each in hook_log.read(files)] == [("exited with 4", None)]
    assert project.cli("delete", "r").code == 0
    assert not files.hooks.exists()
    assert project.lines("fired") == ["completed r"]


def test_a_hook_that_hangs_is_stopped_with_all_that_it_started(project, monkeypatch):
    monkeypatch.setattr(limits, "HOOK_SECONDS", 0.3)
    on = {"completed": [{"run": "sleep 60 & echo $! > child.pid; wait"}]}
    assert project.start(runbook("Done.", on)).status == "completed"
    assert [each.failure for each in hook_log.read(project.store.files("r"))] == ["was stopped after 0.3 s"]
    until(lambda: not project.read("child.pid") or not is_running(project.pid("child")))


@pytest.mark.slow
def test_a_hook_dies_with_its_executor_and_the_next_resume_fires_it(project):
    script = f"[ -e hook.pid ] || {{ echo $$ > hook.pid; sleep 60; }}; {NOTE}"
    project.write("flow.md", runbook(fence("exit 1"), {"failed": [{"run": script}]}))
    pid = project.killed_during("hook", "start", "flow.md", "--id", "r")
    until(lambda: not is_running(pid))
    assert "perdure resume r" in project.cli("status", "r").out
    assert "cannot be executed again" not in project.cli("resume", "r").err
    assert project.lines("fired") == ["failed r"]
    assert "perdure resume r" not in project.cli("status", "r").out


def test_a_retry_needs_no_force_and_inherits_no_hook(project):
    project.start(runbook(GATE + fence("[ -e fixed ]")))
    project.approve()
    project.write("fixed", "")
    assert project.cli("retry", "r", "--id", "r2").code == 0
    assert project.lines("fired") == ["waiting r", "failed r", "completed r2"]
    assert [each.event for each in hook_log.read(project.store.files("r2"))] == ["completed"]


def test_a_retry_that_would_be_refused_is_not_recommended(project):
    body = f"<Try>\n{fence('exit 1')}<Finally>\n{fence('true')}</Finally>\n</Try>"
    project.start(runbook(fence("true") + body, {"failed": [{"run": 'echo "$PERDURE_NEXT" > told'}]}))
    assert project.lines("told") == ["perdure status r"]


def test_a_cancel_gives_hooks_the_runs_env_file(project):
    project.write("flow.md", runbook(GATE, {"cancelled": [{"run": 'echo "$TEAM" > told'}]}))
    project.write("vars", "TEAM=payments\n")
    project.cli("start", "flow.md", "--id", "r", "--env-file", "vars")
    project.cli("cancel", "r")
    assert project.lines("told") == ["payments"]


@pytest.mark.slow
def test_a_question_at_a_terminal_fires_before_it_is_answered(project):
    project.write("flow.md", runbook(GATE))
    ours, theirs = os.openpty()
    process = project.spawn(
        *("start", "flow.md", "--id", "r"),
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    with open(ours, "rb"):
        until(lambda: project.lines("fired") == ["waiting r"])
        project.answer({"approved": True})
        assert process.wait(60) == 0
    assert project.lines("fired") == ["waiting r", "completed r"]


def test_a_callees_hooks_fire_for_its_child_runs(project):
    project.write("child.md", runbook(GATE))
    flow = {"steps": [{"id": "sub", "call": "child.md"}, sh("after", "[ -e fixed ]")]}
    project.start(json.dumps(flow), file="f.json")
    assert project.approve().status == "failed"
    project.write("fixed", "")
    assert project.cli("retry", "r", "--id", "r2").code == 0
    assert project.lines("fired") == ["waiting r", "completed r/sub"]


@pytest.mark.parametrize(
    "words", [("start", "f.md", "--dry-run"), ("start", "f.json", "--dry-run"), ("test", "f.md")]
)
def test_a_dry_run_and_a_test_fire_none_and_need_no_url(project, words):
    on = {"completed": [{"run": NOTE}, {"notify": "UNSET_URL"}]}
    project.write("f.md", runbook('<Test name="t"><AssertEquals actual={1} expected={1} /></Test>\n', on))
    project.write("f.json", json.dumps({"on": on, "steps": [sh("a", "true")]}))
    result = project.cli(*words)
    assert (result.code, project.lines("fired")) == (0, []), result.err


def test_a_dry_run_of_a_resume_fires_none(project):
    project.start(runbook(GATE + fence("true")))
    project.answer({"approved": True})
    assert project.cli("resume", "r", "--dry-run").code == 0
    assert project.lines("fired") == ["waiting r"]


@pytest.mark.parametrize(
    ("on", "said"),
    [
        ({"faild": [{"run": "true"}]}, "on.faild is not a known event"),
        ({"died": [{"run": "true"}]}, "on.died is not a known event"),
        ({"failed": {"run": "true"}}, "must be a list"),
        ({"failed": ["true"]}, "must be `run: SCRIPT` or `notify: VARIABLE`"),
        ({"failed": [{"mail": "X"}]}, "unknown key mail"),
        ({"failed": [{"run": "true", "notify": "X"}]}, "give each its own"),
        ({"failed": [{"run": ""}]}, "takes a shell script"),
        ({"failed": [{"notify": "json://127.0.0.1/hush"}]}, "name of an environment variable"),
        (["failed"], "must map events"),
    ],
)
def test_a_bad_hook_refuses_the_start(project, on, said):
    with pytest.raises(WorkflowCandidateError, match=said) as caught:
        project.start(runbook(fence("touch ran"), on))
    assert "hush" not in str(caught.value)
    assert not (project.dir / "ran").exists()


def test_history_tells_a_hook_on_failure_from_a_hook_that_failed(project):
    on = {"failed": [{"run": "true"}, {"run": "exit 5"}]}
    project.start(runbook('<Fail message={"No route\\nAsk the network team"} />\n', on))
    told = project.cli("history", "r").out
    assert "The hook on failed (run: true) fired" in told and "The failed hook" not in told
    assert "No route; Ask the network team" in told
