import pytest

from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch
from conformance.runner.judges.validation import lint
from conformance.runner.verdicts import verdict_on

UNSAFE = "diagnostic.warning.unsafe_continuation"
WARNING = {"requirement": UNSAFE, "path": "/steps/0", "explains": ["continuation-bypassed", "run-terminated"]}
DIGEST = "sha256:" + "a" * 64
RECORD = {"kind": "connector", "namespace": "lab", "outcome": "selected", "version": "1.0.0-rc.1+b7"}
CONNECTION = {"connector": "desk", "granted_scopes": ["a"], "parameters": {}}
CASE = {
    "requirements": [UNSAFE],
    "why": "It has every key.",
    "needs": "resolution",
    "capability": "wf.agent",
    "validator_claims": {"capabilities": ["wf.template"], "without_profiles": ["replay"]},
    "workfile": {"steps": [{"id": "a"}], "a/b~": 1},
    "manifests": [{"connector": "bank"}],
    "previous_manifests": [{"connector": "bank"}],
    "overlays": [{"overlay": "desk"}],
    "connections": {"main": CONNECTION},
    "files": {"lib/child.yaml": "steps: []"},
    "capabilities": [],
    "profiles": ["replay"],
    "resolution": [RECORD | {"digest": DIGEST}, RECORD | {"kind": "filter-package"}],
    "expect": ["deployment.scope", "deployment.capability"],
    "expect_results": {"resolved": "incomplete", "deployment": "unsupported"},
    "expect_warnings": [WARNING],
    "x-note": 1,
}
RESPONSE = {"codes": CASE["expect"], "results": CASE["expect_results"], "warnings": [WARNING]}
ABSENT = object()


def changed(record, **changes):
    return {key: each for key, each in (record | changes).items() if each is not ABSENT}


def case(**changes):
    return Case("validation/a.yaml", "validation", changed(CASE, **changes))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"codes": ["deployment.capability", "deployment.scope", "deployment.scope"]},
        {"codes": [*CASE["expect"], "vendor.note"]},
        {"results": CASE["expect_results"] | {"document": "invalid"}},
        {"warnings": [WARNING | {"path": "/steps/1"}, WARNING | {"explains": []}, WARNING]},
        {"warnings": [WARNING | {"explains": ["external-write-uncertain", *reversed(WARNING["explains"])]}]},
    ],
)
def test_order_and_what_is_not_asserted_do_not_count(changes):
    assert verdict_on(case(), RESPONSE | changes).result == "passed"


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"codes": ABSENT}, "codes is not a list"),
        ({"codes": dict.fromkeys(CASE["expect"])}, "codes is not a list"),
        ({"codes": ["deployment.scope"]}, "codes: expected"),
        ({"codes": [*CASE["expect"], "type.mismatch"]}, "codes: expected"),
        ({"codes": [*CASE["expect"], "warning.ignored"]}, "codes: expected"),
        ({"results": ABSENT}, "results is not a map"),
        ({"results": {"resolved": "incomplete"}}, "results lacks deployment"),
        ({"results": {"resolved": "valid", "deployment": "unsupported"}}, "results[resolved]"),
        ({"warnings": ABSENT}, "warnings is not a list"),
        ({"warnings": []}, "there is no warning"),
        ({"warnings": [WARNING | {"path": "/steps/0/on_unknown"}]}, "there is no warning"),
        ({"warnings": [WARNING | {"requirement": "diagnostic.warning.stop_result"}]}, "there is no warning"),
        ({"warnings": [WARNING | {"explains": ["run-terminated"]}]}, "not explain continuation-bypassed"),
        ({"warnings": [WARNING | {"explains": [each]} for each in WARNING["explains"]]}, "does not explain"),
        ({"warnings": [WARNING | {"explains": " ".join(WARNING["explains"])}]}, "not a list of strings"),
        ({"warnings": [changed(WARNING, explains=ABSENT)]}, "malformed"),
    ],
)
def test_a_wrong_response_fails(changes, why):
    verdict = verdict_on(case(), changed(RESPONSE, **changes))
    assert verdict.result == "failed" and why in verdict.why


def test_no_codes_means_valid_unless_results_are_asserted():
    plain = case(expect=[], expect_results=ABSENT, expect_warnings=ABSENT)
    unread = {"codes": [], "results": {"document": "incomplete"}}
    assert verdict_on(plain, {"codes": []}).result == "passed"
    assert "results[document]" in verdict_on(plain, unread).why
    assert "results[resolved]" in verdict_on(plain, {"codes": [], "results": {"resolved": "invalid"}}).why
    asserted = case(expect=[], expect_results=unread["results"], expect_warnings=ABSENT)
    assert verdict_on(asserted, unread).result == "passed"


def warning(**changes):
    return {"expect_warnings": [changed(WARNING, **changes)]}


