"""perdure under its own suite, through the real runner and the installed adapter."""

import json
import subprocess
import sys

import pytest

import planting
from conformance.checks import faults
from conformance.runner import running
from conformance.runner.cases import SUITE, read_cases

ADAPTER = [sys.executable, "-m", "perdure", "conform"]
SHARES = 12


@pytest.mark.slow
def test_the_suite_has_no_fault():
    assert list(faults(SUITE)) == []


@pytest.mark.slow
@pytest.mark.sampled(every=SHARES)
@pytest.mark.parametrize("share", range(SHARES))
def test_every_case_passes(share):
    cases = list(read_cases())[share::SHARES]
    report = running.run(ADAPTER, cases, seconds=300)
    # Only a case that is about a narrower claim than ours may be skipped.
    bad = [
        f"{case.name}: {verdict.result}: {verdict.why}"
        for case, verdict in report.verdicts
        if verdict.result != "passed"
        and not (verdict.result == "skipped" and "validator_claims" in case.data)
    ]
    assert (bad, len(report.verdicts)) == ([], len(cases))


def test_each_bug_can_still_be_planted():
    assert len({bug["name"] for bug in planting.BUGS}) == len(planting.BUGS) > 0
    for bug in planting.BUGS:
        compile(planting.planted(bug), bug["file"], "exec")


@pytest.mark.slow
def test_a_planted_bug_is_caught():
    bug = {"name": "when_skips", "file": "languages/workfile/interpreter/steps.py"}
    caught = planting.catcher(bug | {"old": 'outcome="skipped"', "new": 'outcome="succeeded"'})
    assert "skipped" in caught


def test_the_adapter_outlasts_bad_requests_and_keeps_no_run(project):
    trace = {"id": 4, "kind": "trace", "suite": str(SUITE)}
    requests = [
        "{",
        "[]",
        json.dumps({"id": 1, "kind": "opera", "case": {}}),
        json.dumps({"id": 2, "kind": "trace", "observation_protocol": "workfile.timeline/9", "case": {}}),
        json.dumps(trace | {"id": 3, "case": {"workfile": "steps: []", "files": {"../out.txt": "x"}}}),
        json.dumps(trace | {"case": {"workfile": {"steps": [{"id": "a", "action": "lab.pay"}]}}}),
        json.dumps(trace | {"case": {"workfile": {"steps": [{"id": "a", "set": 1.0}]}}}),
    ]
    done = subprocess.run(
        ADAPTER, input="\r\n".join(requests), capture_output=True, text=True, env=project.env, check=True
    )
    _, *responses = map(json.loads, done.stdout.splitlines())
    assert [(each["id"], "error" in each) for each in responses[:3]] == [
        (None, True),
        (None, True),
        (1, True),
    ]
    assert responses[3]["harness_unsupported"] == ["workfile.timeline/9"]
    assert "cannot be a file of a case" in responses[4]["error"]
    assert "no entry left for step a" in responses[5]["error"]
    assert '"bindings":{"a":1.0}' in done.stdout.splitlines()[-1]
    assert not done.stderr and not project.store.root.exists()
