"""What the language's constructs do when their run is stopped part-way."""

import signal
import time
from pathlib import Path

import pytest

from perdure import limits
from support.project import fence, is_running, until

GATE = "<Approve>Go on?</Approve>\n"
HANG = "[ -e step.pid ] || { echo $$ > step.pid; exec sleep 300; }"


def test_javascript_helpers_closures_and_chance_come_back(project):
    block = "const when = Date.now(), luck = Math.random(), state = {n: 0};"
    block += "function next() { return ++state.n; }"
    first = project.start(
        fence(block, "js eval") + fence("next(); output(`${when} ${luck}`)", "js eval") + GATE
        + fence("return `|${when} ${luck}|${next()}`", "js eval")
    )  # fmt: skip
    seen = first.out.strip()
    assert project.approve().out == f"{seen}\n|{seen}|2"
    assert project.records("eval")[0]["result"]["value"]["value"]["state"] == {"n": 0}


def test_a_limit_that_was_hit_is_not_tried_again(project):
    slow = fence("while (true) {}", "js timeout=50ms eval")
    project.start(f"<Try>\n{slow}<Catch>late</Catch></Try>" + GATE)
    assert project.approve().out.split() == ["late"]
    assert len(project.records("outcome_unknown")) == 1


def test_a_python_block_runs_once_and_its_helpers_come_back(project):
    block = (
        "import random\nopen('ledger', 'a').write('once\\n')\nluck = random.random()\ndef f(): return luck"
    )
    first = project.start(fence(block, "python eval") + "{luck}" + GATE + fence("output(f())", "python eval"))
    assert (project.approve().out.split(), project.lines()) == ([first.out] * 2, ["once"])


@pytest.mark.parametrize("words", [["--result", '{"n": 7}'], []])
def test_a_python_block_that_was_cut_off_holds_the_run(project, words):
    block = "import os, time\nopen('step.pid', 'w').write(str(os.getpid()))\ntime.sleep(300)\nn = 1"
    project.write("flow.md", fence(block, "python eval") + fence("echo {n} >> ledger"))
    project.killed_during("step", "start", "flow.md", "--id", "r")
    held = project.cli("resume", "r")
    assert (held.code, "time.sleep(300)" in held.err) == (4, True)
    assert project.cli("resolve", "r", "--kill", "--done", *words).code == 0
    if not words:
        assert (project.cli("resume", "r").code, project.lines()) == (4, [])
        assert project.cli("resolve", "r", "--done", "--result", '{"n": 7}').code == 0
    assert (project.cli("resume", "r").code, project.lines()) == (0, ["7"])


def test_a_secret_in_a_python_value_is_withheld_alone(project):
    token = "ghp_" + "Zq8Kd02LmVx71RtYb5NcWe39HsJu46PaGf1o"
    project.write("token", token)
    block = "token = open('token').read(); both = (token, 1); n = 3"
    project.start(fence(block, "python eval") + GATE + fence("output(n)", "python eval"))
    assert project.approve().out.strip() == "3"
    assert not any(token.encode() in content for content in project.stored().values())


def test_python_that_computes_for_ever_is_stopped(project, monkeypatch):
    monkeypatch.setattr(limits, "EVAL_SECONDS", 0.2)
    assert "timed out after 0.2s" in project.start(fence("while True: pass", "python eval")).failure.message


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("command", ["start", "run"])
@pytest.mark.parametrize(("language", "loop"), [("js", "while (true) {}"), ("python", "while True: pass")])
def test_ctrl_c_stops_an_endless_block(project, command, language, loop):
    project.write("flow.md", fence("echo ready") + fence(loop, f"{language} timeout=1h eval"))
    process = project.spawn(command, "flow.md")
    assert process.stdout.readline() == b"ready\n"
    time.sleep(0.5)  # Nothing tells from outside that the loop has begun, and a signal before it proves less.
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


