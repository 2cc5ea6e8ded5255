"""What an earlier version stored opens whole, and its unfinished runs go on."""

import json
import tarfile
from pathlib import Path

import pytest

from stored.write_sample import SECRET

SAMPLES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def reports(request, project):
    with tarfile.open(request.param) as archive:
        for member in archive:
            if member.isfile():
                project.write(f"../{member.name}", archive.extractfile(member).read())
    project.env |= SECRET
    return json.loads((project.root / "reports.json").read_text())


def holds_all(now, then):
    """A later version may add members."""
    if isinstance(then, dict):
        return all(key in now and holds_all(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all, now, then))
    return now == then


def test_there_is_a_sample_of_the_current_format():
    from perdure.engine import semantics

    assert f"schema-2-semantics-{semantics.CURRENT}.tar.xz" in [path.name for path in SAMPLES]


def test_every_run_is_reported_as_it_was(project, reports):
    assert len(reports) == 17
    for name, then in reports.items():
        assert holds_all(project.cli("status", name, "--json").json(), then["status"]), name
        assert holds_all(project.cli("history", name, "--json").json(), then["history"]), name
        evidence = project.cli("evidence", name).json() | {
            "engine_version": then["evidence"]["engine_version"]
        }
        assert holds_all(evidence, then["evidence"]), name
        assert project.cli("logs", name).out == then["logs"]


@pytest.mark.parametrize("name", ["waiting", "answered", "abandoned", "held", "resolved"])
def test_an_unfinished_run_reaches_its_end_and_repeats_nothing(project, reports, name):
    if name in ("abandoned", "held"):
        assert project.resume(name, directory=project.dir).status == "suspended"
        assert project.cli("resolve", name, "--done").code == 0
    if project.resume(name, directory=project.dir).status == "suspended":
        project.answer({"approved": True}, name)
    assert (project.resume(name).status, project.lines()) == ("completed", ["third"])


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("name", ["retried", "from-artifact"])
def test_an_isolated_retry_and_its_artifact_go_on_with_their_values_and_files(project, reports, name):
    assert "retried already" in project.cli("retry", "isolated").err
    assert project.cli("fork", "--artifact", "../retried.xmd", "--id", "from-artifact").code == 2
    project.answer({"approved": True}, name)
    assert project.resume(name).status == "completed"


def test_a_reduced_run_and_a_tombstone_still_refuse(project, reports):
    assert project.cli("status", "reduced", "--json").json()["removed"] == ["arguments", "results", "events"]
    assert "missing-payload" in project.cli("resume", "reduced").err
    assert project.cli("export", "reduced", "--output", "reduced.xmd").code == 0
    assert "run-not-retained" in project.cli("status", "evicted").err
    assert project.cli("forget", "evicted").code == 0


def test_a_graph_goes_on_with_its_outputs(project, reports):
    assert project.cli("resolve", "graph", "c", "--done").code == 0
    assert project.resume("graph", directory=project.dir).status == "completed"
    assert (project.lines(), project.read("d.txt")) == (["d"], "a a\n")


@pytest.mark.sampled(every=2)
def test_a_cache_opens_and_a_manifest_verified(project, reports):
    assert project.cli("verify", "dist", "--strict").code == 0
    # The nodes run once more: a key covers the files beside the graph, most of which a sample leaves out.
    for _ in range(2):
        assert (project.cli("build", "graph.yaml").code, project.lines()) == (0, ["a", "d"])


@pytest.mark.sampled(every=2)
def test_a_workfile_goes_on_with_its_child_and_its_exact_values(project, reports):
    assert project.cli("send", "go", "1.0").code == 0
    assert project.cli("resolve", "workfile", "--done", "--result", '{"stdout": "paid"}').code == 0
    assert project.cli("resume", "workfile", "--dir", ".").out == '{"all":[-0.0,1.0,"paid","workfile"]}\n'


@pytest.mark.sampled(every=2)
def test_served_runs_go_on_in_their_turns_through_a_recovery(project, reports):
    served = {then["status"]["state"]: name for name, then in reports.items() if "served" in then["status"]}
    assert "workflow.lock" in project.cli("resume", served["ready"], "--dir", ".").err
    project.write("fixed", "")
    assert project.cli("recover", served["held"]).code == 0
    assert [project.cli("resume", served[state], "--dir", ".").code for state in ("held", "ready")] == [0, 0]
    assert project.lines() == ["undo", "make", "make"]


def test_a_remote_run_names_its_worker_and_its_step_in_flight(project, reports):
    assert (
        project.cli("status", "remote", "--step", "done", "--json").json()["attempts"][0]["worker"] == "one"
    )
    assert [step.path for step in project.status("remote").in_flight] == ["out"]
