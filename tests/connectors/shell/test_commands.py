import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from perdure import limits
from perdure.connectors.shell import process_group
from perdure.connectors.shell.process_group import ProcessGroup
from perdure.connectors.shell.spawn import launch
from support.project import PERDURE, fence, is_running, until

FAMILY = "sleep 300 & echo $! > child.pid; wait"
STUBBORN = "trap '' TERM; " + FAMILY


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("block", "message"),
    [
        (fence("false | cat"), "Command failed (exit 1)"),
        (fence("false; echo on"), "Command failed (exit 1)"),
        (fence("echo half; echo why >&2; exit 3", "bash silent exec"), "Command failed (exit 3): why"),
        (fence("read -r code"), "Command failed (exit 1)"),
        (fence("yes | head -0"), "add the `lax` modifier"),
        (fence("kill -9 $$"), "ended by SIGKILL, and may have taken effect"),
        (fence("true\nnosuchcommand"), "line 2: nosuchcommand"),
        (fence("if"), "syntax error"),
    ],
)
def test_a_failing_command_fails_the_run_and_its_replay(project, block, message):
    for execution in (project.start(block), project.start()):
        assert (execution.status, execution.out) == ("failed", "")
        assert message in execution.failure.message


def test_lax_is_plain_bash(project):
    assert project.start(fence("false; yes | head -1", "bash lax exec")).out == "y\n"


def test_only_an_interactive_command_reads_standard_input(project):
    project.write("flow.md", fence("cat") + fence('read -r a; echo "got $a"', "bash interactive exec"))
    assert project.cli("start", "flow.md", input=b"typed\n").out == "got typed\n"


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("script", [FAMILY, STUBBORN])
def test_a_timeout_ends_the_whole_group_and_fails_the_run(project, script):
    failure = project.start(fence(script, "bash timeout=1500ms exec")).failure
    assert failure.message == "Step timed out after 1.5s; it may have taken effect"
    assert not is_running(project.pid("child"))


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    ("number", "script"),
    [(signal.SIGINT, FAMILY), (signal.SIGTERM, FAMILY), (signal.SIGHUP, FAMILY), (signal.SIGINT, STUBBORN),
     (signal.SIGTERM, "trap 'exit 0' TERM; " + FAMILY)],
)  # fmt: skip
def test_a_signal_ends_the_whole_group_and_the_next_resume_holds(project, number, script):
    project.write("flow.md", fence(script))
    process = project.spawn(
        "start", "flow.md", "--id", "r", preexec_fn=lambda: signal.signal(1, signal.SIG_DFL)
    )
    child = project.pid("child")
    process.send_signal(number)
    assert (process.wait(), is_running(child)) == (130, False)
    assert process.stderr.read().endswith(b"perdure resume r\nworkflow status: interrupted\n")
    assert project.status().state == "stopped"
    assert project.cli("resume", "r").code == 4


def test_cancel_stops_a_live_run(project):
    project.write("flow.md", fence(FAMILY) + fence("echo > ledger"))
    process = project.spawn("start", "flow.md", "--id", "r")
    child = project.pid("child")
    assert "step: 1 (flow.md:1:1)" in project.cli("status", "r", "--verbose").out
    assert project.cli("cancel", "r", "--reason", "enough").out == "workflow cancel: r (cancelled)\n"
    assert (process.wait(), is_running(child), project.lines()) == (3, False, [])
    assert project.records("cancel_request")[0]["description"]["perdure"]["by"]["reason"] == "enough"


@pytest.mark.parametrize(("stop", "code"), [("signal", 130), ("cancel", 3)])
def test_pure_work_can_be_stopped(project, stop, code):
    slow = "(() => { for (let i = 0; i < 1e6; i++); })()"
    project.write("flow.md", f"<Loop max={{100000}}><If condition={{{slow}}}>x</If></Loop>")
    process = project.spawn("start", "flow.md", "--id", "r")
    assert process.stderr.readline() == b"workflow run: r\n"
    process.send_signal(signal.SIGINT) if stop == "signal" else project.cli("cancel", "r")
    assert process.wait(30) == code


@pytest.mark.parametrize("background", ["sleep 300", "yes >&2"])
def test_a_step_ends_when_its_shell_does(project, background):
    project.write(
        "flow.md",
        fence(f"{background} & echo $! > child.pid; echo one") + fence("kill -0 $(cat child.pid); echo two"),
    )
    result = project.cli("start", "flow.md")
    assert (result.code, result.out) == (0, "one\ntwo\n")


