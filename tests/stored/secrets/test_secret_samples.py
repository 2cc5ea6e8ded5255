"""Stored runs that hold secrets go on to their ends."""

import tarfile
from pathlib import Path

import pytest

from stored.secrets.write_sample import ENVIRONMENT


def unpack(project, semantics):
    with tarfile.open(Path(__file__).with_name(f"semantics-{semantics}.tar.xz")) as archive:
        for member in archive:
            if member.isfile():
                project.write(f"../{member.name}", archive.extractfile(member).read())
    project.env |= ENVIRONMENT
    project.write("source", "second-password")


def approve(project, run):
    project.answer({"approved": True}, run)
    return project.resume(run, directory=project.dir)


def finish(project, run):
    while project.status(run).waits:
        approve(project, run)
    assert project.status(run).state == "completed"


@pytest.mark.parametrize(("run", "uses"), [("unused", 2), ("used", 1)])
def test_a_value_that_was_never_sealed_is_fetched_again_once_and_on_a_decision(project, run, uses):
    unpack(project, 1)
    approve(project, run)
    while project.status(run).waits:
        approve(project, run)
    assert ([hold.code for hold in project.status(run).holds], project.lines()) == (
        ["flow.value_withheld"],
        [],
    )
    assert project.cli("resolve", run, "--again").code == 0
    project.resume(run)
    project.write("source", "third-password")
    finish(project, run)
    assert (project.lines(), project.lines("used")) == (["fetched"], ["second-password"] * uses)


@pytest.mark.parametrize(("run", "uses"), [("unused", 2), ("used", 1)])
def test_a_sealed_value_opens(project, run, uses):
    unpack(project, 2)
    finish(project, run)
    assert (project.lines(), project.lines("used")) == ([], ["first-password"] * uses)


@pytest.mark.parametrize("semantics", [1, 2])
def test_a_file_that_holds_a_secret_outlasts_its_run(project, semantics):
    unpack(project, semantics)
    project.answer({"approved": True}, "file")
    assert project.resume("file").out.split() == ["is", "***"]
    assert project.cli("files", "file", "--to", "out").code == 0
    assert project.read("out/key") == "is sample-token-value\n"
