"""A run that was stored without its local imports, and with a capture that was not text, finishes."""

import tarfile
from pathlib import Path

from stored.processes.write_sample import FILES


def test_it_keeps_its_recorded_values_and_imports_from_the_disk_what_its_snapshot_lacks(project):
    with tarfile.open(Path(__file__).with_name("semantics-1.tar.xz")) as archive:
        for member in archive:
            project.write(f"../{member.name}", archive.extractfile(member).read())
    for name, content in FILES.items():
        project.write(name, content.replace("old", "new"))
    run = project.approve(directory=project.dir)
    assert (run.status, project.lines()) == ("completed", ["old helper", "caf\ufffd"])
    assert "shown\ufffd\n" in project.cli("logs", "r").out
