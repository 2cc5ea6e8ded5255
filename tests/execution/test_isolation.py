"""`workflow.workspace: isolated`, `files` and `prune`."""

import os
import re
import shutil
import time

import pytest

from support.project import PERDURE, can_trace, fence

HEAD = "---\nworkflow: {workspace: isolated, secrets: [TOKEN]}\n---\n"
GATE = "<Approve>Go on?</Approve>\n"
MAKE = fence(
    "mkdir -p d/e gone; echo one > d/a; chmod 750 d/a; ln -s d/a link; touch gone/x;"
    " mkfifo pipe; chmod 555 d/e"
)
CHANGE = fence("echo two > d/a; rm -r gone link; mkdir link; chmod 700 d")
SHOW = fence(
    "find . -mindepth 1 ! -type p | sort | while read -r p;"
    " do echo $p $(ls -ld $p | cut -c1-10) $(readlink $p); done; cat d/a"
)


@pytest.fixture
def project(project):
    project.env |= {"TOKEN": "declared-value", "OUT": str(project.dir), "LC_ALL": "C"}
    return project


@pytest.mark.slow
def test_a_fork_at_any_step_starts_from_exactly_its_files(project):
    steps = [
        MAKE,
        CHANGE,
        '<File path="new/f">text</File><File.Delete path="d/a" />\n' + fence("echo three > d/a"),
    ]
    shown = project.start(HEAD + "".join(each + SHOW + "|\n" for each in steps)).out.split("|")
    assert ("./link lrwxrwxrwx d/a" in shown[0], "./d/a -rwxr-x---" in shown[0]) == (True, True)
    assert [path.name for path in project.dir.iterdir()] == ["flow.md"]
    for count, at in enumerate(["1", "3", "7"]):
        forked = project.cli("fork", "r", "--at", at)
        assert forked.out.split("|")[count].strip() == shown[count].strip()


def test_a_resume_needs_neither_the_private_folder_nor_the_first_directory(project):
    first = project.start(HEAD + MAKE + SHOW + GATE + SHOW).out
    os.chmod(project.store.files("r").scratch / "workspace/d/e", 0o700)
    for folder in (project.store.files("r").scratch, project.dir):
        shutil.rmtree(folder)
    assert project.approve().out.strip() == first.strip()
    assert not project.store.files("r").scratch.exists()


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(("decision", "seen"), [("--again", "1\n2\n"), ("--done", "1\n2\npartial\n")])
def test_what_a_cut_off_step_left_is_dropped_unless_it_is_vouched_for(project, decision, seen):
    hang = (
        "echo 2 >> a; [ -e $OUT/step.pid ] || { echo partial > b; echo $$ > $OUT/step.pid; exec sleep 300; }"
    )
    project.write("flow.md", HEAD + fence("echo 1 > a") + fence(hang) + fence("cat *"))
    project.killed_during("step", "start", "flow.md", "--id", "r")
    assert project.cli("resume", "r").code == 4
    assert project.cli("resolve", "r", decision, "--kill").code == 0
    assert project.cli("resume", "r").out == seen
    assert len(project.cli("files", "r", "--json").json()) == 1 + (decision == "--done")


def test_a_retry_starts_without_what_the_failed_step_wrote(project):
    project.start(HEAD + fence("echo 1 > a") + fence("echo 2 >> a; test -e $OUT/fixed; cat a"))
    project.write("fixed", "")
    assert project.cli("retry", "r").out == "1\n2\n"


@pytest.mark.slow
def test_a_change_of_the_same_size_in_the_same_instant_is_seen(project):
    project.start(HEAD + "".join(fence(f"echo {n} > a; touch -t 202001010000 a") for n in range(10)))
    for n in range(10):
        assert project.cli("files", "r", "--at", str(n + 1), "--to", f"out{n}").code == 0
        assert project.read(f"out{n}/a") == f"{n}\n"


def test_a_file_of_many_chunks_comes_back_whole(project):
    project.start(HEAD + fence("head -c 20000000 /dev/urandom | tee $OUT/copy > big"))
    assert project.cli("files", "r", "--to", "out").code == 0
    assert (project.dir / "out/big").read_bytes() == (project.dir / "copy").read_bytes()


@pytest.mark.skipif(not can_trace(), reason="needs strace")
def test_a_command_costs_one_stat_for_each_unchanged_file(project):
    project.write("flow.md", HEAD + fence("touch still; sleep 0.1") + fence("true") * 10)
    project.cli("start", "flow.md", launcher=["strace", "-e", "trace=%file", "-o", "trace", *PERDURE])
    calls = re.findall(r'^(\w+)\(.*workspace/still"', project.read("trace"), re.M)
    assert (sum("stat" in call for call in calls), sum("open" in call for call in calls)) == (11, 1)


