"""Artifacts: what goes in comes out, and anything else is refused by name."""

import contextlib
import hashlib
import json
import shutil
import sqlite3

import pytest

import perdure
from perdure import errors
from perdure.definition.bundle import Bundle
from perdure.definition.canonical_json import canonical
from perdure.store.artifacts import kinds
from perdure.store.sqlite.writer import creating
from support.project import fence

SOURCE = (
    "\ufeff---\r\nworkflow: {components: {Part: Part.md}, files: [data.bin]}\r\n---\r\n<Part />\r\n"
    + "".join(f'<File path="f{n % 3}">version {n}</File>' for n in range(8))
    + "\n" + fence("echo once >> ledger; echo said") + "<Approve>One?</Approve><Approve>Two?</Approve>\n"
    + fence("cat f1; cksum < $PERDURE_BUNDLE/data.bin; test -e fixed")
)  # fmt: skip
DATA = bytes(range(256))


@pytest.fixture
def artifact(project):
    project.write("Part.md", "part")
    project.write("data.bin", DATA)
    project.start(SOURCE.encode())
    project.approve()
    project.answer({"approved": True})
    for name in ("flow.md", "Part.md", "data.bin"):
        (project.dir / name).unlink()
    return perdure.export("r", project.root / "a.xmd", store=project.store.root).path


