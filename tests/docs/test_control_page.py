"""The examples of the page on steering a run."""

import shlex

from markdown_it import MarkdownIt

from support.project import REPOSITORY, fence

PAGE = MarkdownIt("commonmark").parse((REPOSITORY / "docs/control.md").read_text())
SKIPPING, LOCKING = (each.content for each in PAGE if each.type == "fence")


def test_skipping(project):
    project.start(fence("exit 1", "bash exec id=announce") + fence("echo tag >> ledger"), id="release")
    results = [project.cli(*shlex.split(line)[1:]) for line in SKIPPING.splitlines()]
    assert [result.code for result in results] == [0, 0, 0]
    assert project.lines() == ["tag"] and "Sent by hand" in results[-1].out


def test_a_lock_that_stays(project):
    assert project.start(LOCKING, file="migrate.yaml").status == "failed"
    assert "perdure unlock r" in project.cli("start", "migrate.yaml").err