def record(**changes):
    return {"resolution": [changed(RECORD, **changes)]}


@pytest.mark.parametrize(
    ("sound", "wrong", "why"),
    [
        (warning(path="/a~1b~0"), warning(path="/a/b~0"), "nothing at /a/b"),
        ({"workfile": "steps: [{id: a}]"}, {"workfile": "steps: []"}, "nothing at /steps/0"),
        (record(outcome="no_owner", version=ABSENT), record(outcome="no_owner"), "takes no version"),
    ],
)
def test_the_lint_tells_near_cases_apart(sound, wrong, why):
    lint(case(**sound))
    with pytest.raises(Mismatch, match=why):
        lint(case(**wrong))


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"inputs": {}}, "unknown key inputs"),
        ({"expect": ABSENT}, "lacks expect"),
        ({"workfile": []}, "neither a document nor its text"),
        ({"expect": "type.mismatch"}, "expect is not a list"),
        ({"expect": ["type.mismatch"] * 2}, "twice"),
        ({"expect": ["warning.ignored"]}, "not an error's code"),
        ({"needs": "network"}, "needs is"),
        ({"expect_results": {}}, "expect_results is empty"),
        ({"expect_results": {"run": "valid"}}, "unknown key run"),
        ({"expect_results": {"deployment": "valid"}}, "not one of supported"),
        ({"expect_results": {"resolved": "supported"}}, "not one of valid"),
        ({"expect_warnings": []}, "expect_warnings is empty"),
        ({"expect_warnings": [WARNING] * 2}, "twice"),
        (warning(message="Careful"), "unknown key message"),
        (warning(path=ABSENT), "lacks path"),
        (warning(requirement="retry.budget"), "not a diagnostic.warning"),
        (warning(requirement="diagnostic.warning.stop_result"), "not among the case's requirements"),
        (warning(path="steps/0"), "not a JSON Pointer"),
        (warning(path="/a~2"), "not a JSON Pointer"),
        (warning(path="/steps/00"), "nothing at"),
        (warning(explains=[]), "explains is empty"),
        (warning(explains=["run-terminated"] * 2), "twice"),
        (warning(explains=["run-held"]), "not one of continuation-bypassed"),
        ({"capability": ["wf.agent"]}, "capability is"),
        ({"validator_claims": {"targets": []}}, "unknown key targets"),
        ({"validator_claims": {"profiles": ["wf.agent"]}}, "not one of durable-execution"),
        ({"validator_claims": {"without_profiles": ["replay"] * 2}}, "twice"),
        ({"validator_claims": {"profiles": ["replay"], "without_profiles": ["replay"]}}, "replay is both"),
        ({"validator_claims": {"without_capabilities": ["wf.agent"]}}, "wf.agent is both"),
        ({"capabilities": ["wf.run"]}, "not one of wf"),
        ({"profiles": ["replay"] * 2}, "twice"),
        ({"manifests": {"connector": "bank"}}, "manifests is not a list"),
        ({"previous_manifests": ["bank.yaml"]}, "no map"),
        ({"files": ["a.txt"]}, "files is not a map"),
        ({"files": {"../a.txt": ""}}, "not a path within"),
        ({"files": {"/a.txt": ""}}, "not a path within"),
        ({"files": {"a.yaml": {"steps": []}}}, "not text"),
        ({"connections": {"main": changed(CONNECTION, granted_scopes=ABSENT)}}, "lacks granted_scopes"),
        ({"connections": {"main": CONNECTION | {"credentials": {}}}}, "unknown key credentials"),
        ({"connections": {"main": CONNECTION | {"connector": 1}}}, "not a namespace"),
        ({"connections": {"main": CONNECTION | {"granted_scopes": [1]}}}, "a scope is not text"),
        ({"connections": {"main": CONNECTION | {"parameters": []}}}, "are not a map"),
        ({"resolution": [RECORD, RECORD | {"version": "2.0.0"}]}, r'"lab"\] twice'),
        (record(path="lab.yaml"), "unknown key path"),
        (record(kind="overlay"), "kind is"),
        (record(namespace="Lab"), "not a namespace"),
        (record(outcome="found"), "outcome is"),
        (record(outcome="no_match", version=ABSENT, digest=DIGEST), "takes no version or digest"),
        (record(outcome="content_unavailable", version=ABSENT), "not a complete SemVer"),
        *(
            (record(version=each), "not a complete SemVer")
            for each in ("1.0", "^1.0.0", "01.0.0", "1.0.0-01")
        ),
        *((record(digest=each), "not a digest") for each in (DIGEST[:-1], DIGEST[:-1] + "A", DIGEST[7:])),
    ],
)
def test_the_lint_refuses(changes, why):
    with pytest.raises(Mismatch, match=why):
        lint(case(**changes))
