"""Checking and planning: what perdure adds to FreshForge's rules, and where its messages point."""

import json
import shutil
import subprocess

import pytest

from support.graphs import codes, graph, shell, tree

DIAMOND = """\
workflow:
  id: diamond
nodes:
  - id: end
    provider: shell.run
    name: 'Say "done" <now>'
    needs: [left, right]
    parameters:
      script: |
        echo é
        echo end >> ledger
  - {id: right, provider: shell.run, needs: [top], parameters: {script: echo right >> ledger}}
  - {id: left, provider: shell.run, needs: [top], parameters: {script: echo left >> ledger}}
  - {id: top, provider: shell.run, parameters: {script: echo top >> ledger}}
"""


def validated(project, content, name="g.yaml"):
    project.write(name, content)
    result = project.cli("validate", name, "--json")
    told = json.loads(result.out)
    assert result.code == (not told["ok"])
    return told


def test_reading_runs_nothing_and_writes_nothing(project):
    project.write("g.yaml", DIAMOND)
    before = tree(project.root)
    for words in ("validate", "inspect", "plan", "plan --format dot", "start --dry-run"):
        assert project.cli(*words.split(), "g.yaml").code == 0
    assert tree(project.root) == before


@pytest.mark.slow
def test_a_plan_is_listed_in_the_order_of_a_run(project):
    project.write("g.yaml", DIAMOND)
    planned = [line.split()[1] for line in project.cli("plan", "g.yaml").out.splitlines()]
    assert project.cli("g.yaml").code == 0
    assert planned == project.lines() == ["top", "left", "right", "end"]


def test_a_cycle_names_its_members_and_its_place(project):
    nodes = shell("free", ":"), shell("a", ":", needs=["c"]), shell("b", ":", needs=["a"])
    project.write("g.yaml", graph(*nodes, shell("c", ":", inputs={"x": "b.stdout"})))
    result = project.cli("validate", "g.yaml")
    assert result.code == 1
    assert result.out.startswith(
        "g.yaml:12:3: error: these nodes need each other in a cycle: a -> c -> b -> a"
    )


@pytest.mark.slow
def test_a_long_chain_needs_no_recursion(project):
    count = 10_000
    nodes = [shell(f"n{n}", ":", needs=[f"n{n + 1}"] * (n + 1 < count)) for n in range(count)]
    project.write("g.json", json.dumps({"workflow": {"id": "g"}, "nodes": nodes}))
    plan = project.cli("plan", "g.json", "--json").json()["plan"]["nodes"]
    assert [each["id"] for each in plan] == [each["id"] for each in reversed(nodes)]
    nodes[-1]["needs"] = ["n0"]
    told = validated(project, json.dumps({"workflow": {"id": "g"}, "nodes": nodes}), "g.json")
    assert codes(told) == ["workflow.cycle"]


