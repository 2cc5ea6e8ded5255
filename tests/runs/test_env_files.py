"""`--env-file`: a run remembers where its variables come from, and never their values."""

import pytest

import perdure
from support.graphs import graph, shell
from support.project import fence

CHECK = fence('echo "$TOKEN $URL" >> ledger; echo "$TOKEN"')
MATTER = "---\nworkflow: {secrets: [TOKEN]}\n---\n"
FLOW = f"{MATTER}{CHECK}<Approve>Go?</Approve>\n{CHECK}{fence('test -e ok')}{CHECK}"


def test_each_execution_reads_the_files_again(project):
    project.write("flow.md", FLOW)
    project.write("a.env", "# ours\nexport TOKEN='pa${ss}word-1'\nHOST=overridden\n")
    project.write("b.env", 'HOST=far-away\nURL="x://${HOST}"\n')
    files = "--env-file", "a.env", "--env-file", "b.env"
    assert "***" in project.cli("start", "flow.md", "--id", "r", *files, env={"URL": "stale"}).out
    project.answer({"approved": True})
    project.write("a.env", "TOKEN=password-2\n")
    assert project.cli("resume", "r", cwd=project.root).code == 1
    project.write("ok", "")
    assert project.cli("retry", "r", cwd=project.root).code == 0
    assert project.lines() == ["pa${ss}word-1 x://far-away", *["password-2 x://far-away"] * 2]
    assert not any(b"word-" in content or b"far-away" in content for content in project.stored().values())


def test_a_resume_without_its_file_is_refused_until_it_is_given_another(project):
    project.write("flow.md", FLOW)
    file = project.write("a.env", "TOKEN=password-1\n")
    perdure.start(
        project.dir / "flow.md", run_id="r", env_files=[file], directory=project.dir, store=project.store.root
    )
    file.rename(project.dir / "b.env")
    assert "name another with --env-file" in project.cli("resume", "r").err
    assert project.cli("resume", "r", "--env-file", "b.env").code == 2
    assert project.cli("resume", "r").code == 2


def test_a_graph_and_a_run_that_is_not_kept_take_one(project):
    project.write("flow.yaml", graph(shell("a", "echo $WORD >> ledger")))
    project.write(".env", "WORD=hello\n")
    assert project.cli("run", "flow.yaml", "--env-file", ".env").code == 0
    assert project.lines() == ["hello"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "No such file"),
        ("A=1\n\nhush hush\n", "line 3 "),
        ("A='hush\n", "line 1 "),
        (b"A=\xff", "UTF-8"),
    ],
)
def test_a_bad_file_refuses_the_start(project, content, said):
    project.write("flow.md", CHECK)
    if content:
        project.write(".env", content)
    result = project.cli("start", "flow.md", "--env-file", ".env")
    assert said in result.err and "hush" not in result.err
    assert (result.code, project.cli("list").out) == (1, "no workflow runs\n")
