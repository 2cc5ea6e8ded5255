"""The cases in traces/, and `perdure test` itself."""

from pathlib import Path

import pytest

from perdure.testing.cases import read_cases
from perdure.testing.judging import differences

CASES = [
    case for path in sorted(Path(__file__).parent.glob("traces/*.test.yaml")) for case in read_cases(path)
]
PASSING = """\
workfile:
  steps: [{id: a, action: shell.run, with: {script: touch ran}}, {id: b, set: 1.0}]
  outputs: {b: "{{ b }}"}
actions: [{step: a, outcome: success}]
expect: {outcome: completed, steps: {a: succeeded}, bindings: {a.exit_code: 0}, outputs: {b: 1.0}}
"""


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_trace(case):
    assert differences(case) == []


def test_a_folder_of_cases_is_found_and_nothing_really_runs(project):
    project.write("sub/a.test.yaml", PASSING)
    result = project.cli("test", "--junit", "report.xml")
    assert (result.code, result.out.splitlines()[-1]) == (0, "1 passed, 0 failed")
    assert 'tests="1"' in project.read("report.xml") and not list(project.dir.rglob("ran"))
    assert not project.store.root.exists()


@pytest.mark.parametrize(
    "old, new, said",
    [
        ("outcome: completed", "outcome: held", "a.test.yaml:5:10: outcome: expected held, got completed"),
        ("a: succeeded", "a: [failed, skipped]", "expected failed or skipped, got succeeded"),
        ("a: succeeded", "aa: not_run", "there is no step aa"),
        ("exit_code: 0", "exit_code: 1", "a.exit_code: expected 1, got 0"),
        ("outputs: {b: 1.0}", "outputs: {b: 1}", 'expected {"b":1}, got {"b":1.0}'),
        ("outputs: {b: 1.0}", "codes: {a: shell.exit}", "got null"),
        ("outputs: {b: 1.0}", "held_at: {step: a}", "got []"),
        ("outputs: {b: 1.0}", "ouputs: {}", "did you mean outputs"),
        ("step: a,", "step: c,", "no entry left for step a"),
        ("step: a,", "step: a, with: {argv: [x]},", "was given argv: null"),
        ("success}]", "success}, {step: nosuch, outcome: success}]", "there is no step nosuch"),
        ("success}]", "success}, {step: a, outcome: success, with: {}}]", "never given these arguments"),
        ("outcome: success", "outcome: succeeded", "is one of success, failure, unknown"),
        ("{{ b }}", "{{ c }}", "reference.unknown"),
    ],
)
def test_a_case_that_does_not_hold_says_why(project, old, new, said):
    project.write("a.test.yaml", PASSING.replace(old, new))
    result = project.cli("test", "a.test.yaml")
    assert result.code == 1 and said in result.out


def test_an_event_must_not_contradict_its_step(project):
    project.write(
        "a.test.yaml",
        """\
        workfile: {steps: [{id: ok, wait_for: {event: go, match: {order: 12}}}]}
        events: [{step: ok, outcome: received, event: {order: 13}}]
        expect: {outcome: completed}
        """,
    )
    assert "it wants order: 12" in project.cli("test").out
    assert "which `perdure test` runs" in project.cli("validate", "a.test.yaml").err
