"""`--step` and `--detach`."""

import fcntl
import json
import os
import termios

import pytest

from support import graphs
from support.project import fence, until

NAMES = "one", "two", "three"
FORMS = {
    "flow.md": "".join(fence(f"echo {name} >> ledger", f"bash exec id={name}") for name in NAMES),
    "flow.json": json.dumps(
        {
            "steps": [
                {"id": n, "action": "shell.run", "with": {"script": f"echo {n} >> ledger"}} for n in NAMES
            ]
        }
    ),
    "graph.yaml": graphs.graph(*(graphs.shell(name, f"echo {name} >> ledger") for name in NAMES)),
}


@pytest.mark.parametrize("file", FORMS)
def test_run_skip_and_quit(project, file):
    project.write(file, FORMS[file])
    stepped = project.cli("start", file, "--id", "r", "--step", input=b"\nr\ns no need\nq\n")
    assert stepped.code == 130 and "  | echo three >> ledger" in stepped.err
    assert project.lines() == ["one"] and "tester skipped step two: no need" in stepped.err
    assert project.cli("resume", "r").code == 0 and project.lines() == ["one", "three"]


def test_values_are_shown_and_secrets_are_not(project):
    first = fence('printf "eu-$TOKEN"', 'bash exec as="v"')
    project.write("flow.md", "---\nworkflow: {secrets: [TOKEN]}\n---\n" + first + fence(": {v.stdout}"))
    stepped = project.cli("start", "flow.md", "--step", input=b"r\nr\n", env={"TOKEN": "it's-hunter2-42"})
    assert stepped.code == 0 and "eu-***" in stepped.err and "hunter2" not in stepped.err


def test_a_kill_at_the_question_leaves_nothing_in_doubt(project):
    project.write("flow.md", FORMS["flow.md"])
    reading, writing = os.pipe()
    os.write(writing, b"r\n")
    process = project.spawn("start", "flow.md", "--id", "r", "--step", stdin=reading)
    assert any(b"echo two" in line for line in process.stderr)
    process.kill()
    process.wait()
    os.close(reading)
    os.close(writing)
    assert project.cli("resume", "r").code == 0 and project.lines() == list(NAMES)


def test_stepping_needs_an_input(project):
    project.write("flow.md", FORMS["flow.md"])
    process = project.spawn("start", "flow.md", "--step")
    assert b"no terminal to ask" in process.communicate()[1] and not project.store.all_files()


def test_a_detached_run_is_in_a_session_of_its_own(project):
    waits = "echo $PPID > executor.pid; until test -e go; do sleep 0.02; done; echo done"
    project.write("flow.md", fence(waits))
    started = project.cli("start", "flow.md", "--id", "r", "--detach")
    assert started.code == 0 and "perdure logs r -f" in started.err
    executor = project.pid("executor")
    assert os.getsid(executor) == executor
    refused = project.cli("resume", "r", "--detach")
    assert refused.code == 1 and "already executing" in refused.err
    project.write("go", "")
    until(lambda: project.status("r").state == "completed")
    os.unlink(project.dir / "executor.pid")
    assert "done" in project.cli("logs", "r").out


def test_quitting_a_run_that_is_not_kept_offers_its_clean_up(project):
    work, clean_up = fence("echo work >> ledger"), fence("echo tidy >> ledger")
    project.write("flow.md", f"<Try>\n\n{work}\n<Finally>\n\n{clean_up}\n</Finally>\n</Try>\n")
    assert project.cli("run", "flow.md", "--step", input=b"q\nr\n").code == 130
    assert project.lines() == ["tidy"]
    assert project.cli("run", "flow.md", "--step", input=b"").code == 130
    assert project.lines() == ["tidy"]


@pytest.mark.slow
def test_closing_the_terminal_cuts_nothing_off(project):
    # The sleep is long enough for a progress line to be drawn.
    project.write("flow.md", fence("until test -e go; do sleep 0.02; done; sleep 0.5"))
    project.env["TERM"] = "xterm"
    ours, theirs = os.openpty()
    process = project.spawn(
        *("start", "flow.md", "--id", "r", "--detach"),
        **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    assert process.wait(30) == 0
    os.close(ours)
    project.write("go", "")
    until(lambda: project.status("r").state != "running")
    assert project.status("r").state == "completed"
