"""Systems that lack something which a developer's machine has."""

import sqlite3

import pytest

from support.in_process import call


@pytest.mark.parametrize(
    "line",
    [
        "start flow.md",
        "run flow.md",
        "resume r",
        "status r",
        "status --artifact r.xmd",
        "list",
        "export r -o other.xmd",
        "delete r",
        "prune --older-than 1d",
    ],
)
def test_an_old_sqlite_is_named_with_the_remedy(project, monkeypatch, line):
    project.start("Hello.\n")
    call(project, "export", "r", "-o", "r.xmd")
    stored = project.stored()
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    refused = call(project, *line.split())
    assert (refused.code, refused.out, project.stored()) == (1, "", stored)
    assert "has SQLite 3.34.1, and perdure needs 3.37 or later. Upgrade" in refused.err


def test_time_zones_are_known_where_the_system_has_none(project):
    words = "cron", "30 2 * * *", "--after", "2025-07-01T00:00:00Z", "--count", "1", "--timezone"
    bare = {"PYTHONTZPATH": ""}
    assert project.cli(*words, "Europe/Berlin", env=bare).out.strip() == "2025-07-01T00:30:00Z"
    assert "did you mean Europe/Berlin?" in project.cli(*words, "Europe/Berln", env=bare).err
