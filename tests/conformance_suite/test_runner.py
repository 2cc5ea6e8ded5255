"""The runner's core, against small implementations that are real processes."""

import ast
import json
import signal
import subprocess
import sys

import pytest

from conformance import __main__ as command_line
from conformance.runner import claims, running
from conformance.runner.cases import SUITE, Case, read_cases
from conformance.runner.identity import suite_digest
from conformance.runner.implementation import Broken, Implementation
from conformance.runner.requests import request_for

CLAIM = {"revision": "1", "targets": ["core-executor"], "capabilities": ["wf.composition"], "profiles": []}
CITING = {"requirements": ["a.b"], "why": "A test"}
TIMELINE = "workfile.timeline/1"

FAKE = """
import json, signal, sys
print(sys.argv[1], flush=True)
for line in sys.stdin:
    request = json.loads(line)
    def say(members):
        print('{"id": %s, %s}' % (json.dumps(request["id"]), members), flush=True)
    exec(request["case"].get("expr") or request["case"]["workfile"])
"""


def fake(claim=CLAIM):
    """It runs each case's expression, or its Workfile, as Python."""
    return [sys.executable, "-IS", "-c", FAKE, json.dumps(claim)]


def saying(members):
    return f"say({members!r})"


def expression(does, result=1, **data):
    return Case("expressions/a.jsonl:1", "expression", CITING | {"expr": does, "result": result} | data)


def timeline(**members):
    operations = [{"id": "end", "settle": True, "expect": {}}]
    data = {
        "requires_profiles": [],
        "workfile": saying(json.dumps({"outcome": "completed", "steps": {}, "outputs": {}} | members)[1:-1]),
        "timeline": {"version": 1, "handles": {}, "operations": operations},
        "expect": {"outcome": "completed"},
    }
    return Case("traces/a.yaml", "trace", CITING | data)


RIGHT, WRONG = expression(saying('"result": 1')), expression(saying('"result": 2'))
UNCLAIMED = Case(
    "traces/b.yaml", "trace", timeline().data | {"workfile": "sys.exit()", "capability": "wf.agent"}
)


def verdicts(*cases, claim=CLAIM):
    return [verdict for _, verdict in running.run(fake(claim), cases).verdicts]


@pytest.fixture
def invoke(tmp_path, monkeypatch, capsys):
    """`python -m conformance run` on a suite of these cases: its exit code, and all that it printed."""

    def run(cases, *options):
        for case in cases:
            (tmp_path / case.path).parent.mkdir(exist_ok=True)
            with (tmp_path / case.path).open("a") as file:
                print(json.dumps(case.data), file=file)
        monkeypatch.setattr(sys, "argv", ["", "run", "--suite", str(tmp_path), *options, "--", *fake()])
        return command_line.main(), "".join(capsys.readouterr())

    return run


# Claims


@pytest.mark.parametrize(
    ("kind", "selectors", "why"),
    [
        ("digest", {}, None),
        ("trace", {"capability": "wf.composition", "requires_profiles": ["replay"]}, None),
        ("validation", {}, "validator is not claimed"),
        ("cron", {}, "wf.schedule is not claimed"),
        ("trace", {"capability": "wf.agent"}, "wf.agent is not claimed"),
        ("trace", {"requires_profiles": ["replay", "durable-execution"]}, "durable-execution is not claimed"),
        ("trace", {"validator_claims": {"capabilities": ["wf.agent"]}}, "wf.agent is not claimed"),
        (
            "trace",
            {"validator_claims": {"profiles": ["stateful-workflow"]}},
            "stateful-workflow is not claimed",
        ),
        ("trace", {"validator_claims": {"without_profiles": ["replay"]}}, "replay is claimed"),
        (
            "trace",
            {"validator_claims": {"without_capabilities": ["wf.composition"]}},
            "wf.composition is claimed",
        ),
        ("trace", {"validator_claims": {"without_capabilities": ["wf.agent"]}}, None),
        ("trace", {"capabilities": ["wf.agent"], "profiles": ["durable-execution"]}, None),
    ],
)
def test_a_claim_selects_cases(kind, selectors, why):
    assert claims.unmet(Case("a", kind, selectors), CLAIM | {"profiles": ["replay"]}) == why


def test_a_case_outside_the_claim_is_not_sent():
    assert [each.result for each in verdicts(UNCLAIMED, RIGHT)] == ["skipped", "passed"]
    validator = CLAIM | {"targets": ["validator"], "capabilities": []}
    assert verdicts(RIGHT, claim=validator)[0].why == "core-executor is not claimed"


@pytest.mark.parametrize(
    ("command", "why"),
    [
        (fake(CLAIM | {"revision": "0.2.0"}), "of revision '0.2.0'"),
        (fake(CLAIM | {"capabilities": []}), "must claim wf.composition"),
        (fake(CLAIM | {"profiles": ["durable"]}), "its profiles must be"),
        (fake(CLAIM | {"targets": "validator"}), "its targets must be"),
        (fake([]), "no JSON object"),
        (["true"], "it has ended"),
        ([str(SUITE / "absent")], "cannot start"),
    ],
)
def test_nothing_is_judged_without_a_usable_claim(command, why):
    with pytest.raises(Broken, match=why):
        running.run(command, [RIGHT])


