"""Kills the runner before and after everything that it commits, and checks the promise from outside."""

import itertools
import re
import signal
import sys

import pytest

from perdure.store.sqlite.database import run_exists
from support.project import CRASHING, PERDURE, Project, can_trace, fence


def step(name, words=""):
    return fence(f"echo {name} >> ledger; echo said-{name}", f"bash {words} exec id={name.split('-')[0]}")


RUNBOOK = f"""Start.
{step("first")}{step("safe", "idempotent")}<File path="note">kept</File>
{fence("echo hush | tr h b", 'bash secret idempotent exec as="token"')}<Each in={{[1, 2]}} let="n">
{step("each-{n}")}</Each>
<Loop max={{2}}><Let as="when" value={{Date.now()}} /></Loop>
<Approve>Go?</Approve>
{fence('[ {token.stdout} = "$(echo hush | tr h b)" ] && [ {when} -gt 0 ]', "bash idempotent exec")}
{step("last")}End <File path="note" />.
"""
LEDGER_NAMES = {"first": "first", "5[0].each": "each-1", "5[1].each": "each-2", "last": "last"}


def see_through(project, launcher):
    """Does what a careful operator would until the run ends. Returns the decisions, and the exit codes."""
    decisions, codes = [], []
    while len(codes) < 12:
        run = project.status() if run_exists(project.store.files("r")) else None
        if run is None:
            assert (project.lines(), project.cli("list").out) == ([], "no workflow runs\n")
            words = ["start", "flow.md", "--id", "r"]
        elif run.state == "completed":
            return decisions, codes
        elif run.state == "waiting":
            words = ["answer", "r", '{"approved": true}']
        elif run.state == "held":
            (hold,) = run.holds
            decisions.append("--done" if LEDGER_NAMES[hold.step] in project.lines() else "--again")
            words = ["resolve", "r", hold.step, decisions[-1]]
        else:
            (project.dir / "flow.md").unlink(missing_ok=True)
            words = ["resume", "r"]
        result = project.cli(*words, launcher=launcher)
        assert result.code != 1, result.err
        assert "workflow run:" not in result.err or run_exists(project.store.files("r"))
        codes.append(result.code)
    raise AssertionError(f"the run does not reach its end: {codes}")


@pytest.mark.parametrize(
    ("side", "name", "decided"),
    [("before", "SIGKILL", "--done"), ("after", "SIGKILL", "--again"), ("after", "SIGINT", None)],
)
@pytest.mark.slow
def test_a_crash_at_any_commit_repeats_nothing_and_strands_nothing(tmp_path, side, name, decided):
    all_decisions = []
    for point in itertools.count(1):
        (root := tmp_path / str(point)).mkdir()
        (countdown := root / "countdown").write_text(str(point))
        with Project(root) as project:
            project.write("flow.md", RUNBOOK)
            decisions, codes = see_through(project, [sys.executable, CRASHING, side, name, str(countdown)])
            ledger = project.lines()
            assert [line for line in ledger if line != "safe"] == list(LEDGER_NAMES.values()), point
            assert 1 <= ledger.count("safe") <= 2
            assert project.status().progress.close.payload.output.split() == ["Start.", "End", "kept."]
            assert project.cli("logs", "r").out.count("Start.") == 1
            all_decisions += decisions
        if int(countdown.read_text()) > 0:
            break
        assert name != "SIGKILL" or codes.count(-signal.SIGKILL) == 1
    assert point > 12
    # Each unsafe step has exactly one instant, on each side of a commit, at which it is in doubt.
    assert all_decisions == [decided] * len(LEDGER_NAMES) if decided else all_decisions == []


def trace(project, *words):
    log = project.root / "trace"
    calls = "trace=fsync,fdatasync,execve,pwrite64,rename,renameat,renameat2,write"
    project.cli(*words, launcher=["strace", "-f", "-y", "-s", "300", "-e", calls, "-o", str(log), *PERDURE])
    return log.read_text().splitlines()


@pytest.mark.skipif(not can_trace(), reason="needs strace")
def test_the_disk_is_synced_before_each_command_and_only_once(project):
    project.write("flow.md", "".join(f"Text {n}.\n" + fence(f"true step-{n}") for n in range(20)))
    letters = {
        "W": r"pwrite64\(\d+<[^>]*\.sqlite-wal>",
        "S": r"f(data)?sync\(\d+<[^>]*\.sqlite-wal>",
        "X": r"execve\(.*true step-\d+.*",
        "s": r"f(data)?sync\(\d+<[^>]*\.staging>",
        "r": r"rename.*\.staging",
        "d": r"f(data)?sync\(\d+<[^>]*/runs>",
        "!": r"write\(2.*workflow run:",
    }
    lines = trace(project, "start", "flow.md")
    seen = "".join(
        letter for line in lines for letter, pattern in letters.items() if re.search(pattern, line)
    )
    seen = re.sub(r"(W|X)\1+", r"\1", seen)
    # The run is on disk before it is reported. Then each intent is written, synced, and only then acted on.
    assert re.match(r"srd![WSd]*Sd?X(WSX){19}WS", seen), seen
