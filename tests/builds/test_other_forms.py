"""The commands of builds, given a file that is no graph; and the lineage of bytes that are only copied."""

import pytest

import perdure
from perdure.errors import PerdureError
from support.graphs import build, graph, shell

NO_GRAPHS = {
    "workfile": "name: w\nsteps:\n  - id: a\n    run: shell.run\n    with: {script: 'true'}\n",
    "foreign": "name: CI\non: push\njobs: {test: {runs-on: ubuntu-latest}}\n",
    "list": "- hosts: all\n",
    "empty": "",
}


@pytest.mark.parametrize("kind", NO_GRAPHS)
def test_a_file_that_is_no_graph_is_refused_with_a_reason(project, kind):
    path = project.write("x.yaml", NO_GRAPHS[kind])
    for words in (["build", "x.yaml"], ["cache", "invalidate", "x.yaml"]):
        result = project.cli(*words)
        assert result.code == 1 and ("graph" in result.err or "workflow must be" in result.err)
    with pytest.raises(PerdureError):
        perdure.build(path, store=project.store.root)
    assert [each.name for each in project.dir.iterdir()] == ["x.yaml"]


def test_bytes_that_are_copied_or_restored_do_not_descend_from_themselves(project):
    project.write("s.txt", "abc\n")
    nodes = [
        shell(id, f'{program} < "$IN_X" > "$OUT_F"', artifacts={"f": f"{id}.txt"}, **given)
        for id, program, given in [
            ("copy", "cat", {"sources": {"x": "s.txt"}}),
            ("upper", "tr a-z A-Z", {"inputs": {"x": "copy.f"}}),
            ("lower", "tr A-Z a-z", {"inputs": {"x": "upper.f"}}),
        ]
    ]
    project.write("b.yaml", graph(*nodes, build={"targets": {"it": "lower.f"}}))
    native = build(project)["artifact_manifest"]["artifacts"]
    assert not any(each["artifact_id"] in each["sources"] for each in native)
    run_id = project.cli("list", "--json").json()[0]["record"]["runId"]
    source, *made = project.cli("evidence", run_id, "--flow").json()
    assert [each["sources"] for each in made] == [[], [source["artifact_id"]], []]