# Negotiation


@pytest.mark.parametrize(
    ("members", "result", "why"),
    [
        ({"harness_unsupported": [TIMELINE], "why": "no clock"}, "harness-unsupported", "no clock"),
        ({}, "harness-unsupported", "is not acknowledged"),
        ({"timeline": {"protocol": "workfile.timeline/2"}}, "failed", "the acknowledged protocol"),
        ({"timeline": {}}, "failed", "the acknowledged protocol"),
        ({"timeline": None}, "failed", "malformed"),
        ({"timeline": {"protocol": TIMELINE, "observations": []}}, "failed", "observation"),
        ({"timeline": {"protocol": TIMELINE}, "harness_unsupported": [TIMELINE]}, "failed", "both"),
        ({"harness_unsupported": ["workfile.history/1"]}, "failed", "harness_unsupported"),
        ({"error": "it broke"}, "failed", "it broke"),
    ],
)
def test_a_right_outcome_does_not_pass_without_its_protocol(members, result, why):
    (verdict,) = verdicts(timeline(**members))
    assert verdict.result == result and why in verdict.why


@pytest.mark.parametrize("unsupported", ["[]", "[null]", f'["{TIMELINE}"]'])
def test_a_case_without_a_protocol_cannot_be_unsupported(unsupported):
    case = expression(saying(f'"result": 1, "harness_unsupported": {unsupported}'))
    assert verdicts(case)[0].result == "failed"


# Transport


@pytest.mark.parametrize(
    ("does", "why"),
    [
        ("sys.exit()", "it has ended"),
        ("signal.raise_signal(signal.SIGKILL)", "it has ended"),
        ("print('ready', flush=True)", "not JSON"),
        ("sys.stdout.buffer.write(b'\\xff\\n'); sys.stdout.flush()", "not JSON"),
        ("print('[1]', flush=True)", "no JSON object"),
        ("print(json.dumps({'id': 'other', 'result': 1}), flush=True)", "it answered 'other'"),
        ("print('[' * 1_000_000, flush=True)", "nested too deeply"),
        (saying('"result": NaN'), "not a finite number"),
        (saying('"result": 2, "result": 1'), "given twice"),
    ],
)
def test_a_broken_implementation_fails_one_case(does, why):
    broken, after = verdicts(expression(does), RIGHT)
    assert (broken.result, after.result) == ("failed", "passed") and why in broken.why


def test_a_value_too_deep_to_compare_fails_one_case():
    deep, after = verdicts(expression("""say('"result": ' + '[' * 900 + ']' * 900)"""), RIGHT)
    assert (deep.result, after.result) == ("failed", "passed")


def test_the_report_outlasts_an_implementation_that_cannot_start_again(tmp_path):
    (script := tmp_path / "once.py").write_text(FAKE)
    fatal = expression("import os; os.remove(sys.argv[0]); sys.exit()")
    report = running.run([sys.executable, str(script), json.dumps(CLAIM)], [RIGHT, fatal, UNCLAIMED, RIGHT])
    assert [each.result for _, each in report.verdicts] == ["passed", "failed", "skipped", "failed"]
    assert "could not be started anew" in report.verdicts[-1][1].why


def test_an_implementation_that_falls_silent_is_given_up():
    implementation = Implementation(fake(), 60)
    implementation._seconds = 0.05  # Only now, so that a slow start is not taken for silence.
    with pytest.raises(Broken, match="wrote nothing"):
        implementation.ask(request_for(expression("signal.pause()")))
    implementation.close()
    assert implementation._process.returncode == -signal.SIGKILL


def test_an_implementation_that_never_claims_is_given_up():
    with pytest.raises(Broken, match=r"wrote nothing in 0\.05s"):
        running.run([sys.executable, "-IS", "-c", "import signal; signal.pause()"], [RIGHT], 0.05)


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (2**63 - 1, "9223372036854775807", "9223372036854775808"),
        (2**53 + 1, "9007199254740993", "9007199254740992"),
        (2**53, "9007199254740992", "9007199254740992.0"),
        (2.0, "2e0", "2"),
        (-0.0, "-0.0", "0.0"),
        (-0.0, "-0e0", "-0"),
        ({"a": [1.0]}, '{"a": [1.00]}', '{"a": [1]}'),
        (True, "true", "1"),
    ],
)
def test_a_number_is_judged_by_its_text(expected, right, wrong):
    cases = (expression(saying(f'"result": {text}'), expected) for text in (right, wrong))
    assert [each.result for each in verdicts(*cases)] == ["passed", "failed"]


def test_a_request_keeps_its_numbers_and_the_order_of_its_keys():
    bindings = {"b": [2**63 - 1, 1.0, -0.0], "a": {"｡": 1, "😀": 2}}
    does = """say('"result": ' + json.dumps(ascii(request["case"]["bindings"])))"""
    assert verdicts(expression(does, ascii(bindings), bindings=bindings))[0].result == "passed"


