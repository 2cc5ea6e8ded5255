"""A real PostgreSQL cluster of a test's own, which listens only on a socket in a temporary folder."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support.fleet import program
from support.project import until


def programs_folder():
    """Debian keeps the server's programs off $PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = debian[-1] if debian and not shutil.which("initdb") else program("initdb")
    return Path(found).resolve().parent


class Cluster:
    """`env` leads PostgreSQL's programs to it, and nowhere else."""

    def __init__(self, folder, programs):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        self.settings = {"PGHOST": folder, "PGPORT": "5432", "PGUSER": "admin", "PGDATABASE": "postgres"}
        self.programs = programs
        self.env = inherited | self.settings

    def psql(self, *words, user="admin"):
        command = [self.programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-U", user, *words]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=60)

    def query(self, statement, user="admin"):
        result = self.psql("-c", statement, user=user)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    def dump(self):
        command = [self.programs / "pg_dump"]
        lines = subprocess.check_output(command, env=self.env, text=True, timeout=60).splitlines()
        # Newer versions put a random key in each dump.
        return [line for line in lines if not line.startswith(("\\restrict", "\\unrestrict"))]


@contextlib.contextmanager
def running_cluster():
    programs = programs_folder()
    # Not under pytest's folder, which only its owner can enter, and whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp") as folder:
        cluster = Cluster(folder, programs)
        options = {"cwd": folder, "env": cluster.env, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        settings = ["--username=admin", "--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8"]
        subprocess.run([programs / "initdb", *settings, "data"], check=True, **options)
        command = [programs / "postgres", "-D", "data", "-F", "-k", folder, "-c", "listen_addresses="]
        with subprocess.Popen(command, **options) as server:
            try:
                until(lambda: cluster.psql("-c", "SELECT 1").returncode == 0, "PostgreSQL")
                yield cluster
            finally:
                server.send_signal(signal.SIGQUIT)
