"""A file that is not exactly a run is refused by name, and left as it is."""

import contextlib
import json
import resource
import shutil
import sqlite3

import pytest

from perdure import errors
from perdure.store.sqlite import schema
from support.project import fence

SOURCE = (
    '---\nworkflow: {components: {A: A.md}}\n---\nprivate-text <File path="f">x</File><Approve>?</Approve>'
)
OTHER_HASH = "0" * 64

MISSING = errors.WorkflowDefinitionSourceMissingError
CORRUPT = errors.WorkflowDefinitionCorruptError
DAMAGED = errors.WorkflowDatabaseCorruptError
MALFORMED = errors.WorkflowRecordMalformedError


def definition(member, value):
    return f"UPDATE workflow_run SET definition = json_set(definition, '$.{member}', {value})"


DAMAGE = [
    (MISSING, "DELETE FROM workflow_definition_source WHERE path = 'A.md'"),
    (MISSING, "DELETE FROM workflow_definition_blob WHERE byte_length = 1"),
    (CORRUPT, "UPDATE workflow_definition_blob SET content = x'62' WHERE byte_length = 1"),
    (CORRUPT, "UPDATE workflow_definition_blob SET content = x'6161' WHERE byte_length = 1"),
    (CORRUPT, "UPDATE workflow_definition_blob SET byte_length = 2 WHERE byte_length = 1"),
    (CORRUPT, f"INSERT INTO workflow_definition_blob VALUES ('{OTHER_HASH}', 0, x'')"),
    (
        CORRUPT,
        "INSERT INTO workflow_definition_source"
        " SELECT 'B.md', min(source_hash) FROM workflow_definition_blob",
    ),
    (CORRUPT, "UPDATE workflow_definition_source SET path = 'B.md' WHERE path = 'A.md'"),
    (
        CORRUPT,
        "UPDATE workflow_definition_source"
        " SET source_hash = (SELECT min(source_hash) FROM workflow_definition_blob)",
    ),
    (CORRUPT, definition("bundleHash", f"'{OTHER_HASH}'")),
    (CORRUPT, definition("components[0].name", "'B'")),
    (CORRUPT, definition("sources[0].byteLength", 2)),
    (MALFORMED, definition("base", "'HEAD'")),
    (MALFORMED, definition("targetPath", "'Other'")),
    (MALFORMED, "UPDATE workflow_run SET status = 'paused'"),
    (MALFORMED, "UPDATE workflow_run SET props = '[]'"),
    (MALFORMED, "UPDATE workflow_run SET created_at = 'yesterday'"),
    (MALFORMED, "UPDATE workflow_run SET stop_reason_code = 'both'"),
    (MALFORMED, "DELETE FROM workflow_run"),
    (MALFORMED, "UPDATE journal_events SET record = '{}' WHERE sequence = 4"),
    (MALFORMED, "UPDATE journal_events SET record = 'no' WHERE sequence = 4"),
    (
        MALFORMED,
        "UPDATE journal_events SET record = json_set(record, '$.result.value.runId', 'x') WHERE sequence = 1",
    ),
    (errors.WorkflowRunIdMismatchError, "UPDATE workflow_run SET run_id = 'other'"),
    (DAMAGED, "PRAGMA user_version = 0"),
    (DAMAGED, "PRAGMA user_version = 1"),
    (DAMAGED, "PRAGMA application_id = 0"),
    (DAMAGED, "CREATE TABLE extra (a)"),
    (DAMAGED, "CREATE INDEX extra ON vfs_nodes (mode)"),
    (DAMAGED, "ALTER TABLE workflow_run ADD COLUMN base TEXT"),
    (DAMAGED, "DROP TABLE vfs_changes"),
    (DAMAGED, "DELETE FROM journal_events WHERE record LIKE '%suspension_request%'"),
    (DAMAGED, "UPDATE vfs_blob_bytes SET bytes = x'00'"),
    (DAMAGED, "UPDATE vfs_blob_bytes SET bytes = 7"),
    (DAMAGED, "UPDATE workspace_roots SET manifest = replace(manifest, '420', '421')"),
    (DAMAGED, "DELETE FROM workspace_root_blob_refs"),
    (DAMAGED, "UPDATE vfs_dirents SET name = 'g'"),
    (errors.WorkflowSchemaVersionError, "PRAGMA user_version = 3"),
    (errors.WorkflowDatabaseFormatError, "PRAGMA application_id = 7"),
]


@pytest.fixture
def run(project):
    project.write("A.md", "a")
    project.start(SOURCE)
    return project


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(("error", "statement"), DAMAGE)
def test_damage_is_named_on_every_read_and_nothing_is_changed(run, error, statement):
    run.sql(statement)
    before = run.stored()
    for attempt in (run.status, run.resume, run.start):  # The original files are still there to be misused.
        with pytest.raises(error) as refusal:
            attempt()
        assert "private-text" not in str(refusal.value)
        assert str(run.root) not in str(refusal.value)
    assert run.stored() == before


