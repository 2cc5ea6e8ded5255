"""Runs of semantics 1 keep what they recorded, and their gates and clean-up follow today's rules."""

import tarfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def sample(project):
    with tarfile.open(Path(__file__).with_name("semantics-1.tar.xz")) as archive:
        for member in archive:
            project.write(f"../{member.name}", archive.extractfile(member).read())


def test_an_approval_covers_a_plain_retry_and_no_other_props(project):
    project.write("fixed", "")
    changed = project.cli("retry", "approved", "--dir", ".", "--props-target", "prod")
    assert (changed.code, 'is now "prod"' in changed.err, project.lines()) == (2, True, [])
    assert (project.cli("retry", "approved", "--dir", ".", "--force").code, project.lines()) == (
        0,
        ["staging"],
    )


def test_cancelling_runs_the_clean_up(project):
    project.resume("guarded", directory=project.dir)
    assert (project.cli("cancel", "guarded").code, project.lines()) == (0, ["unlock"])


def test_an_error_that_was_caught_keeps_its_message(project):
    project.answer({"approved": True}, "caught")
    assert project.resume("caught", directory=project.dir).status == "completed"
    assert project.lines() == ["Command failed (exit 4)"]
