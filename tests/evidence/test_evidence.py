"""The manifest, its projection, and checking files against it."""

import hashlib
import json
import re
import signal

import pytest

from perdure.evidence.entries import without_paths
from support.graphs import (
    against_published,
    artifact,
    build,
    checked,
    codes,
    graph,
    install_lab,
    shell,
    states,
    tree,
)
from support.project import fence


def making(id, script="echo made", **more):
    return shell(id, f'{{ {script}; }} > "$OUT_F"', artifacts={"f": f"{id}.txt"}, **more)


@pytest.fixture
def book(project):
    project.write("in.md", "words\n")
    nodes = (
        making("draft", 'cat "$IN_X"; echo draft', sources={"x": "in.md"}),
        making("web", '[ -z "${BREAK_WEB-}" ]; cat "$IN_X"; echo web', inputs={"x": "draft.f"}),
        making("zip", 'cat "$IN_X" "$IN_X"', inputs={"x": "web.f"}),
        making(
            "notes",
            '[ -z "${BREAK_NOTES-}" ] || { echo "$PWD/in.md is bad" >&2; exit 1; }',
            env={"K": "s3tting"},
        ),
    )
    project.write("b.yaml", graph(*nodes, build={"targets": {"archive": "zip.f", "notes": "notes.f"}}))
    return project


def test_a_complete_build_says_what_it_made_from_what(book):
    manifest = build(book)
    assert manifest == json.loads(book.read("dist/renderflow-run.json"))
    listed, archive = manifest["artifact_manifest"], artifact(manifest, "archive")
    assert (manifest["state"], sorted(listed["outputs"])) == (
        "complete",
        ["bundle:notes.txt", "bundle:zip.txt"],
    )
    content = (book.dir / "dist/zip.txt").read_bytes()
    assert (archive["digest"]["value"], archive["size_bytes"]) == (
        hashlib.sha256(content).hexdigest(),
        len(content),
    )
    lineage = [artifact(manifest, role) for role in ("x", "draft.f", "web.f", "archive")]
    assert [each["lifecycle"] for each in lineage] == ["source", "intermediate", "intermediate", "terminal"]
    assert [each["sources"] for each in lineage[1:]] == [[each["artifact_id"]] for each in lineage[:-1]]
    for each in lineage[:-1]:
        kept = book.dir / ".perdure/cache" / each["locator"].removeprefix("artifact-store:")
        assert hashlib.sha256(kept.read_bytes()).hexdigest() == each["digest"]["value"]


def test_a_failed_branch_does_not_stop_another(book):
    result = book.cli("build", "b.yaml", env={"BREAK_WEB": "1"})
    assert result.code == 1 and "manifest: dist/renderflow-run.json (partial)" in result.err
    manifest = checked(json.loads(book.read("dist/renderflow-run.json")))
    assert states(manifest) == {"draft": "complete", "notes": "complete", "web": "failed", "zip": "skipped"}
    assert "web, which failed" in manifest["steps"][-1]["skip_reason"]
    assert manifest["artifact_manifest"]["outputs"] == ["bundle:notes.txt"]

    assert states(build(book))["draft"] == "reused"
    assert checked(json.loads(book.read("dist/renderflow-run.json")))["state"] == "complete"
    assert book.cli("verify", "dist", "--strict").code == 0


def test_a_manifest_has_no_configuration_variable_or_absolute_path(book):
    environment = {"BREAK_WEB": "d1stinct", "BREAK_NOTES": "d1stinct"}
    manifest = build(book, "--output-dir", str(book.root / "out"), code=1, env=environment)
    assert manifest["state"] == "failed" and "in.md is bad" in json.dumps(manifest)
    text = (book.root / "out/renderflow-run.json").read_text()
    assert [each for each in (str(book.root), "d1stinct", "s3tting", "OUT_F") if each in text] == []


def test_a_target_builds_only_what_it_needs(book):
    assert states(build(book, "--target", "notes")) == {"notes": "complete"}
    assert "did you mean notes" in book.cli("build", "b.yaml", "--target", "note").err


def test_a_dry_run_is_planned_and_writes_nothing(book):
    for expected in ("it would run", "it would be reused"):
        before = {
            path: (content, (book.root / path).stat().st_mtime_ns)
            for path, content in tree(book.root).items()
        }
        manifest = build(book, "--dry-run")
        assert (manifest["state"], manifest["artifact_manifest"]["outputs"]) == ("planned", [])
        assert manifest["steps"][0]["skip_reason"].endswith(expected)
        assert before == {
            path: (content, (book.root / path).stat().st_mtime_ns)
            for path, content in tree(book.root).items()
        }
        assert build(book)["execution_plan_digest"] == manifest["execution_plan_digest"]


@pytest.mark.parametrize("how, code", [("cancel", 3), ("signal", 130)])
def test_a_stopped_build_is_cancelled_and_publishes_nothing(project, how, code):
    nodes = making("a"), making("b", "echo $$ > b.pid; exec sleep 60", needs=["a"])
    project.write("b.yaml", graph(*nodes, build={"targets": {"a": "a.f", "b": "b.f"}}))
    process = project.spawn("build", "b.yaml")
    run_id = process.stderr.readline().split()[-1].decode()
    project.pid("b")
    project.cli("cancel", run_id) if how == "cancel" else process.send_signal(signal.SIGINT)
    assert process.wait(30) == code
    manifest = checked(json.loads(project.read("dist/renderflow-run.json")))
    assert (manifest["state"], states(manifest)) == ("cancelled", {"a": "complete", "b": "cancelled"})
    assert [path.name for path in (project.dir / "dist").iterdir()] == ["renderflow-run.json"]


