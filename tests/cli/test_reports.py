import subprocess

from support.project import fence


def test_status_has_xmds_members_in_xmds_order_and_no_git_fields(project):
    project.start("<Approve>?</Approve>")
    status = project.cli("--json", "workflow", "status", "r").json()
    assert list(status)[:5] == [
        "record",
        "retrieval",
        "executions",
        "journalFrontier",
        "currentWorkspaceRootId",
    ]
    assert list(status["record"]) == [
        "runId",
        "definition",
        "props",
        "status",
        "createdAt",
        "updatedAt",
        "stopReason",
    ]
    assert list(status["executions"][0]) == [
        "executionId",
        "startedAt",
        "stoppedAt",
        "stopStatus",
        "stopReason",
    ]
    assert status["record"]["stopReason"] == {
        "kind": "journal",
        "eventId": status["journalFrontier"]["eventId"],
    }
    assert (
        f"definition: flow.md (bundle {status['record']['definition']['bundleHash']})"
        in project.cli("status", "r").out
    )


def test_list_is_newest_first_and_filters(project):
    for id, source in [("b", "done"), ("a", fence("false")), ("c", "done")]:
        project.start(source, id=id)
    assert [line.split()[:2] for line in project.cli("list").out.splitlines()[1:]] == [
        ["c", "completed"], ["a", "failed"], ["b", "completed"],
    ]  # fmt: skip
    assert [each["record"]["runId"] for each in project.cli("list", "--status=failed", "--json").json()] == [
        "a"
    ]


def test_history_shows_each_step_and_who_decided(project):
    project.start(fence("echo hi") + "<Approve>Ship it?</Approve>")
    project.approve()
    entries = project.cli("history", "r", "--json").json()
    assert [each["event"].get("description", {}).get("type") for each in entries] == [
        *("workflow_run", "import_component", "run_settings", "step_intent", "exec"),
        *("suspension_request", "suspension_answer", None),
    ]
    assert entries[4]["event"]["description"]["command"] == ["bash", "-c", "echo hi\n"]
    assert entries[4]["event"]["result"] == {
        "status": "ok",
        "value": {"exitCode": 0, "stdout": "hi\n", "stderr": ""},
    }
    assert entries[4]["source"] == {"path": "flow.md", "offset": 0, "line": 1, "column": 1}
    table = project.cli("history", "r", "--forkable").out
    assert '{"approved":true} by tester' in table
    assert table.endswith("Outcome: completed\n")


def test_what_a_workflow_wrote_stays_text_in_reports(project):
    project.start(b"<Approve>\x1b[2J\rgone</Approve>\n" + fence(r"printf '\033[31m' >&2; false").encode())
    shown = project.cli("status", "r").out
    project.approve()
    shown += project.cli("status", "r").out + project.cli("history", "r").out
    shown += project.cli("history", "r", "--verbose").out
    assert "\x1b" not in shown
    assert r"\x1b[2J" in shown
    assert r"\x1b[31m" in shown


def test_logs_are_what_all_the_executions_printed_once(project):
    project.start(
        "a\n"
        + fence("echo b; echo warn >&2")
        + fence("echo no", "bash silent exec")
        + "c<Approve>?</Approve>\n"
        + fence("echo d")
        + "e"
    )
    assert project.approve().out == "a\nc\nd\ne"
    logs = project.cli("logs", "r")
    assert (logs.out, logs.err) == ("a\nb\nc\nd\ne", "warn\n")
    assert project.resume().out == logs.out


def test_logs_follow_a_live_run_to_its_end(project):
    project.write("flow.md", "a\n" + fence("echo b; until [ -e go ]; do sleep 0.02; done; echo c") + "d\n")
    runner = project.spawn("start", "flow.md", "--id", "r", stdout=subprocess.DEVNULL)
    runner.stderr.readline()
    follower = project.spawn("logs", "-f", "r")
    assert follower.stdout.readline() + follower.stdout.readline() == b"a\nb\n"
    project.write("go", "")
    assert (follower.stdout.read(), follower.wait(), runner.wait()) == (b"c\nd\n", 0, 0)
