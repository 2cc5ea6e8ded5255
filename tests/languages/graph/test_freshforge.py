"""perdure and FreshForge's own command line, on the same generated files."""

import json
import random
import shutil
import sys

import pytest
import yaml
from freshforge.cli import app
from typer.testing import CliRunner

from perdure.cli.main import _run
from support.graphs import codes, install, install_lab, tree

JUNK = [None, 7, True, "", " ", "Text", "a b", [], [1], ["zz"], {}, {"k": "v"}, 1.5]
RUNNING = ["lab.add"] * 5 + ["lab.write"] * 3 + ["lab.fail", "lab.skip", "lab.explode", "lab.nonsense"]
PLANNING = [
    *("freshforge.example.load_inventory", "freshforge.example.classify_fuel", "freshforge.example.nothing"),
    *("freshforge.fixture.scenario_report", "absent.kind", "dotless", "lab.", " lab.add "),
]
PAGE = """
    workflow:
      id: stand_treatment_demo
      name: A stand's treatment
    nodes:
      - id: load_inventory
        provider: freshforge.example.load_inventory
        outputs:
          inventory: stand_inventory
      - id: classify_fuel
        provider: freshforge.example.classify_fuel
        needs:
          - load_inventory
"""


def sound_graph(rng, providers):
    ids = rng.sample(["a", "b", "c-1", "d_2", "load", "zeta", "m"], rng.randint(0, 7))
    nodes = []
    for index, node_id in enumerate(ids):
        extras = {
            "needs": rng.sample(ids[:index], rng.randint(0, min(index, 3))),
            "name": "A name",
            "inputs": {"inventory": "a.x", "summary": 1, "check": [1]},
            "outputs": {"inventory": "i", "fuel_class": "f", "report": None},
            "parameters": {"n": rng.randint(1, 9)} | ({"odd": 1} if rng.random() < 0.2 else {}),
            "provenance": {"by": "é", "ratio": 0.5},
            "artifacts": rng.choice([{"report": "r.txt"}, ["r.txt"]]),
        }
        chosen = {key: value for key, value in extras.items() if rng.random() < 0.6}
        nodes.append({"id": node_id, "provider": rng.choice(providers)} | chosen)
    rng.shuffle(nodes)
    return {"workflow": {"id": "w", "description": "Some words"}, "nodes": nodes}


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def spoiled(rng, spec, faults):
    spec = json.loads(json.dumps(spec))
    nodes = list(spec.get("nodes", ()))
    for _ in range(faults):
        if not (found := list(places(spec))):
            break
        (holder, key), kind = rng.choice(found), rng.random()
        if kind < 0.2 and nodes:
            rng.choice(nodes)["needs"] = [rng.choice(nodes).get("id") for _ in range(rng.randint(1, 2))]
        elif kind < 0.3 and nodes:
            rng.choice(nodes)["id"] = rng.choice(nodes).get("id")
        elif kind < 0.5:
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(rng.choice(JUNK)))
    return json.loads(json.dumps(spec))


def sound_matrix(rng, template):
    def values(name):
        return [{"id": f"v{n}", "variables": {name: n}} for n in range(rng.randint(1, 3))]

    cases = [
        {"id": f"c{n}", "variables": {"n": n, "kind": rng.choice(["add", "write", "write", "fail"])}}
        | ({"namespace": rng.choice([f"own/{n}"] * 4 + ["../up"])} if rng.random() < 0.3 else {})
        for n in range(rng.randint(1, 3))
    ]
    kinds = [{"id": kind, "variables": {"kind": kind}} for kind in rng.sample(["add", "write", "fail"], 2)]
    axes = [{"id": "size", "values": values("n")}, {"id": "kind", "values": kinds}]
    shape = {"cases": cases} if rng.random() < 0.5 else {"axes": axes}
    return {"matrix": {"id": "m", "workflow_template": template, "name": "A matrix"}} | shape


def write(project, rng, name, spec):
    suffix = rng.choice([".yaml", ".yml", ".json"])
    project.write(name + suffix, (json.dumps if suffix == ".json" else yaml.safe_dump)(spec).encode())
    return name + suffix


def write_matrix(project, rng, faults):
    template = sound_graph(rng, ["lab.add", "lab.${matrix.kind}"])
    template["workflow"]["id"] = "w-${matrix.case_id}"
    for node in template["nodes"]:
        node["parameters"] = {"n": "${matrix.n}", "where": ["in ${matrix.namespace}"]}
    name = write(project, rng, "parts/template", spoiled(rng, template, faults and rng.randint(0, 1)))
    return write(project, rng, "matrix", spoiled(rng, sound_matrix(rng, name), faults))


def alike(ours, theirs, path="$"):
    """We may have more members, and word our own messages."""
    if isinstance(theirs, dict):
        assert isinstance(ours, dict) and theirs.keys() <= ours.keys(), (path, ours, theirs)
        for key in theirs.keys() - ({"message"} if "severity" in theirs else set()):
            alike(ours[key], theirs[key], f"{path}.{key}")
    elif isinstance(theirs, list):
        assert isinstance(ours, list) and len(ours) == len(theirs), (path, ours, theirs)
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            alike(*pair, f"{path}[{index}]")
    else:
        assert (type(ours), ours) == (type(theirs), theirs), path


def diagnostics_in(told):
    return [item for holder, key in places(told) if key == "diagnostics" for item in holder[key]]


@pytest.fixture
def freshforge(project, monkeypatch):
    monkeypatch.syspath_prepend(install_lab(project))
    monkeypatch.chdir(project.dir)

    def call(*words):
        result = CliRunner().invoke(app, words)
        return result.exit_code, json.loads(result.stdout)

    yield call
    sys.modules.pop("lab_provider", None)


