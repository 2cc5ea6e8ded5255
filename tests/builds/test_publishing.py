"""What is published, and what never is."""

import io
import itertools
import json
import sys

import pytest
from PIL import Image

from support.graphs import artifact, build, codes, graph, shell, tree
from support.project import CRASHING, Project

TOKEN = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"


def copying(project, content, declared, **section):
    project.write("source.bin", content)
    node = {"id": "n", "provider": "file.copy", "sources": {"x": "source.bin"}, "artifacts": {"f": declared}}
    project.write("b.yaml", graph(node, build={"targets": {"it": "n.f"}} | section))


def published(project):
    return sorted(
        path.name for path in (project.dir / "dist").iterdir() if path.name != "renderflow-run.json"
    )


@pytest.mark.slow
def test_an_invalid_artifact_is_not_published_and_leaves_the_last_good_one(project):
    copying(project, '{"a": 1}', "a.json")
    (verdict,) = artifact(build(project), "it")["validation_evidence"]
    assert verdict["state"] == "valid"
    copying(project, '{"a": ', "a.json")
    for _ in range(2):
        found = artifact(manifest := build(project, code=1), "it")
        assert (manifest["state"], found["validation"]) == ("failed", "invalid")
        assert found["locator"].startswith("artifact-store:") and project.read("dist/a.json") == '{"a": 1}'


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "validation, state, code",
    [
        ({}, "unavailable", 1),
        ({"allow_unavailable": True}, "unavailable", 0),
        ({"enabled": False}, "skipped", 0),
    ],
)
def test_what_cannot_be_validated_needs_permission(project, validation, state, code):
    copying(project, "?", "a.xyz", validation=validation)
    assert artifact(build(project, code=code), "it")["validation"] == state
    assert published(project) == ["a.xyz"] * (not code)


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "validator, state",
    [
        ({"schema": "s.yaml"}, "invalid"),
        ({"schema": {"required": ["a"]}}, "valid"),
        ({"command": 'grep -q a "$ARTIFACT"'}, "valid"),
        ({"command": 'grep -q b "$ARTIFACT"'}, "invalid"),
        ({"command": "no-such-checker"}, "unavailable"),
    ],
)
def test_schemas_and_commands_validate(project, validator, state):
    project.write("s.yaml", "required: [b]")
    copying(project, '{"a": 1}', {"path": "a.json", "validate": [validator]})
    assert artifact(build(project, code=int(state != "valid")), "it")["validation"] == state
    assert published(project) == ["a.json"] * (state == "valid")


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "text, hygiene, status",
    [
        ("fine", {"terms": ["Project Falcon"]}, "passed"),
        (f"key {TOKEN}", {"secrets": "block"}, "blocked"),
        (f"key {TOKEN}", {"secrets": "review"}, "review_required"),
        ("see project\nFALCON", {"terms": ["Project Falcon"]}, "blocked"),
        ("see Project Falcon", {"terms": {"review": ["Project Falcon"]}}, "review_required"),
    ],
)
def test_hygiene_decides_and_repeats_nothing_that_it_matched(project, text, hygiene, status):
    copying(project, text, "a.txt", hygiene=hygiene)
    found = artifact(build(project, code=int(status == "blocked")), "it")
    assert found["hygiene"]["status"] == status
    assert found["locator"].partition(":")[0] == ("artifact-store" if status == "blocked" else "bundle")
    assert published(project) == ["a.txt"] * (status != "blocked")
    evidence = project.read("dist/renderflow-run.json")
    assert TOKEN[4:] not in evidence and "falcon" not in evidence.lower()
    assert not any(TOKEN.encode() in content for content in project.stored().values())


def test_a_new_policy_applies_to_what_is_reused(project):
    copying(project, "Project Falcon", "a.txt")
    build(project)
    copying(project, "Project Falcon", "a.txt", hygiene={"terms": ["Falcon"]})
    assert "hygiene.blocked" in codes(build(project, code=1))


def test_denied_metadata_is_removed_and_the_lineage_says_so(project):
    exif, data = Image.Exif(), io.BytesIO()
    exif[0x013B] = "A. Photographer"
    Image.new("RGB", (8, 8)).save(data, "JPEG", exif=exif)
    copying(project, data.getvalue(), "a.jpg", hygiene={"metadata": {"deny": ["exif"]}})
    manifest = build(project)
    found, original = artifact(manifest, "it"), artifact(manifest, "n.f")
    assert (found["hygiene"]["changed_field_classes"], found["validation"]) == (["exif"], "valid")
    assert found["sources"] == [found["hygiene"]["source_artifact_id"]] == [original["artifact_id"]]
    assert b"Photographer" not in (project.dir / "dist/a.jpg").read_bytes()
    assert project.cli("verify", "dist", "--strict").code == 0


@pytest.mark.parametrize("path", ["../a.txt", "/tmp/a.txt", "renderflow-run.json"])
def test_a_path_outside_the_output_directory_is_refused(project, path):
    copying(project, "text", path)
    result = project.cli("build", "b.yaml", "--json")
    assert (result.code, json.loads(result.out)["ok"]) == (1, False) and not (project.dir / "dist").exists()


