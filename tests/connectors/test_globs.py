"""Listing files by pattern."""

import pytest

from perdure.connectors.globs import matching


@pytest.mark.parametrize("exclude", ["build", "./build/", "build/**", "**/build", "b*d"])
def test_an_exclude_that_matches_a_folder_excludes_what_is_under_it(project, exclude):
    for name in ("build/deep/a.txt", "build/b.txt", "builder/c.txt"):
        project.write(name, "")
    assert matching(project.dir, ["**/*.txt"], [exclude]) == ["builder/c.txt"]
