"""The index says what the runs do, whatever has happened to them or to it."""

import os
import stat
import time

import pytest

from perdure.runs import index_rows, run_index
from perdure.runs.run_index import Query
from perdure.store.sqlite import index
from support.project import fence

GATED = "<Approve>Go?</Approve>"


def listed(project, **query):
    return run_index.ask(project.store, lambda index: index.listing(Query(**query)))


def states(project, **query):
    return {each.run_id: each.state for each in listed(project, **query).entries}


def age(project):
    """Files that have only just changed are never trusted."""
    for path in project.store.root.rglob("*"):
        os.utime(path, (time.time() - 60,) * 2)


@pytest.fixture
def reads(monkeypatch):
    seen, real = [], index_rows.read_row
    monkeypatch.setattr(index_rows, "read_row", lambda files: seen.append(files.stem) or real(files))
    return seen


def test_only_runs_that_have_changed_are_opened(project, reads):
    for id in "abc":
        project.start(GATED, id=id)
    age(project)
    assert states(project) == states(project) == dict.fromkeys("abc", "waiting")
    assert len(reads) == 3
    project.answer({"approved": True}, id="a")
    project.store.files("b").database.unlink()
    assert states(project) == {"a": "ready", "c": "waiting"}
    assert project.store.files("c").stem not in reads[3:]


def test_an_executors_death_shows_though_no_file_has_changed(project):
    project.write("flow.md", fence("echo $$ > a.pid; exec sleep 60"))
    process = project.spawn("start", "flow.md", "--id", "r")
    project.pid("a")
    age(project)
    assert states(project) == {"r": "running"}
    process.kill(), process.wait()
    assert states(project) == {"r": "abandoned"}


def test_a_timer_that_has_run_out_shows_though_no_file_has_changed(project, monkeypatch):
    project.start('{"steps": [{"id": "a", "wait": "1h"}]}', file="flow.json")
    age(project)
    assert states(project) == {"r": "waiting"}
    later = time.time() + 3601
    monkeypatch.setattr(time, "time", lambda: later)
    assert states(project, states=("ready",)) == {"r": "ready"}


def test_filters_counts_and_pages(project):
    project.start("Done", id="100%_é")
    project.start(GATED, id="b", file="gate.md"), project.start(id="c", file="gate.md")
    found = listed(project, states=("waiting",), limit=1, offset=1)
    assert ([each.run_id for each in found.entries], found.total) == (["b"], 2)
    assert (found.counts, found.workflows) == ({"completed": 1, "waiting": 2}, ["flow.md", "gate.md"])
    for query, ids in [
        ({"text": "%"}, {"100%_é"}),
        ({"text": "GATE"}, {"b", "c"}),
        ({"text": "\udcff"}, set()),
        ({"workflow": "./x/gate.md"}, {"b", "c"}),
        ({"workflow": "ate.md"}, set()),
        ({"prefix": "100%"}, {"100%_é"}),
        ({"since": project.status("c").record.created_at}, {"c"}),
        ({"is_open": True, "offset": 10**30}, set()),
    ]:
        assert states(project, **query).keys() == ids, query


@pytest.mark.parametrize("keep", [0, 100, 5000])
def test_a_damaged_index_is_made_anew(project, keep):
    project.start(GATED)
    before = project.cli("list", "-V").out
    file = index.path(project.store)
    file.write_bytes(file.read_bytes()[:keep] + b"x" * 20_000)
    assert project.cli("list", "-V").out == before == project.cli("list", "-V", "--verify").out
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent)] == [0o600, 0o700]


def test_damage_that_leaves_no_trace_is_found_by_verify(project):
    project.start("Done")
    age(project)
    project.cli("list")
    file = project.store.files("r").database
    seen = file.stat()
    file.write_bytes(b"x" * seen.st_size)
    os.utime(file, ns=(seen.st_atime_ns, seen.st_mtime_ns))
    assert (project.cli("list").code, project.cli("list", "--verify").code) == (0, 1)


def test_listing_makes_no_store_and_needs_no_index(project):
    assert (project.cli("list").out, project.store.root.exists()) == ("no workflow runs\n", False)
    project.start(GATED)
    (project.store.root / "index").write_text("in the way")
    assert states(project) == {"r": "waiting"}