def test_all_resumes_only_what_was_unfinished(project):
    spawns = [fence("echo a >> ledger") + "A", fence("until [ -e ledger ]; do sleep 0.01; done") + "B",
              fence("echo c >> tries; " + HANG, "bash idempotent exec") + "C"]  # fmt: skip
    project.write("flow.md", "<All>" + "".join(f"<Spawn>\n{each}</Spawn>" for each in spawns) + "</All>")
    process = project.spawn("start", "flow.md", "--id", "r")
    project.pid("step")
    until(lambda: len(project.records("exec")) == 2)
    process.kill()
    process.wait()
    project.cli("resolve", "r", "--kill")
    assert project.resume().out.split() == ["A", "B", "C"]
    assert (project.lines(), project.lines("tries")) == (["a"], ["c", "c"])


def test_each_branch_can_wait_for_its_own_answer(project):
    branches = "".join(f"<Spawn>{GATE}{fence(f'echo {name} >> ledger')}</Spawn>" for name in "ab")
    project.start(f"<All>{branches}</All>")
    assert project.cli("answer", "r", "1[1].1", '{"approved": true}').code == 0
    assert (project.resume().status, project.lines()) == ("suspended", ["b"])
    assert (project.approve().status, project.lines()) == ("completed", ["b", "a"])


def test_a_sibling_that_was_cut_off_and_caught_holds_nothing(project):
    failing = fence("until [ -e step.pid ]; do sleep 0.01; done; false")
    spawns = f"<Spawn>\n{fence(HANG)}</Spawn><Spawn>\n{failing}</Spawn>"
    execution = project.start(f'<Try><All>{spawns}</All><Catch as="e">{{e.message}}</Catch></Try>' + GATE)
    assert "was cut off, and may have taken effect" in execution.out
    assert (project.status().state, project.status().holds) == ("waiting", [])


def test_a_sleep_keeps_its_end_across_a_crash(project, monkeypatch):
    project.write("flow.md", '<Sleep for="1h" />' + "awake")
    process = project.spawn("start", "flow.md", "--id", "r")
    process.stderr.readline()
    until(lambda: project.records("timer_start"))
    process.kill()
    process.wait()
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert (project.resume().out, len(project.records("timer_start"))) == ("awake", 1)


def test_a_temporary_folder_lasts_across_a_resume_even_where_the_store_has_moved(project):
    use = fence("cat a {here}/a >> {home}/ledger; echo {here} > {home}/where")
    body = f'<Cwd as="home" /><TempDir><Cwd as="here" /><File path="a">x</File>\n{use}{GATE}{use}</TempDir>'
    project.start(body)
    assert str(project.store.root) not in str(project.records())
    project.store.root = project.store.root.rename(project.root / "moved")
    assert (project.approve().status, project.read("ledger")) == ("completed", "xxxx")
    assert not Path(project.read("where").strip()).exists()


DAEMON = fence("echo $$ >> pids; exec sleep 300", "bash daemon exec")


def daemon_is_up(count):
    return fence(
        f"until [ $(cat pids | wc -l) = {count} ]; do sleep 0.01; done; kill -0 $(tail -1 pids)",
        "bash lax exec",
    )


def test_a_daemon_stops_at_a_wait_and_comes_back_only_if_its_scope_is_open(project):
    ended = f"<TempDir>\n{fence('echo ran >> $OUTSIDE; exec sleep 300', 'bash daemon exec')}"
    ended += fence("until [ -e $OUTSIDE ]; do sleep 0.01; done") + "</TempDir>\n"
    project.env["OUTSIDE"] = str(project.dir / "ledger")
    assert project.start(ended + DAEMON + daemon_is_up(1) + GATE + daemon_is_up(2)).status == "suspended"
    assert not is_running(project.lines("pids")[0])
    assert (project.approve().status, project.lines()) == ("completed", ["ran"])
    assert not is_running(project.lines("pids")[1])


def test_a_daemon_that_outlived_its_executor_is_replaced(project):
    project.write("flow.md", DAEMON + daemon_is_up(1) + fence(HANG) + daemon_is_up(2))
    project.killed_during("step", "start", "flow.md", "--id", "r")
    assert project.cli("resolve", "r", "3", "--done", "--kill").code == 0
    assert project.cli("resume", "r").code == 0
    assert [is_running(pid) for pid in project.lines("pids")] == [False, False]


