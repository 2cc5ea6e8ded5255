"""A new run never takes steps as done without the files that they left."""

from support.project import fence

GATE = '<Approve id="gate">Go on?</Approve>\n'
SOURCE = (
    '<Cwd as="home" />\n' + fence("true", "bash exec id=first") + "<TempDir>\n"
    + fence("echo made > file; ln -s file link; mkfifo pipe") + GATE
    + fence("cat link >> {home}/ledger") + "</TempDir>\n"
)  # fmt: skip


def test_a_temporary_folder_comes_along_with_its_files(project):
    project.start(SOURCE)
    assert project.cli("fork", "r", "--at", "gate", "--id", "s").code == 2
    project.cli("delete", "r")
    project.answer({"approved": True}, "s")
    assert (project.resume("s").status, project.lines()) == ("completed", ["made"])


def test_a_fork_into_a_temporary_folder_that_is_gone_is_refused_and_told_where_to_fork(project):
    project.start(SOURCE)
    project.approve()
    refused = project.cli("fork", "r", "--at", "gate")
    assert (refused.code, "<TempDir> at flow.md:5:1 would be empty" in refused.err) == (1, True)
    assert project.cli("fork", "r", "--at", refused.err.split()[-1], "--id", "s").code == 2
    assert "link: No such file" in project.cli("fork", "r", "--at", "gate", "--force").err


def test_a_retry_does_not_go_on_in_whichever_directory_it_is_typed_in(project):
    home = project.write("home/file", "").parent
    project.start(fence("test -e fixed"), directory=home)
    project.write("fixed", "")
    home.rename(project.dir / "moved")
    refused = project.cli("retry", "r")
    assert (refused.code, "is gone; name the one in which to go on with --dir" in refused.err) == (1, True)
    assert project.cli("retry", "r", "--dir", ".").code == 0
