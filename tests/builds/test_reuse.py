"""What a rebuild reuses, and what it must not."""

import os
import signal

import pytest

from support.building import making, rebuilt, write
from support.graphs import artifact, build, codes, install, install_lab, shell, states
from support.project import is_running, until


@pytest.fixture
def chain(project):
    project.write("one.md", "one\n")
    project.write("two.md", "two\n")
    write(
        project,
        making("a", 'head -1 "$IN_X"', sources={"x": "one.md"}),
        making("b", inputs={"x": "a.f"}),
        making("other", sources={"x": "two.md"}),
    )
    assert rebuilt(project) == ["a", "b", "other"]
    return project


def test_a_change_reruns_only_what_depends_on_it(chain):
    os.utime(chain.dir / "one.md", (1, 1))
    assert rebuilt(chain) == []
    chain.write("one.md", "uno\n")
    assert rebuilt(chain) == ["a", "b"] and chain.read("dist/b.txt") == "uno\n"
    chain.write("one.md", "uno\nA line that changes no output\n")
    assert rebuilt(chain) == ["a"]
    chain.write("one.md", "one\n")
    assert rebuilt(chain) == [] and chain.read("dist/b.txt") == "one\n"


def test_reuse_is_in_the_evidence_and_restores_the_files(chain):
    (chain.dir / "dist/a.txt").unlink()
    chain.write("dist/b.txt", "tampered")
    manifest = build(chain)
    assert {each["cache"] for each in manifest["steps"]} == {artifact(manifest, "b")["cache"]} == {"hit"}
    assert chain.read("dist/a.txt") == chain.read("dist/b.txt") == "one\n"


def test_a_build_does_not_depend_on_where_it_is_called_from(chain):
    assert rebuilt(chain, file="project/b.yaml", cwd=chain.root) == []


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("part", ["objects", "checkpoints"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-1], lambda data: data.replace(b"o", b"0"), lambda _: b""]
)
def test_damage_is_noticed_and_made_good(chain, part, damage):
    for path in (chain.dir / ".perdure/cache" / part).iterdir():
        path.chmod(0o600)
        path.write_bytes(damage(path.read_bytes()))
    (chain.dir / "dist/b.txt").unlink()
    assert "cache.damaged" in codes(build(chain))
    assert chain.read("dist/b.txt") == "one\n" and rebuilt(chain) == []


@pytest.mark.slow
def test_the_key_covers_parameters_variables_and_tools(project):
    tool = project.write("bin/conv", "#!/bin/sh\necho v1\n")
    tool.chmod(0o755)
    project.env["PATH"] = f"{tool.parent}:{project.env['PATH']}"
    others = making("env", "echo $MODE", env=["MODE"]), making("tool", "conv", tools=["conv"])
    write(project, making("script", "echo 1"), *others)
    assert rebuilt(project) == ["env", "script", "tool"]
    assert rebuilt(project, env={"UNDECLARED": "x"}) == []
    assert rebuilt(project, env={"MODE": "x"}) == ["env"]
    project.write("bin/conv", "#!/bin/sh\necho v2\n")
    assert rebuilt(project) == ["tool"] and project.read("dist/tool.txt") == "v2\n"
    write(project, making("script", "echo 2"), *others)
    assert rebuilt(project) == ["script"]


@pytest.mark.slow
def test_the_key_covers_a_providers_version_and_a_functions_module(project):
    plug_in = """
from perdure.plugins import Call, Connector
mine = Connector("mine", version="1")
@mine.action()
def make(call: Call) -> None:
    print("plug", file=open("ledger", "a"))
    call.artifacts["f"].write_text("made")
"""
    function = "def go(f):\n    print('call', file=open('ledger', 'a'))\n    f.write_text('1')\n"
    install(project, "mine", plug_in, "perdure.connectors", mine="mine")
    project.write("work.py", function)
    calling = {"id": "call", "provider": "python.call", "parameters": {"function": "work:go"}}
    write(
        project,
        calling | {"artifacts": {"f": "c.txt"}},
        {"id": "plug", "provider": "mine.make", "artifacts": {"f": "p.txt"}},
    )
    assert (rebuilt(project), rebuilt(project)) == (["call", "plug"], [])
    install(project, "mine", plug_in.replace('"1"', '"2"'), "perdure.connectors", mine="mine")
    assert rebuilt(project) == ["plug"]
    project.write("work.py", function.replace("'1'", "'2'"))
    assert rebuilt(project) == ["call"]


