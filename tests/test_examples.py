"""The examples do what they say."""

import json
import shutil
import zipfile

import pytest

from support.graphs import artifact, build, states
from support.project import REPOSITORY


def copied(project, name):
    shutil.copytree(
        REPOSITORY / "examples" / name,
        project.dir,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("dist", "out", ".perdure"),
    )


@pytest.mark.skipif(not shutil.which("pandoc"), reason="needs pandoc")
def test_the_book(project):
    copied(project, "book")
    manifest = build(project, "--jobs", "2", file="book.yaml")
    for role in ("web", "ebook", "figures"):
        found = artifact(manifest, role)
        assert (found["validation"], found["hygiene"]["status"]) == ("valid", "passed")
    with zipfile.ZipFile(project.dir / "dist/book.epub") as book:
        assert any(b"lidded pot" in book.read(name) for name in book.namelist())
    assert "lidded pot" in project.read("dist/book.html")
    assert json.loads(project.read("dist/figures.json"))["chapters"] == 3
    assert project.cli("verify", "dist", "--strict").code == 0

    project.write("style.html", "<style>p { color: brown; }</style>")
    again = states(build(project, file="book.yaml"))
    assert [step for step, state in again.items() if state != "reused"] == ["web"]

    project.write("chapters/4-next.md", "# Project Falcon\n")
    blocked = build(project, file="book.yaml", code=1)
    assert (blocked["state"], blocked["artifact_manifest"]["outputs"]) == ("partial", ["bundle:figures.json"])


def test_the_scenarios(project):
    copied(project, "scenarios")
    told = project.cli(
        "matrix", "run", "staffing.yaml", "--jobs", "2", "--workdir", "out", "--summary"
    ).json()
    waits = {
        path.parent.name: path.read_text().split()[1].split(",") for path in project.dir.rglob("wait.csv")
    }
    assert told["succeeded_count"] == len(waits) == 6
    for simulated, predicted in waits.values():
        assert float(simulated) == pytest.approx(float(predicted), rel=0.1)
    assert float(waits["agents-four_load-peak"][1]) == pytest.approx(4.473, abs=0.001)
