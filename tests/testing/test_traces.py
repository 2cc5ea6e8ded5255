"""`perdure test` on Workfile cases, with the conformance suite's plain traces among them."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from perdure import limits
from perdure.testing.cases import read_cases
from perdure.testing.expectations import differences

SUITE = Path(__file__).parents[2] / "conformance"
TRACES = [
    path
    for path in sorted(SUITE.glob("traces/*.yaml"))
    if not path.name.startswith(("timeline_", "history_"))
]
PASSING = """\
workfile:
  steps: [{id: a, action: shell.run, with: {script: touch ran, env: {A: x, B: y}}}, {id: b, set: 1.0}]
  outputs: {b: "{{ b }}"}
actions: [{step: a, outcome: success}]
expect: {outcome: completed, steps: {a: succeeded}, bindings: {a.exit_code: 0}, outputs: {b: 1.0},
  dispatched: {a: [{env: {A: x}}], a.(undo): 0}}
"""


def judged(folder, text):
    (path := folder / "a.test.yaml").write_text(text)
    [case] = read_cases(path)
    return differences(case)


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.stem)
def test_trace(path):
    [case] = read_cases(path)
    beside_the_connectors = replace(case, path=SUITE / "main.yaml")
    assert differences(beside_the_connectors) == []


def test_cases_share_the_keys_beside_them_and_read_the_files_beside_their_workfile(project):
    project.write("flow/main.yaml", "{inputs: {n: int}, steps: [{id: c, call: parts/child.yaml}]}")
    project.write(
        "flow/parts/child.yaml",
        """\
        steps: [{id: get, action: http.get, with: {url: "http://shop.example/"}}]
        outputs: {s: "{{ get.status }}"}
        """,
    )
    project.write(
        "a.test.yaml",
        """\
        workfile: flow/main.yaml
        inputs: {n: 1}
        actions: [{step: c.get, outcome: success}]
        cases:
          - {name: shared, expect: {outcome: completed, bindings: {c.s: 200}}}
          - name: its own
            actions: [{step: c.get, with: {url: "http://shop.example/"}, outcome: failure, code: http.status}]
            expect: {outcome: failed, code: http.status}
          - {name: wrong, expect: {outcome: failed}}
        """,
    )
    result = project.cli("test")
    assert (result.code, result.out.splitlines()[-1]) == (1, "2 passed, 1 failed")
    assert "outcome: expected failed, got completed" in result.out


def test_states_that_go_round_without_end_fail_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOOP_PASSES", 3)
    text = (
        "workfile: {initial: ping, states: {ping: {steps: [{id: a, set: 1}], to: ping}}}\n"
        "expect: {outcome: failed, code: flow.limit, steps: {'ping[2].a': succeeded, 'ping[3].a': not_run}}"
    )
    assert judged(tmp_path, text) == []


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
        ("outputs: {b: 1.0}", "code: shell.exit", 'code: expected "shell.exit", got null'),
        ("[{env: {A: x}}]", "2", "dispatches of step a: expected 2, got 1"),
        ("[{env: {A: x}}]", "[]", "dispatches of step a: expected 0, got 1"),
        ("[{env: {A: x}}]", "[{env: {A: y}}]", 'env of step a: expected {"A":"y"}, got {"A":"x"}'),
        ("[{env: {A: x}}]", "[{env: {C: x}}]", 'expected {"C":"x"}, got {}'),
        ("[{env: {A: x}}]", "once", "dispatched has a count"),
        ("a.(undo): 0", "aa.(undo): 0", "there is no step aa"),
        ("outputs: {b: 1.0}", "ouputs: {}", "did you mean outputs"),
        ("step: a,", "step: c,", "no entry left for step a"),
        ("step: a,", "step: a, with: {argv: [x]},", "was given argv: null"),
        ("success}]", "success}, {step: nosuch, outcome: success}]", "there is no step nosuch"),
        ("success}]", "success}, {step: a, outcome: success, with: {}}]", "never given these arguments"),
        ("outcome: success", "outcome: succeeded", "is one of success, failure, unknown"),
        ("{{ b }}", "{{ c }}", "reference.unknown"),
    ],
)
def test_a_case_that_does_not_hold_says_why(tmp_path, old, new, said):
    assert said in "\n".join(judged(tmp_path, PASSING.replace(old, new)))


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