def test_a_folder_is_a_source_too(project):
    project.write("parts/a.md", "a")
    write(project, making("all", 'cat "$IN_X"/*', sources={"x": "parts"}))
    assert (rebuilt(project), rebuilt(project)) == (["all"], [])
    project.write("parts/b.md", "b")
    assert rebuilt(project) == ["all"] and project.read("dist/all.txt") == "ab"


def test_only_builds_cache_and_only_nodes_with_artifacts(project):
    write(
        project,
        making("kept", "echo"),
        making("never", "echo", cache=False),
        shell("bare", "echo bare >> ledger"),
    )
    assert project.cli("run", "b.yaml").code == 0 and not (project.dir / ".perdure").exists()
    assert (rebuilt(project), rebuilt(project)) == (["bare", "kept", "never"], ["bare", "never"])
    assert project.cli("run", "b.yaml").code == 0 and "kept" in project.lines()


@pytest.mark.slow
def test_invalidating_and_pruning(chain):
    assert chain.cli("cache", "invalidate", "b.yaml", "b").out == "1 checkpoint removed\n"
    assert rebuilt(chain) == ["b"]
    assert "did you mean other" in chain.cli("cache", "invalidate", "b.yaml", "othr").err
    assert chain.cli("cache", "invalidate", "b.yaml").code == 0
    assert rebuilt(chain) == ["a", "b", "other"]
    for path in (chain.dir / ".perdure").rglob("*"):
        os.utime(path, (1, 1))
    assert rebuilt(chain, "--target", "other") == []
    assert chain.cli("cache", "prune", "--older-than", "1d").out.startswith("3 files removed")
    assert rebuilt(chain) == ["a", "b"]


def test_a_node_cannot_spoil_what_it_reads(project):
    write(project, making("a", "echo a"), making("b", 'echo spoilt > "$IN_X"', inputs={"x": "a.f"}))
    assert (rebuilt(project), rebuilt(project), project.read("dist/a.txt")) == (["a", "b"], [], "a\n")


def test_a_source_that_changes_under_a_node_leaves_no_checkpoint(project):
    project.write("s", "old")
    write(project, making("a", 'echo new > "$IN_X"; cat "$IN_X"', sources={"x": "s"}))
    assert codes(build(project, code=1)) == ["node.sources.changed", "cache.skipped", "publish.stale"]
    project.write("s", "old")
    assert rebuilt(project, code=1) == ["a"]


def test_checkpoints_outlive_a_killed_build(project):
    hang = "[ -e go ] || { echo $$ > b.pid; exec sleep 60; }"
    project.write(".perdureignore", "go\n")
    write(project, making("a", "echo a"), making("b", hang, needs=["a"], idempotent=True))
    os.kill(pid := project.killed_during("b", "build", "b.yaml"), signal.SIGKILL)
    until(lambda: not is_running(pid))
    project.write("go", "")
    assert rebuilt(project) == ["b"]


@pytest.mark.slow
def test_a_provider_of_freshforges_is_built_and_reused(project):
    install_lab(project)
    first = {"id": "a", "provider": "lab.write", "parameters": {"n": 2}, "artifacts": {"f": "a.txt"}}
    write(project, first, first | {"id": "b", "needs": ["a"], "artifacts": {"f": "b.txt"}})
    assert set(states(build(project)).values()) == {"complete"} and project.read("dist/b.txt") == "4\n"
    assert set(states(build(project)).values()) == {"reused"}


def test_the_key_covers_an_inputs_name(project):
    for name in ("a.md", "a.rst"):
        first = making("a", "echo same") | {"artifacts": {"f": {"path": name, "media_type": "text/plain"}}}
        write(project, first, making("b", 'basename "$IN_X"', inputs={"x": "a.f"}))
        assert (rebuilt(project), project.read("dist/b.txt")) == (["a", "b"], f"{name}\n")


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("tool", ["sort", "sort --version"])
@pytest.mark.parametrize("is_parameter", [False, True])
def test_a_tool_is_found_on_the_nodes_own_path(project, tool, is_parameter):
    node = making("a", "sort", tools=[tool])
    (node["parameters"] if is_parameter else node)["env"] = {"PATH": "bin:/usr/bin:/bin"}
    write(project, node)
    for version in "12":
        project.write("bin/sort", f"#!/bin/sh\necho {version}\n").chmod(0o755)
        assert rebuilt(project, file="project/b.yaml", cwd=project.root) == ["a"]
    assert (rebuilt(project), project.read("dist/a.txt")) == ([], "2\n")