def test_every_command_refuses_a_damaged_run_in_one_line(run):
    run.sql(DAMAGE[0][1])
    for words in ("status", "history", "logs", "resume", "cancel", "delete", "resolve --done", "answer {}"):
        command, *rest = words.split()
        result = run.cli(command, "r", *rest)
        assert (result.code, result.out) == (1, "")
        assert result.err == f"error: {MISSING.__name__}: part of the run's retained source is missing\n"


def foreign(path):
    path.unlink()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE notes (text)")


@pytest.mark.parametrize(
    ("error", "damage"),
    [
        (errors.WorkflowDatabaseFormatError, lambda path: path.write_text("not a database, " * 99)),
        (errors.WorkflowDatabaseFormatError, foreign),
        (DAMAGED, lambda path: path.write_bytes(path.read_bytes()[:20_000])),
        (
            DAMAGED,
            lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"\xaa")),
        ),
    ],
)
def test_list_shows_the_healthy_runs_and_names_the_others(run, error, damage):
    run.start("fine", id="healthy")
    damage(path := run.store.files("r").database)
    result = run.cli("list", "--json")
    assert (result.code, [each["record"]["runId"] for each in json.loads(result.out)]) == (1, ["healthy"])
    assert result.err.startswith(f"error: {path.name}: {error.__name__}: ")


def test_a_run_under_anothers_name_is_refused(run):
    shutil.copy(run.store.files("r").database, run.store.files("other").database)
    assert "WorkflowRunLocationMismatchError" in run.cli("list").err


def test_empty_and_staging_files_are_no_runs(project):
    files = project.store.files("r")
    project.store.root.mkdir()
    files.database.touch()
    files.staging.write_text("half a database")
    assert (project.cli("list").out, project.cli("list").code) == ("no workflow runs\n", 0)
    assert "WorkflowRunNotFoundError" in project.cli("status", "r").err
    assert project.start("hello").status == "completed"


def test_the_log_of_a_removed_run_is_not_applied_to_its_successor(project):
    project.write("flow.md", fence("echo $$ > step.pid; exec sleep 300"))
    project.killed_during("step", "start", "flow.md", "--id", "r")
    project.store.files("r").database.unlink()
    assert project.start("another").status == "completed"


def test_the_inventory_is_the_released_one(run):
    assert run.sql("PRAGMA user_version") + run.sql("PRAGMA application_id") == [(2,), (1481458737,)]
    assert run.sql("PRAGMA journal_mode") == [("wal",)]
    with contextlib.closing(sqlite3.connect(run.store.files("r").database)) as connection:
        assert (
            schema.fingerprint(connection)
            == "5f63cd4383b506c1b3aff7b2181f5b5f8c19252aec44588b3662b981beeedb21"
        )


def test_a_run_at_rest_is_one_file_and_looking_leaves_it_so(run):
    before = run.stored()
    for command in ("status", "history", "logs"):
        run.cli(command, "r")
    assert list(before) == [run.store.files("r").database.name]
    assert run.stored() == before
    assert run.cli("delete", "r").out == "workflow delete: r (run-storage)\n"
    assert run.stored() == {}


def with_room_for(project, size, *words):
    """A limit on the size of files makes writes fail as a full disk does."""
    process = project.spawn(
        *words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    return process.communicate()[1].decode(), process.returncode


def test_a_full_disk_at_creation_leaves_no_run(project):
    project.write("flow.md", fence("echo > ledger"))
    err, code = with_room_for(project, 50_000, "start", "flow.md", "--id", "r")
    assert (code, err.count("\n"), err.startswith("error: WorkflowStorageError")) == (1, 1, True)
    assert (project.stored(), project.lines()) == ({}, [])
    assert project.start().status == "completed"


def test_a_disk_that_fills_stops_the_run_before_a_step_that_it_cannot_record(project):
    project.write(
        "flow.md", f'<Each in={{[...Array(40).keys()]}} let="n">\n{fence("echo {n} >> ledger")}</Each>'
    )
    err, code = with_room_for(project, 400_000, "start", "flow.md", "--id", "r")
    assert (code, "WorkflowStorageError" in err, "Traceback" in err) == (1, True, False)
    assert len(project.lines()) == len(project.records("step_intent")) < 40
    assert project.cli("resolve", "r", "--done").code == 0
    assert (project.resume().status, project.lines()) == ("completed", [str(n) for n in range(40)])


@pytest.mark.slow
def test_twenty_runs_and_a_list_loop_share_a_new_store(project):
    project.write("flow.md", fence("true") * 10)
    runs = [project.spawn("start", "flow.md") for _ in range(20)]
    while any(each.poll() is None for each in runs):
        assert {each["state"] for each in project.cli("list", "--json").json()} <= {"running", "completed"}
    assert [each.wait() for each in runs] == [0] * 20
