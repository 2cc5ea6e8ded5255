"""Writes a store of suspended runs that hold secrets.

python -m stored.secrets.write_sample PATH_OF_PERDURE ARCHIVE, in tests/
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from support.project import Project, fence

ENVIRONMENT = {"TOKEN": "sample-token-value", "PERDURE_KEY": "the key of the samples"}
GATE = "<Approve>Go on?</Approve>\n"
USE = fence("echo {pw.stdout} >> used")
FETCHING = fence("echo fetched >> ledger; cat source", 'bash secret idempotent exec as="pw"')
ISOLATED = "---\nworkflow: {workspace: isolated, secrets: [TOKEN]}\n---\n"


def write(project, program):
    def cli(*words):
        return project.cli(*words, env=ENVIRONMENT, launcher=[program])

    project.write("source", "first-password")
    project.write("value.md", FETCHING + GATE + USE + GATE + USE)
    project.write("file.md", ISOLATED + fence('echo "is $TOKEN" > key') + GATE + fence("cat key"))
    cli("start", "value.md", "--id", "unused")
    cli("start", "value.md", "--id", "used")
    cli("answer", "used", '{"approved": true}')
    cli("resume", "used")
    cli("start", "file.md", "--id", "file")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Project(Path(scratch)) as made:
        write(made, sys.argv[1])
        with tarfile.open(sys.argv[2], "w:xz") as archive:
            archive.add(made.root / "runs", "runs")
