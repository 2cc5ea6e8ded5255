"""The screen that the page on the command line shows is the one that its commands print."""

import re
import shutil

import pytest

from support.project import REPOSITORY


def outline(screen):
    """The heading, and each step's sign, name and standing."""
    heading, steps = screen.split("\n\n")[:2]
    return heading, [row.split()[:3] for row in steps.splitlines()]


@pytest.mark.slow
def test_seeing_where_a_run_stands(project):
    page = (REPOSITORY / "docs/command-line.md").read_text()
    script, screen = re.findall(r"^```\w+\n(.*?)^```", page, re.M | re.S)
    shutil.copytree(REPOSITORY / "examples/release", project.dir, dirs_exist_ok=True)
    assert (
        project.cli("start", "prepare-release.md", "--id", "release-1.4.0", "--props-version", "1.4.0").code
        == 2
    )
    listed, status, history = (project.cli(*line.split()[1:]).out for line in script.splitlines())
    assert outline(status) == outline(screen)
    assert "Release greeter  gate" in listed and "gate asked for approval" in history