def test_evidence_is_derived_again_from_the_journal(book):
    run_id = re.search(r"workflow run: (\S+)", book.cli("build", "b.yaml").err)[1]
    manifest = (result := book.cli("evidence", run_id)).json()
    assert result.out == book.read("dist/renderflow-run.json")
    flow = book.cli("evidence", run_id, "--flow").json()
    for theirs, ours in zip(flow, manifest["artifact_manifest"]["artifacts"], strict=True):
        against_published("flow-artifact-v1", theirs)
        assert theirs["artifact_id"] == f"artifact:sha256-{ours['digest']['value']}"
    assert flow[1]["producer"] == {"owner": "perdure", "capability_id": "shell.run", "provider_version": "1"}


def test_a_runbook_has_evidence_too(project):
    project.start(
        fence("true", "bash exec id=first")
        + '<File path="a.txt">hi</File>\n<Approve>Go?</Approve>\n'
        + fence("false")
    )
    waiting = checked(project.cli("evidence", "r").json())
    assert (waiting["state"], codes(waiting), states(waiting)["first"]) == (
        "partial",
        ["run.unfinished"],
        "complete",
    )
    assert artifact(waiting, "a.txt")["digest"]["value"] == hashlib.sha256(b"hi").hexdigest()
    project.approve()
    assert list(states(checked(project.cli("evidence", "r").json())).values())[-1] == "failed"
    for each in project.cli("evidence", "r", "--flow").json():
        against_published("flow-artifact-v1", each)


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "change, code, passes",
    [
        (lambda dist: (dist / "zip.txt").write_text("other"), "file.changed", False),
        (lambda dist: (dist / "zip.txt").unlink(), "file.missing", False),
        (lambda dist: (dist / "more.txt").write_text(""), "file.unlisted", True),
        (lambda dist: (dist / "renderflow-run.json").write_text("{}"), "manifest.invalid", False),
        (lambda dist: (dist / "renderflow-run.json").unlink(), "manifest.unreadable", False),
    ],
)
def test_verify_finds_what_differs(book, change, code, passes):
    build(book)
    assert book.cli("verify", "dist", "--json").json()["verified"] == ["notes.txt", "zip.txt"]
    change(book.dir / "dist")
    result = book.cli("verify", "dist", "--json")
    assert (result.code == 0, codes(json.loads(result.out))) == (passes, [code])
    assert book.cli("verify", "dist", "--strict").code == 1


@pytest.mark.parametrize(
    "text, shown",
    [
        ("no file:///home/me/x.css", "no file:…x.css"),
        ("cc -I/home/me/inc -isystem/home/me/sys --root=/home/me", "cc -I…inc -isystem…sys --root=…me"),
        ("in </home/me/a>", "in <…a>"),
        ("/home/My Name/secret/x is bad", "…x is bad"),
        ("'/home/my name/x y' and more", "'…x y' and more"),
        ("\x1b[01m/home/me/a.c:3", "\x1b[01m…a.c:3"),
        ("</html> at https://example.org/a/b, and/or ./a/b-c/d #/rows/0/id", None),
    ],
)
def test_absolute_paths_are_cut_and_nothing_else_is(text, shown):
    assert without_paths(text) == (shown or text)


def test_a_schemas_pointer_is_not_taken_for_a_path(project):
    schema = {"properties": {"rows": {"items": {"type": "string"}}}}
    declared = {"f": {"path": "a.json", "validate": [{"schema": schema}]}}
    node = shell("a", """echo '{"rows": [1]}' > "$OUT_F" """, artifacts=declared)
    project.write("b.yaml", graph(node, build={"targets": {"it": "a.f"}}))
    assert all("#/rows/0 " in each["message"] for each in build(project, code=1)["diagnostics"])


def test_no_name_or_message_carries_a_protected_term(project):
    install_lab(project)
    project.write("ProjectFalcon.md", "")
    nodes = [
        shell("a", 'echo > "$OUT_F"', artifacts={"f": "project-falcon/a.txt"}),
        making("project_falcon", sources={"project-falcon": "ProjectFalcon.md"})
        | {"artifacts": {"f": "b.txt"}},
        {"id": "c", "provider": "lab.fail"},
        shell("d", 'echo > "$OUT_F"', artifacts={"f": "draft.txt"}),
    ]
    targets = {"a": "a.f", "b": "project_falcon.f", "d": "d.f"}
    hygiene = {"terms": {"block": ["Project Falcon", "no good"], "review": ["draft"]}}
    project.write("b.yaml", graph(*nodes, build={"targets": targets, "hygiene": hygiene}))
    planned, manifest = build(project, "--dry-run"), build(project, code=1)
    assert not re.search("falcon|no good", json.dumps([planned, manifest]), re.IGNORECASE)
    statuses = [artifact(manifest, role)["hygiene"]["status"] for role in targets]
    assert statuses == ["blocked", "passed", "review_required"]
    assert project.cli("verify", "dist", "--json").json()["verified"] == ["b.txt", "draft.txt"]


def test_a_builds_summary_repeats_neither_a_warning_nor_a_commands_errors(project):
    node = making("a", "echo $((6 * 7))x >&2; false")
    node["parameters"]["unheard_of"] = 1
    project.write("b.yaml", graph(node, build={"targets": {"it": "a.f"}}))
    told = project.cli("build", "b.yaml").err
    live, _, last = told.partition("Failed: ")
    assert (told.count("unheard_of"), live.count("42x"), last.count("42x")) == (1, 1, 1)


@pytest.mark.parametrize("output", ["in.md", "in.md/below"])
def test_a_file_is_refused_as_the_output_directory_before_anything_runs(book, output):
    result = book.cli("build", "b.yaml", "--output-dir", output, "--json")
    assert codes(json.loads(result.out)) == ["build.output_dir.invalid"] and not book.store.root.exists()