def test_both_streams_may_fill_their_pipes_with_bytes_that_are_not_text(project):
    project.write("flow.md", fence("head -c 65537 /dev/zero | tr '\\0' '\\377' | tee /dev/stderr"))
    out, err = project.spawn("start", "flow.md", "--id", "r").communicate()
    assert (out, err.count(b"\xff")) == (b"\xff" * 65537, 65537)
    assert project.records("exec")[0]["result"]["value"]["stderr"] == "\ufffd" * 65537


@pytest.mark.slow
def test_output_of_any_size_streams_in_bounded_memory_and_the_cut_is_stated(project):
    size = 200 * limits.MIB
    project.write(
        "flow.md", fence(f"echo first; head -c {size} /dev/zero; du -sk $PERDURE_RUNS > spooled; echo last")
    )
    measured = "import resource, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL);"
    measured += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    peak = int(
        project.cli("start", "flow.md", "--id", "r", launcher=[sys.executable, "-c", measured, *PERDURE]).out
    )
    assert peak * (1 if sys.platform == "darwin" else 1024) < 80 * limits.MIB
    assert int(project.read("spooled").split()[0]) * 1024 < 2 * limits.SPOOL_BYTES
    kept = project.cli("logs", "r").out.replace("\0", "")
    assert (
        kept
        == f"first\n\n[perdure: {size + 11 - limits.RETAINED_BYTES:,} bytes of output are cut here]\nlast\n"
    )


@pytest.mark.slow
def test_a_captured_value_is_whole_or_refused(project):
    fits = fence(f"head -c {2 * limits.RETAINED_BYTES} /dev/zero", 'bash exec as="r"')
    project.start(
        fits
        + '<Approve>?</Approve><Let as="n" value={r.stdout.length} />{n}\n'
        + fence("yes", 'bash exec as="r"')
    )
    execution = project.approve()
    assert execution.out == f"{2 * limits.RETAINED_BYTES}\n"
    assert "more than 16 MiB into a value" in execution.failure.message


def test_a_reader_that_goes_away_does_not_stop_the_run(project):
    project.write("flow.md", fence("seq 100000") + fence("echo end > ledger"))
    process = project.spawn("start", "flow.md")
    process.stdout.close()
    assert (process.wait(), project.lines()) == (0, ["end"])


def test_a_command_whose_executor_dies_at_the_gate_never_runs(project):
    process, gate = launch({"command": ["bash", "-c", "echo ran > ledger"]}, project.dir, project.env)
    os.close(gate)
    process.communicate()
    assert (process.returncode, project.lines()) == (1, [])


@pytest.mark.parametrize("proc", [process_group.PROC, Path("/no/proc")], ids=["proc", "ps"])
def test_a_group_is_known_by_more_than_its_number(monkeypatch, proc):
    monkeypatch.setattr(process_group, "PROC", proc)
    with subprocess.Popen(["sleep", "300"], start_new_session=True) as process:
        group = ProcessGroup.led_by(process.pid)
        try:
            assert group.may_be_alive()
            for impostor in (replace(group, boot="another"), replace(group, started=group.started - 1000)):
                assert not impostor.may_be_alive()
                assert process_group.end_all([impostor]) == []
            assert is_running(process.pid)
        finally:
            process.kill()
        until(lambda: not is_running(process.pid))
        assert not group.may_be_alive()  # It has not been reaped, and a zombie does nothing.


def test_a_shutdown_that_reaches_the_command_first_leaves_it_in_doubt(project):
    project.write("flow.md", fence("echo $$ > step.pid; exec sleep 300", 'bash exec as="r"'))
    process = project.spawn("start", "flow.md", "--id", "r")
    os.kill(project.pid("step"), signal.SIGTERM)
    process.terminate()
    assert (process.wait(), project.cli("resume", "r").code) == (130, 4)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(("stop", "code"), [("timeout", 1), ("signal", 130), ("cancel", 3)])
def test_a_reader_that_does_not_read_holds_up_no_stop(project, stop, code):
    script = "head -c 100000 /dev/zero; echo $$ > step.pid; exec sleep 300"
    project.write("flow.md", fence(script, "bash timeout=1s exec" if stop == "timeout" else "bash exec"))
    process = project.spawn("start", "flow.md", "--id", "r")
    pid = project.pid("step")
    if stop != "timeout":
        process.terminate() if stop == "signal" else project.cli("cancel", "r")
    until(lambda: not is_running(pid))
    process.communicate()
    assert process.returncode == code
