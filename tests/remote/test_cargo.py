"""Files and large values, between machines that share only the object store."""

import hashlib
import json
import os
import shutil
import subprocess

import httpx
import pytest

from perdure import limits
from perdure.remote import trees
from perdure.remote.messages import Item, TransitError
from support.fleet import free_port, gated, noting, program, through_temporal
from support.graphs import build, graph, install_lab, shell, states
from support.project import fence, until
from support.workfiles import sh

SECRET = "correct-horse-battery-9"


def test_a_build_moves_a_100_mb_artifact_by_digest_and_is_cached(project, fleet):
    fleet.hire("one", "two", jobs=1)
    project.write("seeds/a b.txt", "é")
    make = 'cat "$IN_SEEDS/a b.txt" > $OUT_BIG; head -c 100000000 /dev/urandom >> $OUT_BIG; chmod +x $OUT_BIG'
    nodes = (
        shell("make", make, sources={"seeds": "seeds"}, artifacts={"big": "big.bin"}),
        shell(
            "sum",
            "[ -x $IN_BIG ]; sha256sum < $IN_BIG > $OUT_SUM",
            inputs={"big": "make.big"},
            artifacts={"sum": "sum.txt"},
        ),
    )
    targets = {"big": "make.big", "sum": "sum.sum"}
    project.write(
        "b.yaml", graph(*nodes, build={"targets": targets, "validation": {"allow_unavailable": True}})
    )
    manifest = build(project, *fleet.flags)
    data = (project.dir / "dist/big.bin").read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    assert (len(data), data[:2], project.read("dist/sum.txt").split()[0]) == (
        100_000_002,
        "é".encode(),
        digest,
    )
    assert (fleet.objects / "sha256" / digest[:2] / digest).stat().st_size == len(data)
    run_id = project.cli("list", "--json").json()[0]["record"]["runId"]
    assert max(map(len, through_temporal(project, fleet, run_id))) < 4096
    assert all("step.worker" in str(each["diagnostics"]) for each in manifest["steps"][:2])
    assert states(build(project)) == {"make": "reused", "sum": "reused"}


def test_a_node_gets_its_module_and_variables_and_other_tools_leave_no_checkpoint(project, fleet):
    (tools := project.root / "tools").mkdir()
    (tools / "tr").write_text(f'#!/bin/sh\nexec {shutil.which("tr")} "$@"\n')
    (tools / "tr").chmod(0o755)
    fleet.hire("one", env={"PATH": f"{tools}:{project.env['PATH']}", "DRAFT": "the worker's"})
    project.write("lib.py", "import os\ndef make(text):\n    text.write_text(os.environ['DRAFT'])\n")
    made = {"id": "make", "provider": "python.call", "parameters": {"function": "lib:make"}}
    nodes = (
        made | {"env": ["DRAFT"], "artifacts": {"text": "a.txt"}},
        shell(
            "up",
            "tr a-z A-Z < $IN_A > $OUT_B",
            inputs={"a": "make.text"},
            tools=["tr"],
            artifacts={"b": "b.txt"},
        ),
    )
    project.write("b.yaml", graph(*nodes, build={"targets": {"b": "up.b"}}))
    manifest = build(project, *fleet.flags, env={"DRAFT": "yes"})
    assert project.read("dist/b.txt") == "YES"
    assert hashlib.sha256((tools / "tr").read_bytes()).hexdigest() in json.dumps(manifest)
    assert states(build(project, env={"DRAFT": "yes"})) == {"make": "reused", "up": "complete"}


@pytest.mark.parametrize(("ours", "state"), [("theirs", "reused"), ("ours", "complete"), (None, "complete")])
def test_a_node_that_read_another_value_on_its_worker_leaves_no_checkpoint(project, fleet, ours, state):
    fleet.hire("one", env={"MODE": "theirs"})
    project.env |= {"MODE": ours} if ours else {}
    node = shell("a", "echo ${MODE:-unset} > $OUT_O", artifacts={"o": "o.txt"})
    project.write("b.yaml", graph(node, build={"targets": {"o": "a.o"}}))
    build(project, *fleet.flags)
    assert project.read("dist/o.txt") == "theirs\n"
    assert (states(build(project)), project.read("dist/o.txt")) == ({"a": state}, f"{ours or 'unset'}\n")


