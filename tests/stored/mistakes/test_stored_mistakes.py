"""A run that began before its source's mistakes were refused is read and finished as it was meant then."""

import tarfile
from pathlib import Path

import pytest

from perdure.errors import WorkflowCandidateError
from stored.mistakes.write_sample import FILES, RUNS

RUNBOOK = ["pw= {prop.version} {props.version.major}", "wiped"]
LEDGERS = {"runbook": RUNBOOK, "target": ["wiped"], "caller": [*RUNBOOK, "pw= {{ inputs.n }}", "pw="]}


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", RUNS)
def test_it_finishes_with_its_old_meaning_and_would_not_start_today(project, name):
    with tarfile.open(Path(__file__).with_name("semantics-1.tar.xz")) as archive:
        for member in archive:
            project.write(f"../{member.name}", archive.extractfile(member).read())
    project.answer({"approved": True}, name)
    run = project.resume(name, directory=project.dir)
    assert (run.status, run.failure, project.lines()) == ("completed", None, LEDGERS[name])
    assert project.resume(name).out == run.out
    delays = [
        each["description"].get("delayMs") for each in project.records(id=name) if "description" in each
    ]
    assert [each for each in delays if each] == ([] if name == "target" else [30, 30])
    assert project.cli("report", name, "--output", "report.html").code == 0

    for file, content in FILES.items():
        project.write(file, content)
    with pytest.raises(WorkflowCandidateError):
        project.start(file=RUNS[name], id="new")
