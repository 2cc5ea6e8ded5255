"""The examples do what they say."""

import json
import shutil
import sys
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


@pytest.mark.slow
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


def test_the_refund_is_paid_exactly_once(project):
    copied(project, "refund")
    assert project.cli("test").out.endswith("3 passed, 0 failed\n")
    project.env["SHOP_TOKEN"] = "let-me-in"
    shop = project.spawn("shop.py", launcher=[sys.executable])
    project.env |= {
        "SHOP_URL": shop.stdout.readline().decode().strip(),
        "no_proxy": "127.0.0.1",
    }
    start = ("start", "refund.yaml", "--props-order")
    assert project.cli(*start, "A1", "--id", "r").json() == {"refund": "R1", "cents": 4200}
    assert len(project.records("outcome_unknown")) == 1
    assert project.cli(*start, "A1").json() == {"refund": "R1", "cents": 0}
    assert project.cli(*start, "B2", "--id", "large").code == 2
    assert project.cli("send", "refund.approved", '{"order": "B2"}').code == 0
    assert project.cli("resume", "large").json() == {"refund": "R2", "cents": 99000}
    shop.kill()
    assert shop.stdout.read() == b"paid 4200 cents as R1\npaid 99000 cents as R2\n"