def test_an_isolated_workspace_goes_and_comes_back_also_to_a_runner_that_was_killed(project, fleet):
    fleet.hire("one")
    first = "mkdir -p old empty; echo 1 > old/a; echo 2 > keep; ln -s keep link; touch -d 2020-01-01 keep"
    second = (
        f"{gated('w')}; [ -d empty -a -L link ]; rm -r old; cat link > old; chmod 750 old; ln -sf old link"
    )
    third = "stat -c '%n %a' old; readlink link; cat old; date -r keep +%Y; ls"
    head = "---\nworkflow: {workspace: isolated}\n---\n"
    project.write("flow.md", head + fence(first, "bash runs_on=local exec") + fence(second) + fence(third))
    runner = fleet.spawn("flow.md")
    project.pid("w")
    runner.kill()
    runner.wait()
    shutil.rmtree(project.store.files("r").scratch)
    project.write("go", "")
    result = project.cli("resume", "r")
    assert result.out.split() == ["old", "750", "old", "2", "2020", "empty", "keep", "link", "old"], (
        result.err
    )
    project.cli("files", "r", "--to", "kept")
    assert (project.read("kept/link"), project.lines()) == ("2\n", ["w"])


def test_large_values_travel_by_digest_and_without_a_store_only_logs_are_cut(project, fleet):
    fleet.hire("one")
    steps = [sh("make", "head -c 3000000 /dev/zero | tr '\\0' x")]
    steps += [
        {
            "id": "n",
            "action": "python.call",
            "with": {"function": "builtins:len", "args": ["{{ make.stdout }}"]},
        }
    ]
    project.write("flow.json", json.dumps({"steps": steps, "outputs": {"n": "{{ n }}"}}))
    assert fleet.start("flow.json").json() == {"n": 3_000_000}
    assert max(map(len, through_temporal(project, fleet))) < limits.INLINE_BYTES

    bare = *fleet.bare, "--runs-on", fleet.queue
    assert "--objects" in project.cli("start", "flow.json", *bare).err
    project.write("log.md", fence("seq 100000; touch stray"))
    result = project.cli("start", "log.md", *bare)
    assert (result.code, result.out.split()[-1], "are cut here" in result.out) == (0, "100000", True)
    assert "it wrote stray, which does not come back" in result.err


def test_files_without_a_store_stop_the_run_before_the_step_and_a_resume_can_name_one(project, fleet):
    fleet.hire("one")
    project.write("g.yaml", graph(shell("a", f"{noting('a')}; echo 1 > out.txt", artifacts={"o": "out.txt"})))
    result = project.cli("start", "g.yaml", "--id", "r", *fleet.bare, "--runs-on", fleet.queue)
    assert (result.code, "--objects" in result.err, project.lines()) == (1, True, [])
    assert project.cli("resume", "r", "--objects", "../objects").code == 0
    assert (project.read("out.txt"), project.lines()) == ("1\n", ["a"])


def test_a_worker_with_another_store_or_without_a_program_begins_nothing(project, fleet):
    fleet.hire("one", words=["--objects", str(project.dir)])
    project.write("flow.md", "---\nworkflow: {requires: [no-such-program]}\n---\n" + fence(noting("a")))
    assert "is not the run's object store" in fleet.start("flow.md").err
    result = project.cli("start", "flow.md", *fleet.bare, "--runs-on", fleet.queue)
    assert ("The worker one cannot run the step: workflow.requires" in result.err, project.lines()) == (
        True,
        [],
    )


def test_a_damaged_object_is_never_taken_for_the_result(project, fleet):
    fleet.hire("one")
    project.write(
        "g.yaml", graph(shell("a", f"{gated('a')}; echo right > $OUT_O", artifacts={"o": "out.txt"}))
    )
    runner = fleet.spawn("g.yaml")
    project.pid("a")
    runner.kill()
    runner.wait()
    project.write("go", "")
    digest = hashlib.sha256(b"right\n").hexdigest()
    until((stored := fleet.objects / "sha256" / digest[:2] / digest).exists)
    fleet.objects.rename(away := project.root / "away")
    assert "is not mounted" in project.cli("resume", "r").err
    away.rename(fleet.objects)
    stored.write_text("wrong\n")
    result = project.cli("resume", "r")
    assert (result.code, "missing or damaged" in result.err, project.read("out.txt")) == (4, True, "")