def test_no_link_is_followed(project):
    project.write("elsewhere/a.txt", "precious")
    (project.dir / "dist").mkdir()
    (project.dir / "dist/sub").symlink_to("../elsewhere")
    (project.dir / "dist/a.txt").symlink_to("../elsewhere/a.txt")
    before = tree(project.dir / "elsewhere")
    copying(project, "text", "sub/a.txt")
    assert codes(build(project, code=1)) == ["publish.failed"]
    copying(project, "text", "a.txt")
    build(project)
    assert (tree(project.dir / "elsewhere"), project.read("dist/a.txt")) == (before, "text")


def test_a_source_is_never_replaced(project):
    project.write("a.txt", "source")
    node = shell("n", 'echo new > "$OUT_F"', sources={"x": "a.txt"}, artifacts={"f": "a.txt"})
    project.write("b.yaml", graph(node, build={"output_dir": ".", "targets": {"it": "n.f"}}))
    assert (codes(build(project, code=1)), project.read("a.txt")) == (["publish.failed"], "source")


@pytest.mark.slow
def test_after_a_crash_at_any_moment_files_are_whole_and_a_manifest_is_true(tmp_path):
    node = shell(
        "n",
        'cat "$IN_X" | tee "$OUT_A" > "$OUT_B"',
        sources={"x": "s"},
        artifacts={"a": "a.txt", "b": "b.txt"},
        idempotent=True,
    )
    with Project(tmp_path) as project:
        project.write("b.yaml", graph(node, build={"targets": {"a": "n.a", "b": "n.b"}}))
        launcher = [sys.executable, CRASHING, "after", "SIGKILL", str(countdown := tmp_path / "countdown")]
        project.write("s", "0")
        build(project)
        for moment in itertools.count(1):
            project.write("s", str(moment))
            countdown.write_text(str(moment))
            result = project.cli("build", "b.yaml", launcher=launcher)
            assert project.read("dist/a.txt").isdigit() and project.read("dist/b.txt").isdigit()
            if project.read("dist/renderflow-run.json"):
                assert project.cli("verify", "dist").code == 0, moment
            if result.code == 0:
                break
        assert moment > 8 and project.cli("verify", "dist", "--strict").code == 0


@pytest.mark.parametrize(
    "output, path, other",
    [
        ("docs", "index.md", {"sources": {"x": "docs"}}),
        (".", "docs/new.md", {"sources": {"x": "docs"}}),
        (".", "docs/index.md", {"sources": {"x": "docs/index.md"}}),
        (".", "docs/index.md", {"sources": {"x": "links"}}),
        (".", "links/index.md", {"sources": {"x": "links/index.md"}}),
        (".", "docs/index.md", {"tools": ["docs/index.md"]}),
        (".", "b.yaml", {}),
        (".", "listed.txt", {}),
    ],
)
def test_nothing_that_any_node_reads_is_replaced(project, output, path, other):
    project.write("docs/index.md", "precious")
    project.write("listed.txt", "precious")
    (project.dir / "links").mkdir()
    (project.dir / "links/index.md").symlink_to("../docs/index.md")
    nodes = shell("n", 'echo new > "$OUT_F"', artifacts={"f": path}), shell("unchosen", ":", **other)
    section = {"output_dir": output, "targets": {"it": "n.f"}}
    project.write("b.yaml", graph(*nodes, workflow={"files": ["listed.txt"]}, build=section))
    before = project.read(f"{output}/{path}")
    assert codes(build(project, "--target", "it", code=1)) == ["publish.failed"]
    assert project.read(f"{output}/{path}") == before


def test_a_changed_source_keeps_back_only_what_depends_on_it(project):
    project.write("s", "old")
    nodes = [
        shell("a", 'cp "$IN_X" "$OUT_F"', sources={"x": "s"}, artifacts={"f": "a.txt"}),
        shell("b", 'cp "$IN_X" "$OUT_F"', inputs={"x": "a.f"}, artifacts={"f": "b.txt"}),
        shell("edit", "echo new > s", needs=["b"]),
        shell("c", 'echo > "$OUT_F"', artifacts={"f": "c.txt"}),
    ]
    project.write("b.yaml", graph(*nodes, build={"targets": {"b": "b.f", "c": "c.f"}}))
    assert (codes(build(project, code=1)), published(project)) == (["publish.stale"], ["c.txt"])


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(
    "commands",
    [
        ['grep -q good "$ARTIFACT"', 'echo bad > "$ARTIFACT"'],
        ['echo bad > "$ARTIFACT"', 'grep -q bad "$ARTIFACT" && printf good > "$ARTIFACT"'],
    ],
)
def test_a_validator_cannot_change_what_is_published(project, commands):
    copying(project, "good", {"path": "a.txt", "validate": [{"command": each} for each in commands]})
    assert "validation.altered" in codes(build(project, code=1)) and published(project) == []
    assert "validation.altered" in codes(json.loads(project.cli("run", "b.yaml", "--json").out)["run"])


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("result", ["f", "{'a': [str(x)]}", "f'see {f}'"])
def test_a_function_may_not_return_a_path_in_a_build(project, result):
    project.write("m.py", f"def go(x, f):\n    f.write_text('')\n    return {result}\n")
    node = {"id": "n", "provider": "python.call", "parameters": {"function": "m:go"}}
    node |= {"sources": {"x": "m.py"}, "artifacts": {"f": "a.txt"}}
    project.write("b.yaml", graph(node, build={"targets": {"it": "n.f"}}))
    assert "NODE.ARTIFACT" in build(project, code=1)["diagnostics"][0]["message"]
    assert project.cli("run", "b.yaml").code == 0