def test_files_are_extracted_only_into_an_empty_folder(project):
    project.start(HEAD + fence("ln -s $OUT escape; echo x > a; chmod 4755 a"))
    assert project.cli("files", "r", "--to", "out").code == 0
    assert ((project.dir / "out/escape").is_symlink(), (project.dir / "out/a").stat().st_mode & 0o7777) == (
        True,
        0o755,
    )
    assert "is not empty" in project.cli("files", "r", "--to", "out").err


@pytest.mark.parametrize("path", ["/../outside", "/a/../../outside", "outside"])
def test_a_change_that_would_lead_out_is_refused(project, path):
    project.start('<File path="a">x</File>')
    project.sql("UPDATE journal_events SET record = replace(record, ?, ?)", '"path":"/a"', f'"path":"{path}"')
    assert "WorkflowRecordMalformedError" in project.cli("files", "r", "--to", "out").err
    assert not list(project.root.rglob("outside"))


@pytest.mark.slow
def test_prune_evicts_only_old_runs_that_have_ended(project, monkeypatch):
    project.start("recent", id="recent")
    then = time.time() - 31 * 86400
    with monkeypatch.context() as patched:
        patched.setattr(time, "time", lambda: then)
        project.start("done", id="done")
        project.start(fence("false"), id="failed")
        project.start(GATE, id="waiting")
        project.start(GATE, id="stopped", interrupted=True)

    def left():
        return sorted(run["record"]["runId"] for run in project.cli("list", "--json").json())

    assert project.cli("prune", "--older-than", "30d", "--dry-run").out.endswith("2 runs would be evicted\n")
    assert (
        project.cli("prune", "--older-than", "30").code
        == project.cli("prune", "--older-than", "1d", "--status", "suspended").code
        == 1
    )
    assert len(left()) == 5
    project.cli("prune", "--older-than", "30d", "--status", "failed", "--status", "interrupted")
    assert left() == ["done", "recent", "waiting"]
    project.cli("prune", "--older-than", "30d")
    assert left() == ["recent", "waiting"]


def test_a_captured_secret_stays_out_from_its_own_step_on_and_across_a_resume(project):
    fetch = fence("echo hush-hush | tr h b | tee cred", 'bash secret idempotent exec as="t"')
    project.start(
        HEAD + fetch + fence('touch "cache-$TOKEN"') + fence("rm cache-*") + GATE + fence("touch other")
    )
    assert (project.approve().status, project.cli("export", "r", "--output", "a.xmd").code) == (
        "completed",
        0,
    )
    assert [
        text for text in (b"busb-busb", b"declared-value") if text in (project.dir / "a.xmd").read_bytes()
    ] == []


@pytest.mark.slow
def test_a_retry_keeps_and_names_what_changed_beside_the_failed_step(project):
    failing = fence("until [ -e b ]; do sleep 0.01; done; test -e $OUT/fixed")
    first = (
        f"<Try>\n{failing}<Finally>\n{fence('touch go; sleep 0.5', 'bash idempotent exec')}</Finally></Try>"
    )
    second = fence("echo b > b; until [ -e go ]; do sleep 0.01; done")
    project.start(HEAD + f"<All><Spawn>{first}</Spawn><Spawn>\n{second}</Spawn></All>\n" + fence("cat b"))
    project.write("fixed", "")
    result = project.cli("retry", "r", "--force")
    assert (result.code, result.out.strip(), "may hold its work: b" in result.err) == (0, "b", True)


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(("decision", "seen"), [("--done", "built"), ("--fail", "none")])
def test_a_retry_has_a_cut_off_steps_files_if_it_is_vouched_for(project, decision, seen):
    slow, show = (
        fence("echo built > out; sleep 300", "bash timeout=1s exec"),
        fence("cat out || echo none"),
    )
    project.start(HEAD + f"<Try>\n{slow}<Finally></Finally></Try>\n" + show)
    project.write("flow.md", HEAD + f"<Try>\n{slow}<Catch></Catch></Try>\n" + show)
    assert project.cli("retry", "r", "flow.md", "--id", "r2").code == 4
    project.cli("resolve", "r2", decision)
    assert project.cli("resume", "r2").out.strip() == seen


@pytest.mark.slow
def test_a_safe_sibling_does_not_wipe_the_files_of_a_held_step(project):
    held = fence("echo a > a; echo $$ > $OUT/step.pid; exec sleep 300")
    safe = fence("until [ -e $OUT/go ]; do sleep 0.01; done", "bash idempotent exec")
    project.write(
        "flow.md", HEAD + f"<All><Spawn>\n{held}</Spawn><Spawn>\n{safe}</Spawn></All>\n" + fence("cat a")
    )
    project.killed_during("step", "start", "flow.md", "--id", "r")
    project.cli("resolve", "r", "--kill")
    project.write("go", "")
    assert project.cli("resume", "r").code == 4
    project.cli("resolve", "r", "--done")
    assert project.cli("resume", "r").out.strip() == "a"


def test_a_fork_stays_isolated(project):
    project.start(HEAD + fence("touch a"))
    project.write("flow.md", fence("touch a"))
    assert "workflow.workspace has changed" in project.cli("fork", "r", "--at", "1", "flow.md").err