@pytest.mark.parametrize("path", ["../escaped", "/tmp/escaped", "other", "out/link/escaped", "out/../other"])
def test_a_report_can_touch_only_what_the_step_declared(tmp_path, path):
    (root := tmp_path / "root").mkdir()
    items = [Item("out", "folder"), Item("out/link", "link", target=str(tmp_path)), Item(path, "folder")]
    with pytest.raises(TransitError, match="none of the step's"):
        trees.unpack(items, str(root), ["out"], None)
    assert (os.listdir(tmp_path), os.listdir(root)) == (["root"], ["out"])


def test_s3(project, fleet):
    address, keys = f"127.0.0.1:{free_port()}", {"MINIO_ROOT_USER": "tester", "MINIO_ROOT_PASSWORD": SECRET}
    (project.root / "s3/bucket").mkdir(parents=True)
    project.env |= {
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
    }
    project.env |= {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": SECRET}
    quiet = keys | {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(project.root)}
    command = [program("minio"), "server", "--quiet", "--address", address, str(project.root / "s3")]
    with subprocess.Popen(
        command, env=project.env | quiet, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as minio:
        try:
            fleet.hire("one")
            until(lambda: is_ready(f"http://{address}/minio/health/cluster"), "MinIO")
            project.write("in.bin", data := os.urandom(20_000_000))
            node = shell("a", "cat $IN_A $IN_A > $OUT_B", sources={"a": "in.bin"}, artifacts={"b": "out.bin"})
            project.write("g.yaml", graph(node))
            absent = fleet.start("g.yaml", "--objects", "s3://absent/p")
            assert (absent.code, "cannot use the object store" in absent.err) == (1, True), absent.err
            assert project.cli("resume", "r", "--objects", "s3://bucket/some/prefix").code == 0
        finally:
            minio.kill()
    assert (project.dir / "out.bin").read_bytes() == data * 2


def is_ready(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


def test_five_thousand_steps_fan_out_and_each_runs_once(project, fleet):
    project.env["PERDURE_LEASE"] = "60s"
    fleet.hire("one", "two", jobs=16)
    step = sh("one", 'echo "$N $PERDURE_WORKER" >> "$SHARED/ledger"', {"N": "{{ n | string }}"})
    loop = {"in": list(range(5000)), "as": "n", "concurrency": 1000, "steps": [step]}
    project.write("flow.json", json.dumps({"steps": [{"id": "all", "for_each": loop}]}))
    runner = fleet.spawn("flow.json")
    _, err = runner.communicate(timeout=1200)
    numbers, workers = zip(*map(str.split, project.lines()), strict=True)
    assert (runner.returncode, sorted(map(int, numbers)), set(workers)) == (
        0,
        list(range(5000)),
        {"one", "two"},
    ), err


def test_providers_of_freshforges_see_the_nodes_before_them_with_the_runners_paths(project, fleet):
    install_lab(project)
    fleet.hire("one", "two")
    first = {"id": "a", "provider": "lab.write", "parameters": {"n": 2}, "artifacts": {"f": "a.txt"}}
    second = first | {"id": "b", "needs": ["a"], "artifacts": {"f": "b.txt"}}
    project.write("b.yaml", graph(first, second, build={"targets": {"b": "b.f"}}))
    assert set(states(build(project, *fleet.flags)).values()) == {"complete"}
    record = json.dumps(fleet.start("b.yaml", "--json").json())
    assert (project.read("dist/b.txt"), project.read("b.txt")) == ("4\n", "4\n")
    assert (str(project.dir / "b.txt") in record, ".perdure-worker" in record) == (True, False)


def test_a_node_that_depends_on_a_workers_secret_has_no_checkpoint(project, fleet):
    fleet.hire("one", env={"API_KEY": SECRET})
    node = shell("a", "echo ${#API_KEY} > $OUT_O", env=["API_KEY"], artifacts={"o": "o.txt"})
    project.write("b.yaml", graph(node, workflow={"secrets": ["API_KEY"]}, build={"targets": {"o": "a.o"}}))
    for words, length in ((fleet.flags, len(SECRET)), ([], 7)):
        build(project, *words, env={"API_KEY": "shorter"})
        assert project.read("dist/o.txt") == f"{length}\n"
