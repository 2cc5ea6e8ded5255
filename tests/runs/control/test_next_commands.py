"""Each command that `status` recommends is accepted."""

import re
import shlex
import shutil

import pytest

from support.project import fence

WORK, FAILS = fence("echo work >> ledger"), fence("test -e fixed")
CLEANED = f"<Try>\n\n{WORK}{FAILS}\n<Finally>\n\n{fence('echo undo >> ledger')}\n</Finally>\n</Try>\n"
LOCKED = "---\nworkflow:\n  lock: {key: db, keep_on_failure: true}\n---\n" + FAILS


def retry_and_delete(project):
    project.cli("retry", "r", "--id", "s")
    assert project.cli("delete", "s").code == 0


CASES = {
    "failed": (WORK + FAILS, None),
    "cleaned up": (CLEANED, None),
    "locked": (LOCKED, None),
    "at a gate": ("<Approve>Go?</Approve>\n", None),
    "retried": (FAILS, lambda project: project.cli("retry", "r")),
    "its retry is deleted": (FAILS, retry_and_delete),
    "the failed step is edited": (WORK + FAILS, lambda project: project.write("flow.md", WORK + fence(":"))),
    "a done step is edited": (WORK + FAILS, lambda project: project.write("flow.md", fence(":") + FAILS)),
}


def recommended(text):
    return [shlex.split(line)[1:] for line in re.findall(r"(?m)^ +(perdure .*)$", text)]


@pytest.mark.parametrize(
    "case", [name if name == "cleaned up" else pytest.param(name, marks=pytest.mark.slow) for name in CASES]
)
def test_each_is_accepted(project, case):
    source, then = CASES[case]
    project.start(source)
    if then:
        then(project)
    project.write("fixed", "")
    commands = recommended(project.cli("status", "r").out)
    assert commands
    saved = shutil.copytree(project.store.root, project.root / "saved")
    for words in commands:
        shutil.rmtree(project.store.root)
        shutil.copytree(saved, project.store.root)
        result = project.cli(*words)
        assert result.code != 1, (words, result.err)


def test_a_refused_resume_does_not_send_one_to_a_refused_retry(project):
    project.start(CLEANED)
    refusal = project.cli("resume", "r").err
    assert "perdure status r" in refusal and "perdure retry" not in refusal
