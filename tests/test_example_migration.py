"""examples/migration, on a real PostgreSQL database."""

import os
import shutil

import pytest

from support.postgres import running_cluster
from support.project import REPOSITORY, is_running, until

pytestmark = pytest.mark.slow

HALF_A_CENT = "INSERT INTO shop.orders (dollars) VALUES (0.125)"


@pytest.fixture
def database(project):
    shutil.copytree(REPOSITORY / "examples/migration", project.dir, dirs_exist_ok=True)
    with running_cluster() as cluster:
        assert cluster.psql("-f", project.dir / "shop.sql").returncode == 0
        project.env = {k: v for k, v in project.env.items() if not k.startswith("PG")} | cluster.settings
        project.env["PATH"] = os.pathsep.join([str(cluster.programs), project.env["PATH"]])
        yield cluster


def start(project, id="r"):
    started = project.cli("start", "migrate.yaml", "--id", id)
    assert started.code == 2, started.err
    return started


def approve(project, id="r"):
    return project.cli("approve", id, "--actor", "alice", "--resume")


def test_the_migration_waits_for_its_gate_and_is_made_once(project, database):
    original = database.dump()
    started = start(project)
    assert "Convert 3 orders in postgres to cents?" in started.err
    assert "DROP SCHEMA shop CASCADE" in started.err  # The approver sees the rollback too.
    assert "warning" not in started.err
    assert database.dump() == original

    finished = approve(project)
    assert finished.code == 0, finished.err
    assert '"3 orders, 103925 cents"' in finished.out
    assert database.query("SELECT cents FROM shop.orders ORDER BY id", "shop_app") == ["4200", "99000", "725"]
    assert "990.00" in project.read("backups/r.sql")

    again = project.cli("start", "migrate.yaml")
    assert again.code == 1 and "The schema is at version 2" in again.err


def test_a_failed_check_is_rolled_back_with_what_was_written_during_the_wait(project, database):
    start(project)
    database.query(HALF_A_CENT, "shop_app")
    original = database.dump()

    failed = approve(project)
    assert failed.code == 1
    assert "There were 4 orders, 103937.5 cents, and now there are 4 orders, 103938 cents." in failed.err
    assert project.status().state == "failed"
    assert database.dump() == original
    assert database.query("SELECT count(*) FROM shop.orders", "shop_app") == ["4"]

    # A retry would take the migration as done, though the rollback has undone it.
    assert "perdure retry r\n" not in failed.err
    refused = project.cli("retry", "r")
    assert refused.code == 1 and "roll_back" in refused.err
    database.query("DELETE FROM shop.orders WHERE dollars = 0.125")
    start(project, "second")
    assert approve(project, "second").code == 0
    assert database.query("SELECT sum(cents) FROM shop.orders", "shop_app") == ["103925"]


def test_the_application_stays_locked_out_if_the_rollback_fails(project, database):
    database.query(HALF_A_CENT)
    database.query(
        "CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no room'; END$$;"
        "CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('CREATE TABLE')"
        " EXECUTE FUNCTION refuse()"
    )
    start(project)
    failed = approve(project)
    assert failed.code == 1 and "no room" in failed.err and "shop_app stays locked out" in failed.err
    assert database.query("SELECT count(cents) FROM shop.orders") == ["4"]
    assert "not permitted to log in" in database.psql("-c", "SELECT 1", user="shop_app").stderr


def test_a_crash_during_the_migration_is_rolled_back_by_the_resume(project, database):
    # The migration is committed, and then goes on until the test writes the file `go`.
    pause = "COMMIT;\n\\! echo $PPID > psql.pid; until [ -e go ]; do sleep 0.05; done\n"
    project.write("002-cents.sql", project.read("002-cents.sql") + pause)
    original = database.dump()
    start(project)
    psql = project.killed_during("psql", "approve", "r", "--actor", "alice", "--resume")
    assert database.query("SELECT max(version) FROM shop.migrations") == ["2"]
    project.write("go", "")
    until(lambda: not is_running(psql), "psql to end")
    (project.dir / "psql.pid").unlink()

    resumed = project.cli("resume", "r")
    assert resumed.code == 1 and "flow.action_ambiguous" in resumed.err
    assert database.dump() == original
    assert database.query("SELECT count(*) FROM shop.orders", "shop_app") == ["3"]