@pytest.mark.parametrize(
    "more, code, words",
    [
        ("retry: 0", "node.retry.invalid", "number of attempts"),
        ("retry: {attempts: 2, dely: 1}", "node.retry.invalid", "did you mean delay"),
        ("timeout: soon", "node.timeout.invalid", "such as 30s"),
        ("idempotent: maybe", "node.idempotent.invalid", "true or false"),
        ("inputs: {x: firts.out}", "node.inputs.unknown", "did you mean first"),
        ("inputs: {x: first.ot}", "node.inputs.unknown", "did you mean out"),
        ("sources: [a.md]", "node.sources.invalid", "maps names to files"),
        ("artifacts: {a-b: x, a_b: y}", "node.artifacts.invalid", "$OUT_A_B"),
        ("artifacts: {a: {path: x, validate: [jsno]}}", "node.artifacts.invalid", "json"),
        ("artifacts: {a: {path: x, validate: [{schema: no.json}]}}", "node.artifacts.invalid", "no.json"),
        ("env: [A-B]", "node.env.invalid", "names"),
        ("timeuot: 5", "node.key.unknown", "did you mean timeout"),
    ],
)
def test_a_mistake_in_a_node_is_named_with_its_line(project, more, code, words):
    source = f"""\
        workflow: {{id: g}}
        nodes:
          - {{id: first, provider: shell.run, artifacts: {{out: o}}, parameters: {{script: ":"}}}}
          - id: second
            provider: shell.run
            parameters: {{script: ":"}}
            {more}
    """
    (found,) = validated(project, source)["diagnostics"]
    assert (found["code"], found["position"]["line"]) == (code, 7)
    assert words in found["message"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"---\n{text}...\n".encode(),
        lambda text: text.rstrip("\n").encode(),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(project, saved):
    assert validated(project, saved(DIAMOND)) == validated(project, DIAMOND)


def test_a_repeated_key_is_refused_rather_than_lost(project):
    (found,) = validated(project, DIAMOND + "nodes: []\n")["diagnostics"]
    assert (found["code"], found["position"]["line"]) == ("source.load_failed", 15)


def test_a_credential_in_the_source_is_reported_and_not_repeated(project):
    token = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"
    told = validated(project, graph(shell("a", f"curl -H 'token: {token}'")))
    assert not told["ok"] and token not in json.dumps(told)


def test_drawings_keep_names_as_text(project):
    project.write("g.yaml", DIAMOND)
    drawn = project.cli("plan", "g.yaml", "--format", "mermaid").out.splitlines()
    assert drawn[0] == "flowchart TD"
    assert drawn[-3:] == [
        '  n3["end<br>Say #34;done#34; #60;now#62;<br>shell.run"]',
        "  n1 --> n3",
        "  n2 --> n3",
    ]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_the_drawing(project):
    project.write("g.yaml", DIAMOND)
    source = project.cli("plan", "g.yaml", "--format", "dot").out
    read = json.loads(subprocess.check_output(["dot", "-Tdot_json"], input=source, text=True))
    names = [each["name"] for each in read["objects"]]
    assert {(names[each["tail"]], names[each["head"]]) for each in read["edges"]} == {
        ("top", "left"),
        ("top", "right"),
        ("left", "end"),
        ("right", "end"),
    }
    assert 'Say "done" <now>' in read["objects"][3]["label"]


def test_a_runbook_is_inspected_too(project):
    project.write("a.md", "---\nworkflow: {requires: [git], secrets: [TOKEN]}\n---\nHello\n")
    about = project.cli("inspect", "a.md", "--json").json()["workflow"]
    assert (about["files"], about["requires"], about["secrets"]) == (["a.md"], ["git"], ["TOKEN"])
    assert "requires: git\n" in project.cli("inspect", "a.md").out
    assert "--jobs is for graphs" in project.cli("run", "a.md", "--jobs", "2").err


def warned(project, *nodes, **more):
    project.write("g.yaml", graph(*nodes, **more))
    return codes(project.cli("validate", "g.yaml", "--json").json())


def refused(project, *nodes, **more):
    project.write("g.yaml", graph(*nodes, **more))
    result = project.cli("validate", "g.yaml", "--json")
    assert result.code == 1
    return codes(json.loads(result.out))


def test_likely_slips_are_refused_or_warned_of(project):
    writing = shell("a", 'echo > "$OUT_F"', artifacts={"f": "f"})
    assert refused(project, writing, writing | {"id": "b"}) == ["node.artifacts.shared"]
    assert warned(project, writing, shell("b", ":", sources={"x": "./f"})) == ["node.artifacts.source"]
    assert refused(project, writing, biuld={"targets": {}}) == ["source.key.unknown"]
    assert refused(project, shell("a", "echo ${matrix.x}")) == ["matrix.placeholder.unfilled"]
    assert refused(project, shell("a", 'cp "${IN_X}" $OUT_Y-1')) == ["node.script.undeclared"] * 2
    script = r"OUT_A=1; read IN_B; echo $OUT_A $IN_B ${IN_C:+$IN_C} $IN_D $IN_E $IN_F \$IN_G $LOGIN_H"
    assert (
        warned(project, shell("a", script, env=["IN_D"], inputs={"f": 1}), workflow={"env": ["IN_E"]}) == []
    )


def test_paths_that_overlap_matter_only_outside_a_build(project):
    project.write("f.txt", "")
    node = shell("a", 'echo > "$OUT_F"', sources={"x": "f.txt"}, artifacts={"f": "f.txt"})
    assert warned(project, node, build={"targets": {"it": "a.f"}}) == []
    assert codes(project.cli("build", "g.yaml", "--json").json()) == []
    assert codes(project.cli("run", "g.yaml", "--json").json()["run"]) == ["node.artifacts.source"]


@pytest.mark.parametrize("rest", ["\tid: g", "  id: g\n\tname: n", "  id: g\n  \tname: n"])
def test_a_tab_in_the_indentation_is_named(project, rest):
    project.write("g.yaml", f"workflow:\n{rest}\n".encode())
    assert "indented with a tab" in project.cli("validate", "g.yaml").out
