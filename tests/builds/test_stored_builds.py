"""A build of semantics 1, which was killed in its second node, together with its cache."""

import tarfile

from support.graphs import build, states
from support.project import REPOSITORY


def test_it_finishes_and_its_checkpoints_give_no_stale_result(project):
    with tarfile.open(REPOSITORY / "tests/stored/builds/killed-semantics-1.tar.xz") as archive:
        archive.extractall(project.root, filter="data")
    project.write("../go", "")
    run_id = project.cli("list", "--json").json()[0]["record"]["runId"]
    assert project.resume(run_id, directory=project.dir).status == "completed"
    assert (project.lines(), project.read("dist/b.txt")) == (["a"], "1\n")
    project.write("helper.sh", "V=2")
    assert (states(build(project)), project.read("dist/b.txt")) == ({"a": "complete", "b": "complete"}, "2\n")
    assert set(states(build(project)).values()) == {"reused"}