def edit(path, *statements, reseal=False):
    """With `reseal`, every hash is made to agree, so that only the meaning is wrong."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as file:
        file.create_function("digest", 1, lambda data: hashlib.sha256(data).hexdigest())
        for statement in statements:
            file.execute(statement)
        if reseal:
            file.execute("UPDATE xmd_artifact_content SET length = length(content), sha256 = digest(content)")
            names = "kind", "identity", "encoding", "length", "sha256"
            rows = [
                dict(zip(names, row, strict=False))
                for row in file.execute("SELECT * FROM xmd_artifact_content")
            ]
            manifest = kinds.manifest(2, [row | {"identity": json.loads(row["identity"])} for row in rows])
            file.execute(
                "UPDATE xmd_artifact_header SET manifest = ?, identity = ?",
                (manifest, kinds.identity(2, manifest)),
            )


def swap(kind, old, new):
    text = f"replace(CAST(content AS TEXT), '{old}', '{new}')"
    return f"UPDATE xmd_artifact_content SET content = CAST({text} AS BLOB) WHERE kind = '{kind}'"


def test_the_known_identity_of_format_2(project):
    bundle = Bundle.of("release.md", {"release.md": b"# Release\n"})
    project.store.root.mkdir()
    with creating(project.store.files("r"), "r", bundle.definition, bundle, {}, "2026-01-01T00:00:00.000Z"):
        pass
    out = project.cli("export", "r", "--output", "a.xmd").out
    assert "artifact identity: ce77f1bae7d6114ff6e976628b6b3d88ab161fb98d620af4379c095531685cef\n" in out
    assert ("(no committed event)" in out, project.cli("status", "--artifact", "a.xmd").code) == (True, 0)


@pytest.mark.slow
def test_an_artifact_reports_what_its_run_does_and_names_no_folder(project, artifact):
    def both(*words):
        return (project.cli(*words, *which) for which in (["r"], ["--artifact", str(artifact)]))

    stored, sealed = (each.json() for each in both("status", "--json"))
    assert (
        stored.pop("retrieval")["revision"],
        sealed.pop("artifact")["frontier"]["sourceRunId"],
        sealed,
    ) == (1, "r", stored)
    stored, sealed = (each.json() for each in both("history", "--json"))
    assert sealed["entries"] == stored
    for words in (["logs"], ["files"], *(["files", "--json", "--at", str(n)] for n in range(1, 9))):
        stored, sealed = both(*words)
        assert (sealed.code, sealed.out) == (0, stored.out)
    assert str(project.root).encode() not in artifact.read_bytes()
    with contextlib.closing(sqlite3.connect(artifact)) as file:
        sources = dict(
            file.execute(
                "SELECT identity, content FROM xmd_artifact_content WHERE kind = 'definition-source-content'"
            )
        )
    assert sources == {'"flow.md"': SOURCE.encode(), '"Part.md"': b"part", '"data.bin"': DATA}


def test_export_is_repeatable_changes_nothing_and_overwrites_nothing(project, artifact):
    before = project.stored(), artifact.read_bytes()
    again = project.cli("export", "r", "--output", "b.xmd", "--json").json()
    assert again["identity"] == perdure.inspect(artifact=artifact).details["artifact"]["identity"]
    assert again["sha256"] == hashlib.sha256((project.dir / "b.xmd").read_bytes()).hexdigest()
    for output in (str(artifact), "b.zip", "no/folder.xmd"):
        assert "XmdArtifactPathError" in project.cli("export", "r", "--output", output).err
    assert (project.stored(), artifact.read_bytes()) == before


def test_a_run_that_is_executing_is_not_exported(project):
    project.write("flow.md", fence("echo $$ > step.pid; exec sleep 300"))
    project.spawn("start", "flow.md", "--id", "r")
    project.pid("step")
    assert "WorkflowRunBusyError" in project.cli("export", "r", "--output", "a.xmd").err


def test_a_run_goes_on_from_its_artifact_on_another_machine(project, artifact):
    for folder in (project.store.root, project.dir):
        shutil.rmtree(folder)
    project.dir.mkdir()
    assert project.cli("fork", "--artifact", str(artifact), "--id", "f").code == 2
    project.answer({"approved": True}, "f")
    assert "version 7" in project.resume("f").out
    assert project.cli("export", "f", "--output", "f.xmd").code == 0
    shutil.rmtree(project.store.root)
    project.write("fixed", "")
    assert (project.cli("retry", "--artifact", "f.xmd").code, project.lines()) == (0, [])
    assert "retried already" in project.cli("retry", "--artifact", "f.xmd").err


@pytest.mark.slow
def test_an_altered_byte_of_any_entry_is_refused(project, artifact):
    whole = artifact.read_bytes()
    with contextlib.closing(sqlite3.connect(artifact)) as file:
        rows = file.execute("SELECT rowid, content FROM xmd_artifact_content").fetchall()
    assert len(rows) > 80
    for row, content in rows:
        artifact.write_bytes(whole)
        altered = bytes([content[0] ^ 1]) + content[1:]
        edit(artifact, f"UPDATE xmd_artifact_content SET content = x'{altered.hex()}' WHERE rowid = {row}")
        with pytest.raises(errors.XmdArtifactContentError):
            perdure.inspect(artifact=artifact)


@pytest.mark.sampled(every=9)
@pytest.mark.parametrize(
    ("name", "statement"),
    [
        ("LiveRun", "PRAGMA application_id = 1481458737"),
        ("ForeignContainer", "PRAGMA application_id = 7"),
        ("Schema", "PRAGMA user_version = 0"),
        ("ContainerVersion", "PRAGMA user_version = 2"),
        ("FormatVersion", "UPDATE xmd_artifact_header SET artifact_version = 3"),
        ("Inventory", "UPDATE xmd_artifact_header SET artifact_version = 1"),
        ("Schema", "CREATE TABLE extra (a)"),
        ("Schema", "DELETE FROM xmd_artifact_header"),
        ("ManifestMismatch", "UPDATE xmd_artifact_header SET manifest = x'00'"),
        ("ManifestMismatch", "DELETE FROM xmd_artifact_content WHERE kind = 'suspension-answer'"),
        ("IdentityMismatch", f"UPDATE xmd_artifact_header SET identity = '{'0' * 64}'"),
    ],
)
def test_a_container_that_is_not_as_it_was_sealed(artifact, name, statement):
    edit(artifact, statement)
    with pytest.raises(getattr(errors, f"XmdArtifact{name}Error")):
        perdure.inspect(artifact=artifact)


@pytest.mark.sampled(every=9)
@pytest.mark.parametrize(
    ("name", "statement"),
    [
        (None, "SELECT 1"),
        (
            "Inventory",
            "UPDATE xmd_artifact_content SET kind = 'definition-source-root' WHERE kind LIKE 'art%'",
        ),
        ("Inventory", "DELETE FROM xmd_artifact_content WHERE kind = 'workflow-run'"),
        (
            "Inventory",
            "DELETE FROM xmd_artifact_content WHERE kind LIKE '%e-content' AND identity = '\"Part.md\"'",
        ),
        ("Inventory", "DELETE FROM xmd_artifact_content WHERE identity = '\"Part.md\"'"),
        ("Inventory", "DELETE FROM xmd_artifact_content WHERE kind LIKE 'dofs-blob%'"),
        ("Inventory", swap("definition-source-content", "part", "trap")),
        ("Inventory", swap("dofs-blob-bytes", "version 7", "version 9")),
        ("Inventory", swap("workspace-root-manifest", "420", "421")),
        ("Inventory", swap("journal-event", '"position":3,', '"position":300,')),
        ("Inventory", swap("artifact-frontier", '"r"', '"other"')),
        ("Inventory", swap("suspension-answer", "true", "false")),
        ("Inventory", swap("suspension-answer", "true", "1")),
        ("Inventory", swap("journal-record", "One?", "Uno?")),
        ("Inventory", swap("workflow-run", '{"createdAt"', '{"base":"HEAD","createdAt"')),
        ("Record", swap("workflow-run", '"runId"', '"rest":1,"runId"')),
        ("Record", swap("workflow-run", '"runId":', '"runId": ')),
        ("Record", swap("journal-record", '"coroutineId"', '"coroutine"')),
    ],
)
def test_entries_that_disagree_under_sound_hashes(artifact, name, statement):
    edit(artifact, statement, reseal=True)
    with pytest.raises(getattr(errors, f"XmdArtifact{name}Error")) if name else contextlib.nullcontext():
        assert perdure.inspect(artifact=artifact).id == "r"


def test_what_is_no_artifact(project, artifact):
    (project.dir / "link.xmd").symlink_to(artifact)
    project.write("text.xmd", "not a database, though long enough to have been one" * 9)
    project.write("cut.xmd", artifact.read_bytes()[:9000])
    project.write("empty.xmd", "")
    told = {
        name: project.cli("status", "--artifact", f"{name}.xmd").err.split()[1]
        for name in ("link", "text", "cut", "empty", "none")
    }
    assert list(told.values()) == [
        f"XmdArtifact{n}Error:" for n in ("Path", "Unreadable", "Schema", "ForeignContainer", "Unreadable")
    ]


@pytest.mark.parametrize(
    ("reason", "is_sound"),
    [("checkpoint-token-unavailable", True), ("provider-capability-unavailable", False)],
)
def test_what_xmd_says_of_an_agent_session_is_checked(artifact, reason, is_sound):
    key = "xmd:workflow:v1:" + hashlib.sha256(b"s").hexdigest()[:32]
    mapping = {
        "sessionKey": key,
        "provider": "p",
        "agentCommand": "c",
        "sessionIdentity": "s",
        "policy": "deny-all",
    }
    records = {
        "agent-session": mapping
        | {"assertion": {"kind": "k", "value": "v"}, "createdAt": "2026-01-01T00:00:00.000Z"},
        "agent-session-portability": mapping
        | {"associations": [], "availability": "unavailable", "reason": reason},
    }
    inserts = [
        f"INSERT INTO xmd_artifact_content VALUES ('{kind}', '\"{key}\"', 'canonical-json', 0,"
        f" '{'0' * 64}', CAST('{canonical(record)}' AS BLOB))"
        for kind, record in records.items()
    ]
    prompts = (
        swap("journal-record", '"type":"exec"', '"type":"agent_prompt"'),
        swap("journal-record", '"exitCode":0', f'"sessionKey":"{key}"'),
    )
    edit(artifact, *inserts, *prompts, reseal=True)
    with (
        contextlib.nullcontext()
        if is_sound
        else pytest.raises(errors.XmdArtifactInventoryError, match="portability")
    ):
        assert perdure.inspect(artifact=artifact).id == "r"