def compare_reading(freshforge, capfd, *words):
    """Returns the codes that came up."""
    code, theirs = freshforge(*words, "--json")
    assert _run([*words, "--json"]) == code, words
    alike(ours := json.loads(capfd.readouterr().out), theirs, " ".join(words))
    assert all(each["position"]["line"] >= 1 for each in diagnostics_in(ours))
    return {each["code"] for each in diagnostics_in(theirs)}


def compare_running(project, freshforge, *words):
    code, theirs = freshforge(*words, "--workdir", "work")
    files = {path: content for path, content in tree(project.dir / "work").items() if content}
    shutil.rmtree(project.dir / "work", ignore_errors=True)
    result = project.cli(*words, "--workdir", "work")
    assert result.code == code, result.err
    alike(json.loads(result.out), theirs)
    assert files == {path: content for path, content in tree(project.dir / "work").items() if content}


@pytest.mark.slow
def test_generated_graphs_are_read_alike(project, freshforge, capfd):
    seen = set()
    for seed in range(150):
        rng = random.Random(seed)
        spec = sound_graph(rng, RUNNING + PLANNING * (seed % 2))
        name = write(project, rng, f"g{seed}", spoiled(rng, spec, seed % 5))
        for command in ("validate", "inspect", "plan"):
            seen |= compare_reading(freshforge, capfd, command, name)
    assert {"workflow.cycle", "node.id.duplicate", "node.needs.unknown", "lab.odd"} <= seen and len(
        seen
    ) >= 20


@pytest.mark.slow
def test_generated_matrices_are_read_alike(project, freshforge, capfd):
    seen = set()
    for seed in range(120):
        name = write_matrix(project, random.Random(seed), seed % 4)
        for command in ("expand", "plan"):
            seen |= compare_reading(freshforge, capfd, "matrix", command, name)
    assert {"matrix.placeholder.missing", "run.namespace.invalid"} <= seen and len(seen) >= 20


@pytest.mark.parametrize(
    "name, content",
    [
        ("absent.yaml", None),
        ("a.yaml", "a: [1"),
        ("a.json", "{"),
        ("a.txt", "a: 1"),
        ("a.yaml", "[1]"),
        ("a.yaml", ""),
    ],
)
def test_files_that_cannot_be_read_are_reported_alike(project, freshforge, capfd, name, content):
    if content is not None:
        project.write(name, content)
    for command in ("validate", "inspect", "plan", "run", "matrix expand", "matrix plan", "matrix run"):
        assert compare_reading(freshforge, capfd, *command.split(), name)


@pytest.mark.sampled(every=9)
@pytest.mark.parametrize("seed", range(16))
def test_generated_graphs_run_alike(project, freshforge, seed):
    rng = random.Random(seed)
    providers = RUNNING if seed % 2 else RUNNING[:8] + PLANNING[:1] * (seed % 4)
    name = write(project, rng, "g", spoiled(rng, sound_graph(rng, providers), seed % 8 == 7))
    more = rng.choice([[], [], ["--namespace", "a/b"], ["--namespace", "a/b"], ["--namespace", "../up"]])
    compare_running(project, freshforge, "run", name, "--summary" if seed % 5 == 0 else "--json", *more)


@pytest.mark.sampled(every=9)
@pytest.mark.parametrize("seed", range(12))
def test_generated_matrices_run_alike(project, freshforge, seed):
    name = write_matrix(project, random.Random(seed), seed % 4 == 3)
    more = ["--summary" if seed % 5 == 0 else "--json", *["--fail-fast"] * (seed % 3 == 0)]
    compare_running(project, freshforge, "matrix", "run", name, *more)


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("command", ["run", "matrix run"])
def test_evidence_files_are_alike(project, freshforge, command):
    rng = random.Random(1)
    name = (
        write(project, rng, "g", sound_graph(rng, ["lab.add"]))
        if command == "run"
        else write_matrix(project, rng, 0)
    )
    freshforge(*command.split(), name, "--json", "--evidence", "theirs.json")
    project.cli(*command.split(), name, "--evidence", "new/ours.json")
    alike(json.loads(project.read("new/ours.json")), json.loads(project.read("theirs.json")))


def test_its_providers_are_listed_among_ours(project, freshforge):
    theirs, ours = freshforge("providers", "--json")[1], project.cli("providers", "--json").json()
    built_in = ["file", "python", "shell"]
    assert [each["id"] for each in ours["providers"] if each not in theirs["providers"]] == built_in
    assert len(ours["providers"]) == len(theirs["providers"]) + len(built_in)


def test_a_broken_entry_point_is_reported_alike(project, freshforge, capfd):
    install(project, "broken_provider", "raise ImportError('no')", "freshforge.providers", broken="Nothing")
    project.write("g.yaml", "{workflow: {id: w}, nodes: [{id: a, provider: lab.add}]}")
    assert compare_reading(freshforge, capfd, "validate", "g.yaml") == {"provider.discovery.load_failed"}


def test_the_documented_example_is_planned_without_freshforge(project):
    hidden = "import sys; sys.modules['freshforge'] = None; from perdure.cli.main import main; main()"
    without = {"launcher": [sys.executable, "-c", hidden]}
    project.write("stand.yaml", PAGE)
    assert project.cli("validate", "stand.yaml", "--json", **without).json()["diagnostics"] == []
    plan = project.cli("plan", "stand.yaml", "--json", **without).json()["plan"]
    assert [(each["id"], each["provider_available"]) for each in plan["nodes"]] == [
        ("load_inventory", True),
        ("classify_fuel", True),
    ]
    ran = project.cli("run", "stand.yaml", "--json", **without)
    assert (ran.code, codes(json.loads(ran.out)["run"])) == (1, ["node.execution.unsupported"])