def test_an_ephemeral_block_runs_again_and_is_not_stored(project):
    first = fence(
        "import os\nopen('ledger', 'a').write('ran\\n')\nlive = os.environ['LIVE']", "python ephemeral eval"
    )
    project.env["LIVE"] = "first-one"
    project.start(first + GATE + fence("open('seen', 'w').write(live)", "python ephemeral eval"))
    project.env["LIVE"] = "second-one"
    assert (project.approve().status, project.lines(), project.read("seen")) == (
        "completed",
        ["ran"] * 2,
        "second-one",
    )
    assert "-one" not in str(project.records())


@pytest.mark.parametrize(
    ("stop", "code", "lines"), [("cancel", 3, ["f"]), ("start", 130, []), ("run", 130, ["f"])]
)
def test_finally_runs_when_the_run_ends_for_good(project, stop, code, lines):
    project.write("flow.md", f"<Try>\n{fence(HANG)}<Finally>\n{fence('echo f >> ledger')}</Finally></Try>")
    process = project.spawn(*(["run"] if stop == "run" else ["start", "--id", "r"]), "flow.md")
    project.pid("step")
    project.cli("cancel", "r") if stop == "cancel" else process.send_signal(signal.SIGINT)
    assert (process.wait(30), project.lines()) == (code, lines)


def test_retry_does_not_repeat_a_step_that_an_operator_failed(project):
    project.write("flow.md", f"<Retry attempts={{3}}>\n{fence('echo once >> ledger; ' + HANG)}</Retry>")
    project.killed_during("step", "start", "flow.md", "--id", "r")
    assert project.cli("resolve", "r", "--fail", "--kill").code == 0
    assert (project.resume().status, project.lines()) == ("failed", ["once"])


def test_a_run_keeps_the_timeouts_of_its_start(project):
    project.write("flow.md", GATE + fence("sleep 300"))
    assert project.cli("start", "flow.md", "--id", "r", "--timeout-exec", "50ms", "--timeout", "1h").code == 2
    assert "timed out after 0.05s" in project.approve().failure.message


def test_a_block_that_reads_a_withheld_value_has_it_fetched(project):
    source = fence("echo hush | tr h b", 'bash secret idempotent exec as="r"') + GATE
    project.start(source + fence("return r.stdout.trim().length", "js eval"))
    assert project.approve().out.strip() == "4"
    assert "left out" in project.cli("start", "flow.md", "--dry-run").out


def test_an_ephemeral_block_waits_for_its_daemon_in_each_execution(project):
    daemon = fence("trap 'rm up' EXIT; sleep 0.2; touch up; sleep 300", "bash daemon exec")
    wait = fence("import os, time\nwhile not os.path.exists('up'): time.sleep(0.01)", "python ephemeral eval")
    project.start(daemon + wait + GATE + fence("test -e up"))
    assert (project.read("up"), (project.dir / "up").exists(), project.approve().status) == (
        "",
        False,
        "completed",
    )


def test_nothing_of_a_secret_block_is_stored(project):
    project.write("t", "9lairetamyek")
    project.env["TOKEN"] = "hunter2/Zq9/xY"
    block = fence("t = open('t').read(); pin = 193754 + 1; by_key = {t: 1}", "python secret eval")
    path = fence("import os, pathlib\npath = pathlib.Path(os.environ['TOKEN'])", "python eval")
    project.start(
        "---\nworkflow: {secrets: [TOKEN]}\n---\n" + block + path + fence("int(t[1:])", "python secret eval")
    )
    assert project.status().failure.message == "ValueError"
    assert [text for text in ("lairetamyek", "193755", "Zq9") if text in str(project.records())] == []


def test_ctrl_c_in_pure_work_lets_run_clean_up(project):
    slow = "<Loop max={100000}><If condition={(() => { for (let i = 0; i < 1e6; i++); })()}></If></Loop>"
    project.write(
        "flow.md", f"<Try>\n{fence('echo ready')}{slow}<Finally>\n{fence('echo f > ledger')}</Finally></Try>"
    )
    process = project.spawn("flow.md")
    until(lambda: process.stdout.readline() == b"ready\n")
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), project.lines()) == (130, ["f"])
