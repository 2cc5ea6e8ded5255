"""Version-1 runs written by xmd 0.8.1, beside what xmd itself printed for them."""

import json
import shutil

import pytest

from support.project import REPOSITORY

DATA = REPOSITORY.parent / "shared" / "data" / "xmd-v1"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the runs written by xmd")


def adopt(project, name):
    project.store.root.mkdir(exist_ok=True)
    (source,) = (DATA / name).glob("*.sqlite")
    shutil.copyfile(source, project.store.root / source.name)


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


def test_a_version_1_run_is_answered_but_neither_executed_nor_converted(project):
    adopt(project, "d-suspended")
    project.write("flow.md", "hello")
    before = project.stored()
    assert "LegacyWorkflowSourceReaderUnavailableError" in project.cli("resume", "d-suspended").err
    assert "differs in its definition" in project.cli("start", "flow.md", "--id", "d-suspended").err
    assert project.stored() == before
    assert project.cli("answer", "d-suspended", '{"approved": true}').code == 0
    assert project.sql("PRAGMA user_version", id="d-suspended") == [(1,)]
    assert project.sql("PRAGMA journal_mode", id="d-suspended") == [("delete",)]
