"""A run executes the bytes that it was started with, and its ID names nothing else."""

import os
import shutil
import subprocess

import pytest

from perdure.errors import WorkflowRequestError, WorkflowRunConflictError
from support.project import fence

GATED = fence("echo before >> ledger") + "<Approve>Go?</Approve>\n" + fence("echo after >> ledger")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(project, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return subprocess.check_output(
        ["git", *identity, *words], cwd=project.dir, env=project.env, text=True
    ).strip()


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "place",
    ["outside", pytest.param("untracked", marks=needs_git), pytest.param("modified", marks=needs_git)],
)
@pytest.mark.parametrize("then", ["edited", "deleted"])
def test_the_snapshot_outlives_the_file(project, place, then):
    if place != "outside":
        project.write("flow.md" if place == "modified" else "other", fence("echo committed >> ledger"))
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
            git(project, *words)
    path = project.write("flow.md", GATED)
    assert project.cli("start", "flow.md", "--id", "r").code == 2
    provenance = project.status().retrieval.metadata.get("git")
    assert provenance == (
        None
        if place == "outside"
        else {"objectFormat": "sha1", "commit": git(project, "rev-parse", "HEAD"), "path": "flow.md"}
    )
    shutil.rmtree(project.dir / ".git", ignore_errors=True)
    path.write_text(fence("echo edited >> ledger")) if then == "edited" else path.unlink()
    assert project.approve().status == "completed"
    assert project.resume().status == "completed"
    assert project.lines() == ["before", "after"]


def test_a_broken_repository_does_not_fail_a_start(project):
    project.write(".git", "nonsense")
    project.write("flow.md", "hello")
    assert project.cli("start", "flow.md").code == 0


def test_a_journal_begins_with_its_run_and_holds_no_host_path(project):
    project.start("# Release\n", file="release.md")
    bundle = "adc2c8e139c6956377090d3f2b26471f461164020c0e28812cda91dcdbceb419"
    texts = [text for (text,) in project.sql("SELECT record FROM journal_events ORDER BY sequence")]
    assert texts[0] == (
        '{"type":"yield","coroutineId":"root","description":{"type":"workflow_run","name":"workflow_run",'
        f'"definitionVersion":2,"bundleHash":"{bundle}"}},"result":{{"status":"ok","value":'
        f'{{"runId":"r","definitionVersion":2,"bundleHash":"{bundle}"}}}}}}\n'
    )
    assert project.records()[1]["result"]["value"] == {
        "kind": "repository",
        "path": "release.md",
        "content": "# Release\n",
    }
    ((definition,),) = project.sql("SELECT definition FROM workflow_run")
    assert definition.startswith(f'{{"bundleHash":"{bundle}","entrypoint":"release.md","hashAlgorithm":')
    assert str(project.root) not in definition + "".join(texts)


def test_a_files_name_is_normalised_and_equal_bytes_are_kept_once(project):
    for name in ("A.md", "B.md"):
        project.write(name, "same")
    project.start("---\nworkflow: {components: {B: B.md, A: ./A.md}}\n---\n", file="Cafe\u0301 menu.MD")
    definition = project.status().record.definition.to_json()
    assert [each["path"] for each in definition["sources"]] == ["A.md", "B.md", "Café menu.MD"]
    assert definition["components"] == [{"name": "A", "path": "A.md"}, {"name": "B", "path": "B.md"}]
    assert project.sql("SELECT count(*) FROM workflow_definition_blob") == [(2,)]


REUSED = "---\nprops: {a: {}, b: {}}\nworkflow: {components: {Part: Part.md}}\n---\n# T\n## One\n" + GATED
PROPS = {"a": 1, "b": "private-prop"}


def test_the_same_definition_from_another_path_carries_the_run_on(project):
    for folder in ("", "copy/"):
        project.write(folder + "Part.md", "part")
    project.start(REUSED, PROPS)
    project.answer({"approved": True})
    assert project.start(REUSED, {"b": "private-prop", "a": 1.0}, file="copy/flow.md").status == "completed"
    assert project.lines() == ["before", "after"]


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("definition", lambda p: p.start(REUSED + "\n", PROPS)),
        ("definition", lambda p: p.start(REUSED.replace("\n", "\r\n").encode(), PROPS)),
        ("definition", lambda p: p.start(REUSED, PROPS, file="renamed.md")),
        ("definition", lambda p: p.start(None, PROPS, file="flow.md#One")),
        ("definition", lambda p: p.write("Part.md", "changed") and p.start(None, PROPS)),
        ("props", lambda p: p.start(None, PROPS | {"a": True})),
        ("props", lambda p: p.start(None, {"a": 1})),
    ],
)
def test_any_other_definition_or_props_conflict(project, field, change):
    project.write("Part.md", "part")
    project.start(REUSED, PROPS)
    before = project.stored()
    with pytest.raises(WorkflowRunConflictError, match=f"differs in its {field};") as conflict:
        change(project)
    assert "private-prop" not in str(conflict.value)
    assert str(project.root) not in str(conflict.value)
    assert project.stored() == before


def test_a_failed_run_replays_under_start_and_does_not_resume(project):
    first = project.start("text\n" + fence("echo ran >> ledger; echo half; exit 3"))
    again = project.start()
    assert (again.status, again.out, again.failure) == ("failed", "text\nhalf\n", first.failure)
    with pytest.raises(WorkflowRequestError, match="has ended as failed"):
        project.resume()
    assert project.lines() == ["ran"]
    assert [each.stop_status for each in project.status().executions] == ["failed", "failed"]


def test_a_cancelled_run_is_never_executed_again(project):
    project.start(GATED)
    assert [project.cli("cancel", "r").out for _ in range(2)] == ["workflow cancel: r (cancelled)\n"] * 2
    for again in (project.start, project.resume):
        with pytest.raises(WorkflowRequestError, match="has ended as cancelled"):
            again()


def test_an_interruption_right_after_creation_resumes_from_the_snapshot(project):
    assert project.start(GATED, interrupted=True).status == "interrupted"
    assert project.lines() == []
    (project.dir / "flow.md").unlink()
    assert (project.resume().status, project.lines()) == ("suspended", ["before"])


@pytest.mark.parametrize("id", ["../up", "a/b *", "-dash", "é" * 300])
def test_any_text_is_an_id(project, id):
    project.start("hi", id=id)
    assert project.cli("status", "--json", "--", id).json()["record"]["runId"] == id


def test_the_store_is_private(project):
    project.start(GATED)
    project.answer({"approved": True})
    assert [
        path for path in [project.store.root, *project.store.root.rglob("*")] if path.stat().st_mode & 0o077
    ] == []


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "cannot read flow.md: No such file"),
        (lambda path: path.mkdir(), "cannot read flow.md: Is a directory"),
        (os.mkfifo, "flow.md is not a regular file"),
        (lambda path: path.write_text("# Hi\n", "utf-16"), "flow.md:1:1: this is not UTF-8"),
        (lambda path: path.write_text("# Hi\n", "utf-16-le"), "flow.md:1:2: this is not UTF-8"),
        (lambda path: path.write_text("# Hi\nCafé\n", "cp1252"), "flow.md:2:4: this is not UTF-8"),
        (lambda path: path.touch() or os.truncate(path, 2**33), "larger than 8 MiB"),
    ],
)
def test_a_file_that_cannot_be_used_gets_one_line_and_leaves_no_run(project, make, message):
    make(project.dir / "flow.md")
    result = project.cli("start", "flow.md")
    assert (result.code, result.out, len(result.err.splitlines())) == (1, "", 1)
    assert message in result.err
    assert not project.store.root.exists()
