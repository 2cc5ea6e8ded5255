"""What a killed writer leaves behind is gone after the next one, and what a live one needs is not."""

import errno
import os
import sys

import pytest

from perdure import temporary
from support.in_process import call
from support.project import fence, is_running, until

KILLED_AT = """
import os, signal, sys
from perdure.cli.main import main
setattr(os, sys.argv.pop(1), lambda *_: signal.raise_signal(signal.SIGKILL))
main()
"""


def killed_at(project, function, *words):
    """Kills the command when it first calls that function of `os`."""
    assert project.cli(function, *words, launcher=[sys.executable, "-c", KILLED_AT]).code == -9


def hidden(folder):
    return [name for name in os.listdir(folder) if name.startswith(".")]


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(("command", "suffix"), [("export", ".xmd"), ("report", ".html")])
@pytest.mark.parametrize("next_name", ["first", "other"])
def test_the_next_output_in_a_folder_removes_what_a_killed_one_left(project, command, suffix, next_name):
    project.start("Hello.\n")
    killed_at(project, "link", command, "r", "-o", f"first{suffix}")
    assert len(hidden(project.dir)) == 1
    assert call(project, command, "r", "-o", f"{next_name}{suffix}").code == 0
    assert sorted(os.listdir(project.dir)) == sorted(["flow.md", f"{next_name}{suffix}"])


def test_an_export_needs_no_hard_links(project, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    project.start("Hello.\n")
    monkeypatch.setattr(os, "link", refuse)
    assert call(project, "export", "r", "-o", "a.xmd").code == 0
    assert (call(project, "logs", "--artifact", "a.xmd").out, hidden(project.dir)) == ("Hello.\n", [])
    with pytest.raises(FileExistsError):
        temporary.move_without_replacing(project.dir / "flow.md", project.dir / "a.xmd")


def test_two_writers_of_one_file_leave_each_other_alone(tmp_path):
    with (
        temporary.staged_file(tmp_path / "a") as (_, first),
        temporary.staged_file(tmp_path / "a") as (_, second),
    ):
        temporary.remove_staged_files(tmp_path)
        assert sorted(hidden(tmp_path)) == sorted({first.name, second.name})
        assert first != second
    assert hidden(tmp_path) == []


def test_a_leftover_that_is_also_a_finished_file_is_not_written_into(tmp_path):
    """A kill between the link and the unlink leaves one file under both names."""
    with temporary.staged_file(tmp_path / "a") as (_, staged):
        pass
    (tmp_path / "finished").write_text("finished")
    os.link(tmp_path / "finished", staged)
    with temporary.staged_file(tmp_path / "a") as (file, again):
        file.write(b"new")
    assert (again, (tmp_path / "finished").read_text(), hidden(tmp_path)) == (staged, "finished", [])


def test_a_decision_that_is_given_again_replaces_the_one_that_was_cut_off(project):
    project.start("<Approve>Go?</Approve>\n")
    killed_at(project, "replace", "answer", "r", '{"approved": true}')
    assert len(hidden(project.store.files("r").inbox)) == 1
    assert project.approve().status == "completed"
    assert not project.store.files("r").beside.exists()


def test_prune_removes_what_a_killed_start_left(project):
    project.start("Hello.\n")
    before = project.stored()
    killed_at(project, "replace", "start", "flow.md")
    assert call(project, "prune", "--older-than", "1d", "--dry-run").code == 0
    assert len(list(project.store.root.glob("*.staging"))) == 1
    assert call(project, "prune", "--older-than", "1d").code == 0
    assert project.stored() == before


def test_the_store_of_a_killed_run_lasts_until_its_command_has_ended(project, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    project.env["TMPDIR"] = str(scratch)
    project.write("long.md", fence("echo $$ > step.pid; until [ -e go ]; do sleep 0.02; done"))
    project.write("short.md", "Hello.\n")
    pid = project.killed_during("step", "run", "long.md")
    assert (project.cli("run", "short.md").code, len(os.listdir(scratch))) == (0, 1)
    project.write("go", "")
    until(lambda: not is_running(pid))
    assert (project.cli("run", "short.md").code, os.listdir(scratch)) == (0, [])


def test_a_temporary_folder_that_is_in_use_is_kept(tmp_path):
    with temporary.temporary_folder("test", tmp_path) as first, temporary.temporary_folder("test", tmp_path):
        assert (first.is_dir(), len(os.listdir(tmp_path))) == (True, 2)
    assert os.listdir(tmp_path) == []
