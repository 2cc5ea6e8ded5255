"""Version-1 runs written by xmd 0.8.1, beside what xmd itself printed for them."""

import json
import shutil
import subprocess

import pytest

from support.project import REPOSITORY

DATA = REPOSITORY.parent / "shared" / "data" / "xmd-v1"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the runs written by xmd")


def adopt(project, name):
    project.store.root.mkdir(exist_ok=True)
    (source,) = (DATA / name).glob("*.sqlite")
    shutil.copyfile(source, project.store.root / source.name)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", sorted(path.parent.name for path in DATA.glob("*/status.json")))
def test_status_and_history_are_xmds(project, name):
    adopt(project, name)
    before = project.stored()
    expected = json.loads((DATA / name / "status.json").read_text())
    status = project.cli("status", name, "--json").json()
    assert json.dumps({member: status[member] for member in expected}) == json.dumps(expected)
    assert (
        project.cli("history", name, "--json").out.strip()
        == (DATA / name / "history.json").read_text().strip()
    )
    assert project.cli("history", name).code == project.cli("status", name).code == 0
    assert project.stored() == before


@pytest.fixture
def clone(project):
    subprocess.run(["git", "clone", "-q", DATA / "repo.bundle", project.root / "clone"], check=True)
    return str(project.root / "clone")


def words(text):
    return sorted(line.strip() for line in text.splitlines() if line.strip())


@pytest.mark.sampled(every=9)
@pytest.mark.parametrize("name", sorted(path.parent.name for path in DATA.glob("*/status.json")))
def test_it_exports_and_its_artifact_reports_the_same(project, clone, name):
    adopt(project, name)
    before = project.stored()
    assert project.cli("export", name, "--output", "a.xmd", "--dir", clone).code == 0
    status, stored = (
        project.cli("status", *each, "--json").json() for each in (["--artifact", "a.xmd"], [name])
    )
    assert all(
        status[key] == stored[key]
        for key in ("record", "executions", "journalFrontier", "currentWorkspaceRootId")
    )
    history = project.cli("history", "--artifact", "a.xmd", "--json").json()["entries"]
    assert (history, project.stored()) == (json.loads((DATA / name / "history.json").read_text()), before)
    if stored["record"]["status"] == "completed":
        replay = project.cli("resume", name, "--dir", clone, "--raw")
        assert (replay.code, replay.out) == (0, history[-1]["event"]["result"]["value"]["output"])


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", ["c-interrupted", "c-killed", "c-killed-files"])
def test_it_resumes_to_xmds_text_and_stays_version_1(project, clone, name):
    adopt(project, name)
    result = project.cli("resume", name, "--dir", clone)
    assert (result.code, words(result.out)) == (0, words((DATA / name / "resume.stdout").read_text()))
    assert ("no intents" in result.err, list(project.dir.iterdir())) == (True, [])
    assert project.sql("PRAGMA user_version", id=name) == [(1,)]
    assert project.sql("PRAGMA journal_mode", id=name) == [("delete",)]
    assert (
        project.cli("export", name, "--output", "a.xmd").code
        == project.cli("files", "--artifact", "a.xmd").code
        == 0
    )


def test_a_run_that_waits_through_effection_is_answered_but_not_executed(project, clone):
    adopt(project, "d-suspended")
    project.write("flow.md", "hello")
    before = project.stored()
    assert "LegacyWorkflowSourceUnavailableError" in project.cli("resume", "d-suspended").err
    assert "Effection is not supported" in project.cli("resume", "d-suspended", "--dir", clone).err
    assert "differs in its definition" in project.cli("start", "flow.md", "--id", "d-suspended").err
    assert project.stored() == before
    assert project.cli("answer", "d-suspended", '{"approved": true}').code == 0


def test_a_failed_run_is_retried_as_a_version_2_run(project, clone):
    adopt(project, "b-failed-exec")
    source = (project.root / "clone/flows/failed-exec.md").read_text().replace("exit 7", "cat before.txt")
    project.write("changed.md", source.replace("written", "other"))
    assert "differs" in project.cli("retry", "b-failed-exec", "changed.md").err
    project.write("fixed.md", source)
    result = project.cli("retry", "b-failed-exec", "fixed.md", "--id", "r")
    assert (result.code, "written" in result.out, project.sql("PRAGMA user_version")) == (0, True, [(2,)])


def test_the_artifact_of_format_1_has_its_known_identity(project):
    status = project.cli("status", "--artifact", str(DATA.parent / "format1.xmd"), "--json").json()
    assert (
        status["artifact"]["identity"] == "02dc7d81e0cd6c4712a4f9aeb2b38535c641cd8658f16dd212caf4993bfc74ca"
    )
    assert project.cli("files", "--artifact", str(DATA.parent / "format1.xmd"), "--to", "out").code == 0
    assert project.read("out/workspace/shared.txt") == "shared between both roots\n"


def test_a_fork_checks_eval_blocks_and_tells_of_a_step_that_may_have_begun(project, clone):
    for name in ("h-eval", "c-killed"):
        adopt(project, name)
        project.cli("export", name, "--output", f"{name}.xmd", "--dir", clone)
    assert "Total 9 cm" in project.cli("fork", "--artifact", "h-eval.xmd").out
    project.write("new.md", (project.root / "clone/flows/eval.md").read_text().replace("[2, 3, 4]", "[5]"))
    assert "differs at new.md" in project.cli("fork", "--artifact", "h-eval.xmd", "new.md").err
    assert "no intents" in project.cli("fork", "--artifact", "c-killed.xmd").err
    at = project.cli("history", "c-killed", "--json").json()[-1]["eventId"]
    assert project.cli("fork", "c-killed", "--at", at, "--dir", clone).code == 0
