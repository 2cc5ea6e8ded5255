"""What perdure adds to FreshForge's matrices."""

import json

import pytest

from support.graphs import codes, graph, shell


def matrix(project, values, *nodes):
    project.write("parts/t.yaml", graph(*nodes))
    cases = "".join(f"  - {{id: c{n}, variables: {{v: {value}}}}}\n" for n, value in enumerate(values))
    project.write("m.yaml", f"matrix: {{id: m, workflow_template: parts/t.yaml}}\ncases:\n{cases}")


def test_values_reach_a_script_as_they_were_typed(project):
    typed = ["3.10", "NO", "12:30", '"$(touch hacked); it\'s"']
    matrix(
        project, typed, shell("a", 'echo ${matrix.v} "<${matrix.v}>" > "$OUT_F"', artifacts={"f": "f.txt"})
    )
    assert project.cli("matrix", "run", "m.yaml").code == 0
    for number, value in enumerate(each.strip('"') for each in typed):
        assert project.read(f"m/c{number}/f.txt") == f"{value} <{value}>\n"
    assert not (project.dir / "hacked").exists()


def test_a_value_that_bash_would_evaluate_is_refused(project):
    matrix(project, ['"a[$(touch hacked)]"'], shell("a", "echo $(( ${matrix.v} ))"))
    assert codes(json.loads(project.cli("validate", "m.yaml", "--json").out)) == ["matrix.placeholder.unsafe"]


def test_cases_run_at_once(project):
    script = "touch ${matrix.v}; until [ -e x ] && [ -e y ]; do sleep 0.01; done"
    matrix(project, "xy", shell("a", script, timeout=30))
    assert project.cli("--jobs", "2", "matrix", "run", "m.yaml", "--summary").json()["succeeded_count"] == 2


@pytest.mark.parametrize("more, ran", [((), 4), (("--fail-fast",), 2)])
def test_a_parallel_matrix_has_the_record_of_a_serial_one(project, more, ran):
    matrix(project, [0, 1, 0, 1], shell("a", "exit ${matrix.v}"), shell("b", "echo ${matrix.case_id}"))
    serial, parallel = (project.cli("matrix", "run", "m.yaml", "--json", "--jobs", n, *more) for n in "13")
    assert (serial.code, serial.out) == (1, parallel.out)
    assert json.loads(serial.out)["summary"]["case_count"] == ran


def test_a_durable_matrix_keeps_its_template_and_retries_only_what_failed(project):
    matrix(project, ["ok", "later", "ok"], shell("a", "echo ${matrix.case_id} >> ledger; [ -e ${matrix.v} ]"))
    project.write("ok", "")
    assert project.cli("start", "m.yaml", "--id", "r").code == 1
    (project.dir / "parts/t.yaml").unlink()
    project.write("later", "")
    assert project.cli("retry", "r").code == 0
    assert project.lines() == ["c0", "c1", "c2", "c1"]


def test_too_many_cases_are_refused_without_being_made(project):
    values = [{"id": f"v{n}"} for n in range(100)]
    axes = [{"id": name, "values": values} for name in "abcdef"]
    project.write("m.json", json.dumps({"matrix": {"id": "m", "workflow_template": "t.yaml"}, "axes": axes}))
    assert codes(json.loads(project.cli("matrix", "expand", "m.json", "--json").out)) == ["limit.matrix"]


def test_a_missing_variable_names_its_case_unless_all_lack_it(project):
    matrix(project, ["1, w: 1", "2"], shell("a", "echo ${matrix.w} ${matrix.zzz}"))
    told = project.cli("validate", "m.yaml").out
    assert "the case c1 has no variable w" in told and told.count("no case has the variable zzz") == 1


def test_cases_that_share_a_namespace_are_warned_of_in_text(project):
    matrix(project, ["1}, namespace: n, x: {y: 1", "2}, namespace: n/, x: {y: 1"], shell("a", ":"))
    for words in (["validate"], ["matrix", "plan"], ["matrix", "expand"], ["matrix", "run"]):
        result = project.cli(*words, "m.yaml")
        assert result.code == 0 and "c0 and c1 have one namespace" in result.out + result.err
        assert "one namespace" not in project.cli(*words, "m.yaml", "--json").out


def test_a_long_script_is_not_filled_in_for_thousands_of_cases(project):
    project.write("t.yaml", graph(shell("a", "echo ${matrix.case_id}\n" + "#" * 500_000)))
    cases = ", ".join(f"{{id: c{number}}}" for number in range(2000))
    project.write("m.yaml", f"matrix: {{id: m, workflow_template: t.yaml}}\ncases: [{cases}]\n")
    result = project.cli("validate", "m.yaml")
    assert result.code == 1 and "keep a long script in a file" in result.out + result.err