@pytest.mark.parametrize(
    ("kind", "expectations"),
    [
        ("validation", dict.fromkeys(("expect", "expect_results", "expect_warnings", "x-says"), "hidden")),
        ("digest", {"canonical": "hidden", "digest": "hidden"}),
        ("expression", {"result": "hidden", "fault": "hidden"}),
        ("cron", {"next": "hidden", "invalid": "hidden"}),
        ("trace", {"timeline": {"version": 1, "windows": "hidden", "operations": [{"expect": "hidden"}]}}),
        ("trace", {"history": {"expect": "hidden", "operations": [{}, {"expect": "hidden"}]}}),
        ("trace", {"expect": "hidden", "history": {"reductions": [{"refusal": "hidden"}]}}),
        ("run-records", {"operations": [dict.fromkeys(("expect", "members", "refusal"), "hidden")]}),
        ("run-records", {"operations": [dict.fromkeys(("entries", "payloads"), "hidden")]}),
    ],
)
def test_no_expectation_reaches_a_request(kind, expectations):
    inputs = {"expect": 1, "result": 2, "x-a": 3}
    case = Case("a", kind, {"requirements": ["a.b"], "why": "hidden", "inputs": inputs} | expectations)
    before, request = json.dumps(case.data), request_for(case)
    assert "hidden" not in json.dumps(request) and json.dumps(case.data) == before
    assert (request["case"]["inputs"], request["requirements"]) == (inputs, ["a.b"])


# Results


@pytest.mark.parametrize(
    ("cases", "code", "counts"),
    [
        ([RIGHT, UNCLAIMED], 0, "1 passed, 0 failed, 0 harness-unsupported, 1 skipped"),
        ([WRONG, RIGHT], 1, "1 passed, 1 failed, 0 harness-unsupported, 0 skipped"),
        ([RIGHT, timeline()], 1, "1 passed, 0 failed, 1 harness-unsupported, 0 skipped"),
        ([UNCLAIMED], 1, "0 passed, 0 failed, 0 harness-unsupported, 1 skipped"),
        ([], 1, "no case"),
        ([expression(saying('"result": 1'), reslut=2)], 1, "has the unknown key reslut"),
    ],
)
def test_the_exit_code(invoke, cases, code, counts):
    exited, printed = invoke(cases)
    assert exited == code and counts in printed


def test_a_lone_surrogate_in_a_response_is_printed(invoke):
    exited, printed = invoke([expression(saying(r'"result": "\ud800"')), RIGHT])
    assert exited == 1 and r"\ud800" in printed and "1 passed, 1 failed" in printed


def test_cases_are_chosen_by_name_and_a_run_may_stop_early(invoke):
    assert "1 passed, 0 failed" in invoke([WRONG, RIGHT], "--only", "a.jsonl:2")[1]
    assert "0 passed, 1 failed" in invoke([], "--fail-fast")[1]


def test_the_report_groups_results_by_requirement(invoke, tmp_path):
    both = expression(WRONG.data["expr"], requirements=["c.d", "a.b"])
    report = json.loads(invoke([RIGHT, both, timeline()], "--json")[1])
    first, second = "expressions/a.jsonl:1", "expressions/a.jsonl:2"
    assert report["byRequirement"] == {
        "a.b": {"passed": [first], "failed": [second], "harness-unsupported": ["traces/a.yaml"]},
        "c.d": {"failed": [second]},
    }
    assert (report["ok"], report["claim"], report["suite"]) == (False, CLAIM, suite_digest(tmp_path))


def test_the_digest_names_what_decides_a_verdict(tmp_path):
    def after_writing(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return suite_digest(tmp_path)

    names = "traces/a.yaml", "expressions/a.jsonl", "connectors/fixtures/a.yaml", "runner/judges/a.py"
    names += ("error-codes.json",)
    digests = [after_writing(name, text) for name in names for text in ("a", "a\n")]
    assert after_writing("README.md", "a") == after_writing("runner/__pycache__/a.pyc", "a") == digests[-1]
    (tmp_path / "traces/a.yaml").rename(tmp_path / "traces/b.yaml")
    assert len({*digests, suite_digest(tmp_path)}) == len(digests) + 1


@pytest.mark.parametrize(
    ("name", "text"),
    [("traces/a.yaml", "a: 1\na: 2"), ("traces/a.yaml", "[]"), ("triggers/a.jsonl", "{}\n\n{}")],
)
def test_a_file_that_is_no_case_is_named(tmp_path, name, text):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=name):
        list(read_cases(tmp_path))


# Independence


def test_the_suite_imports_nothing_of_perdure():
    nodes = [node for path in SUITE.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    imported = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    imported += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    packages = {each.partition(".")[0] for each in imported} - sys.stdlib_module_names
    assert packages == {"conformance", "jsonschema_rs", "markdown_it", "yaml"}


def test_the_suite_runs_as_a_module():
    done = subprocess.run(
        [sys.executable, "-m", "conformance", "digest"], cwd=SUITE.parent, capture_output=True
    )
    assert (done.returncode, done.stdout.decode()) == (0, f"{suite_digest(SUITE)}\n")
