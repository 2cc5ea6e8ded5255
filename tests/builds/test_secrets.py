"""Artifacts that hold a secret: not in clear once the build has stopped, and not reused after rotation."""

import gzip
import signal

import pytest

from support.building import making, rebuilt, write
from support.graphs import build, codes, tree
from support.project import until

OLD, NEW = "first-s3cret-value", "second-s3cret-value"
HANG = "[ -e ../go ] || { echo $$ > b.pid; exec sleep 60; }"


@pytest.fixture
def project(project):
    (project.root / "tmp").mkdir()
    project.env |= {"TOKEN": OLD, "TMPDIR": str(project.root / "tmp"), "PERDURE_KEY": "a key"}
    return project


def write_chain(project, script="echo tok=$TOKEN", then="true", **more):
    nodes = (
        making("a", script),
        making("b", f'wc -c < "$IN_X"; {then}', inputs={"x": "a.f"}),
        making("c", "echo"),
    )
    section = {"targets": {"b": "b.f", "c": "c.f"}} | more
    write(project, *nodes, workflow={"secrets": ["TOKEN"]}, build=section)


def in_clear(project, text=OLD):
    try:
        return [path for path, content in tree(project.root).items() if content and text.encode() in content]
    except FileNotFoundError:
        return ["a file that is being sealed"]


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("script", ["echo tok=$TOKEN", 'printenv "$(echo TOK)EN"'])
def test_an_intermediate_artifact_is_sealed_and_follows_its_secret(project, script):
    write_chain(project, script, hygiene={})
    assert (rebuilt(project), rebuilt(project), in_clear(project)) == (["a", "b", "c"], [], [])
    size = int(project.read("dist/b.txt"))
    assert rebuilt(project, env={"TOKEN": NEW}) == ["a", "b"]
    assert (int(project.read("dist/b.txt")), in_clear(project, NEW)) == (size + 1, [])


def test_a_secret_that_no_search_would_find_is_sealed_too(project):
    packed = {"artifacts": {"f": "a.gz"}}
    nodes = making("a", "yes $TOKEN | head -9 | gzip || true") | packed, making("b", inputs={"x": "a.f"})
    write(project, nodes[0], nodes[1] | {"artifacts": {"f": "b.gz"}}, workflow={"secrets": ["TOKEN"]})
    build(project)
    assert OLD.encode() in gzip.decompress((project.dir / "dist/b.gz").read_bytes())
    assert {each.suffix for each in (project.dir / ".perdure/cache/objects").iterdir()} == {".sealed"}


def test_under_another_key_a_sealed_artifact_is_made_again(project):
    write_chain(project)
    rebuilt(project)
    assert rebuilt(project, env={"PERDURE_KEY": "another"})[0] == "a"


def test_a_credential_that_is_not_declared_and_a_source_that_holds_one_are_not_kept_in_clear(project):
    token = "ghp_" + "aB3" * 12
    source = project.write("../settings", f"token {token}\n")
    nodes = making("a", sources={"x": "../settings"}), making("b", 'wc -c < "$IN_X"', inputs={"x": "a.f"})
    write(project, *nodes, build={"targets": {"b": "b.f"}})
    assert (rebuilt(project), rebuilt(project), in_clear(project, token)) == (
        ["a", "b"],
        [],
        [str(source.resolve())],
    )


def test_a_blocked_target_is_not_kept_in_clear(project):
    write_chain(project, targets={"a": "a.f"}, hygiene={})
    assert (codes(build(project, code=1)), in_clear(project)) == (["hygiene.blocked"], [])


def test_a_failed_node_leaves_nothing_in_clear(project):
    write_chain(project, then="false")
    build(project, code=1)
    assert in_clear(project) == []


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_build_that_is_stopped_leaves_nothing_in_clear_and_can_go_on(project, how):
    write_chain(project, then=f'cat "$IN_X"; {HANG}')
    process = project.spawn("build", "b.yaml")
    project.pid("b")
    assert in_clear(project)
    process.send_signal(how)
    process.wait()
    run_id = project.cli("list", "--json").json()[0]["record"]["runId"]
    if how == signal.SIGKILL:
        assert project.cli("resolve", run_id, "--kill").code == 0
        until(lambda: not in_clear(project), "the files to be sealed")
    assert (project.cli("resume", run_id).code, in_clear(project)) == (4, [])
    assert project.cli("resolve", run_id, "--done").code == 0
    refused = project.cli("resume", run_id, env={"PERDURE_KEY": "another"})
    assert refused.code == 1 and "sealed under another key" in refused.err
    resumed = project.cli("resume", run_id)
    assert (resumed.code, project.read("dist/b.txt")) == (0, f"23\ntok={OLD}\n"), resumed.err
    assert in_clear(project) == [str(project.dir / "dist/b.txt")]
