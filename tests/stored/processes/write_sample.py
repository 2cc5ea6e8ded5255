"""Writes the store of a waiting run that has Python to call. Run it in tests/, naming the release:

python -m stored.processes.write_sample PATH/TO/perdure stored/processes/semantics-1.tar.xz
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from support.project import Project, fence

CALL = {"id": "a", "action": "python.call", "with": {"function": "steps:note"}}
FILES = {
    "flow.md": fence(r"printf 'caf\351'", 'bash exec as="r"')
    + fence(r"printf 'shown\351\n'")
    + '<Call path="child.json" />\n<Approve>Go on?</Approve>\n<Call path="child.json" />\n'
    + fence("echo {r.stdout} >> ledger"),
    "child.json": json.dumps({"steps": [CALL]}),
    "steps.py": "import helper\ndef note(): print('old', helper.WORD, file=open('ledger', 'a'))",
    "helper.py": "WORD = 'helper'",
}


def main(perdure, output):
    with tempfile.TemporaryDirectory() as root, Project(Path(root)) as project:
        for name, content in FILES.items():
            project.write(name, content)
        assert project.cli("start", "flow.md", "--id", "r", launcher=[perdure]).code == 2
        with tarfile.open(output, "w:xz") as archive:
            database = project.store.files("r").database
            archive.add(database, database.relative_to(project.root))


if __name__ == "__main__":
    main(*sys.argv[1:])