def test_the_key_covers_the_workflows_variables(project):
    write(project, making("a", "echo $MODE"), workflow={"env": ["MODE"]})
    assert [rebuilt(project, env={"MODE": mode}) for mode in "xyx"] == [["a"], ["a"], []]


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("cache", [True, False])
def test_such_a_providers_key_covers_all_before_it_and_its_journal_does_not(project, cache):
    install_lab(project)
    last = {"id": "z", "provider": "lab.write", "needs": ["b"], "artifacts": {"f": "z.txt"}}
    write(project, making("a", sources={"x": "s"}), making("b", "echo", needs=["a"], cache=cache), last)
    for text, state in [("1", "complete"), ("1", "reused"), ("2", "complete"), ("1", "reused")]:
        project.write("s", text)
        assert states(build(project))["z"] == state
    for run in project.cli("list", "--json").json():
        intents = project.records("step_intent", id=run["record"]["runId"])
        assert not any("a.txt" in str(each) for each in intents if "lab.write" in str(each))


def test_a_folder_source_leaves_out_what_a_build_writes(project):
    project.env |= {"PERDURE_CACHE": str(project.dir / "kept"), "PERDURE_RUNS": str(project.dir / "runs")}
    write(project, shell("a", 'echo > "$OUT_F"', sources={"x": "."}, artifacts={"f": "a.txt"}))
    assert [states(build(project))["a"] for _ in range(2)] == ["complete", "reused"]
    assert build(project, "--dry-run")["steps"][0]["skip_reason"].endswith("be reused")
    project.write("new", "")
    assert states(build(project)) == {"a": "complete"}


def calling(id, function, **more):
    node = {"id": id, "provider": "python.call", "parameters": {"function": function}}
    return node | {"artifacts": {"f": f"{id}.txt"}} | more


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("function", ["lib.m:go", "lib.m.go"])
@pytest.mark.parametrize("files", [["lib/m.py"], ["lib/__init__.py", "lib/m/__init__.py"]])
def test_the_key_covers_a_module_in_a_package(project, function, files):
    source = "def go(f):\n    f.write_text('1')\n"
    for name in files:
        project.write(name, source)
    write(project, calling("a", function))
    assert [states(build(project))["a"] for _ in range(2)] == ["complete", "reused"]
    for name in files:
        project.write(name, source.replace("1", "2"))
        assert states(build(project))["a"] == "complete"
    assert project.read("dist/a.txt") == "2"


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("has_init", [False, True])
@pytest.mark.parametrize("declared", [None, "files", "sources"])
def test_the_key_covers_local_code_whether_or_not_it_is_declared(project, declared, has_init):
    project.write("lib/__init__.py" if has_init else "lib/notes", "")
    project.write("lib/m.py", "from lib import helper\ndef go(f):\n    f.write_text(helper.TEXT)\n")
    project.write("lib/helper.py", "TEXT = '1'")
    project.write("alone.py", "import json\ndef go(f):\n    f.write_text('x')\n")
    more = {"sources": {"code": "lib"}} if declared == "sources" else {}
    nodes = calling("a", "lib.m:go", **more), calling("b", "lib.m:go", **more), calling("c", "alone:go")
    write(project, *nodes, workflow={"files": ["lib/helper.py"] * (declared == "files")})
    assert codes(build(project)) == []
    assert list(states(build(project)).values()) == ["reused"] * 3
    project.write("lib/helper.py", "TEXT = '2'")
    build(project)
    assert project.read("dist/a.txt") == project.read("dist/b.txt") == "2"


@pytest.mark.slow
def test_the_key_covers_another_nodes_module_only_if_it_is_imported(project):
    project.write("one.py", "from two import go")
    project.write("two.py", "def go(f):\n    f.write_text('x')\n")
    write(project, calling("a", "two:go"), calling("b", "one:go"))
    build(project)
    project.write("one.py", "from two import go  # Edited")
    assert states(build(project)) == {"a": "reused", "b": "complete"}
    project.write("two.py", "def go(f):\n    f.write_text('y')\n")
    assert set(states(build(project)).values()) == {"complete"} and project.read("dist/b.txt") == "y"
