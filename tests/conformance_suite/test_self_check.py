"""Each of the suite's checks of itself can fail, and what it publishes is what the product has."""

import json
import re
import shutil

import jsonschema_rs
import pytest

from conformance import checks
from conformance.checks import coverage, structure, traceability
from conformance.runner import codes as published_codes
from conformance.runner.cases import SUITE
from conformance.runner.judges import expression
from perdure.languages.common import codes, types
from perdure.languages.workfile import schema
from perdure.languages.workfile.expressions import FILTERS
from perdure.languages.workfile.manifests import connectors, http_messages, http_reading

REGISTRY = {
    "validation": {"document.unknown_key": {}, "action.unknown": {}},
    "warnings": {},
    "faults": {"fault.type": "", "fault.template": ""},
    "failures": {"flow.timeout": ""},
    "reserved_namespaces": ["fault", "flow"],
}
PAGE = """
# A `page`, at last

<a id="a.rule"></a>A rule. <a id="place"></a>[Here](#a-page-at-last), [there](../README.md#again-1), [away](https://a.example/b).

| Filter |
|---|
| <a id="filter.upper"></a>`upper`, and [a rule](#a.rule) |

`[No link](absent.md)` and `<a id="no.rule"></a>`.

```yaml
steps: [{id: a, set: '... [no link](absent.md) <a id="no.rule"></a>'}]
```

```yaml
steps:
  - ...
```

```yaml
connector: bank
version: 1.0.0
```

```yaml
nodes: []
```
"""
CITING = "requirements: [a.rule]\nwhy: A test\n"
SMALL = {
    "README.md": "# Again\n\n# Again\n\n[A page](docs/expressions.md#place), [the suite](conformance/)\n",
    "docs/expressions.md": PAGE,
    "conformance/protocols/a.md": "[Up](../../README.md)\n",
    "conformance/error-codes.json": json.dumps(REGISTRY),
    "conformance/connectors/lab.yaml": """
connector: lab
version: 1.0.0
errors: [lab.busy, vendor.*]
actions:
  look:
    effect: read
    arguments: {n: int, how: {enum: [fast], default: fast}}
    result:
      fields: {at: timestamp, shares: {type: list, items: float}, note: {type: string, nullable: true}}
    sample: fixtures/look.yaml
triggers:
  rang: {payload: duration, samples: [{payload: 1h30m}]}
""",
    "conformance/connectors/fixtures/look.yaml": """
arguments: {n: 1}
result: {at: 2026-01-01T00:00:00Z, shares: [0.5, 1], note: null, more: 1}
""",
    "conformance/validation/valid.yaml": CITING + "workfile: {steps: []}\nexpect: []",
    "conformance/validation/shape.yaml": CITING
    + "workfile: {steps: [], a: 1}\nexpect: [document.unknown_key]",
    "conformance/validation/catalog.yaml": CITING
    + "needs: resolution\nworkfile: {steps: [{id: a, action: lab.lock}]}\nexpect: [action.unknown]",
    "conformance/digests/file.yaml": CITING
    + "kind: file\nfile: abc\n"
    + "digest: sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    "conformance/expressions/a.jsonl": """\
{"expr": "'a' | upper", "result": "A", "requirements": ["filter.upper", "a.rule"], "why": "A test"}
{"expr": "1 | upper", "fault": "fault.type", "requirements": ["filter.upper"], "why": "A test"}
""",
    "conformance/traces/a.yaml": CITING
    + """
requires_profiles: []
workfile: {steps: [{id: a, fail: {code: own.code}}]}
expect:
  outcome: failed
  code: flow.timeout
  codes: {a: own.code, b: lab.busy, c: vendor.any, d: fault.template}
  bindings: {e: {code: only.data}}
""",
}


@pytest.fixture
def suite(tmp_path):
    """A small one that is sound, with its manual. It is in no Git repository."""
    for name, text in SMALL.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    shutil.copytree(SUITE / "schemas", tmp_path / "conformance/schemas")
    traceability.write_index(tmp_path / "conformance")
    return tmp_path / "conformance"


def test_a_sound_suite_has_no_fault(suite):
    assert list(checks.faults(suite)) == []
    assert structure.summary(suite) == "2 examples checked, 1 elided and not checked"
    index = json.loads((suite / "requirements-index.json").read_text())
    assert index["filter.upper"] == ["expressions/a.jsonl:1", "expressions/a.jsonl:2"]
    assert (list(index), len(index["a.rule"])) == (["a.rule", "filter.upper"], 6)


DAMAGE = {
    "validation/valid.yaml": [
        ("[a.rule]", "[]", "valid.yaml: requirements is a list"),
        ("[a.rule]", "a.rule", "valid.yaml: requirements is a list"),
        ("[a.rule]", "[a.rule, a.rule]", "valid.yaml: it cites a requirement twice"),
        ("[a.rule]", "[no.rule]", "valid.yaml: the reference has no requirement no.rule"),
        ("[a.rule]", "[filter.upper]", "it is not the reverse index"),
        ("A test", '"A\\ntest"', "why is one line"),
        ("expect:", "expects:", "lacks expect"),
        ("expect: []", "expect: [", "valid.yaml: while parsing"),
        ("steps: []", "steps: 1", "valid.yaml: workfile.json refuses it: at /steps"),
        ("{steps: []}", "'steps: 1'", "valid.yaml: workfile.json refuses it: at /steps"),
        ("expect: []", "expect: []\nmanifests: [{connector: a}]", "connector-manifest.json refuses it"),
        (
            "[a.rule]",
            "[diagnostic.warning.new]\nexpect_warnings: "
            "[{requirement: diagnostic.warning.new, path: /steps, explains: [run-terminated]}]",
            "warning.new is not among the registry's warnings",
        ),
    ],
    "validation/shape.yaml": [
        (", a: 1", "", "shape.yaml: workfile.json accepts it"),
        ("document.unknown_key", "flow.timeout", "flow.timeout is not among the registry's codes"),
        ("document.unknown_key", "action.unknown", "no validation case expects document.unknown_key"),
    ],
    "validation/catalog.yaml": [("needs: resolution\n", "", "catalog.yaml: workfile.json accepts it")],
    "digests/file.yaml": [("file: abc", "file: abd", "file.yaml: digest: expected")],
    "expressions/a.jsonl": [
        ("fault.type", "fault.tape", "a.jsonl:2: fault.tape is not among"),
        ('"fault": "fault.type"', '"result": 1', "no expression case expects fault.type"),
        ("'a' | upper", "'A'", "has a result of that filter"),
        ('"filter.upper", "a.rule"', '"a.rule"', "has a result of that filter"),
    ],
    "traces/a.yaml": [
        ("flow.timeout", "flow.late", "flow.late is not among"),
        ("lab.busy", "lab.idle", "gives the code lab.idle"),
        ("a: own.code", "a: own.cod", "gives the code own.cod"),
        ("fault.template", "fault.type", "no trace case expects fault.template"),
        ("id: a,", "id: a, retyr: 2,", "a.yaml: workfile.json refuses it"),
        ("requires_profiles: []", "requires_profiles: [durable]", "profile"),
        (
            "profiles: []",
            "profiles: []\nvalidator_claims: {capabilities: [wf.all]}",
            "capability is not known",
        ),
        ("id: a,", "id: a, on_fail: {recover: {}},", "it uses durable-execution"),
        (
            "steps: [",
            "steps: [{id: b, action: lab.look, undo: {action: lab.look}}, ",
            "uses durable-execution",
        ),
        ("id: a,", "id: a, on_unknown: {reconcile: {}},", "it uses durable-execution"),
        ("id: a,", "id: a, catch: [{steps: [{id: b, wait_for: {event: e}}]}],", "it uses wf.wait_for"),
        ("workfile: {", "workfile: {triggers: [{on: time.schedule}], ", "it uses wf.schedule"),
        ("workfile: {", "files: {b.yaml: 'states: {}'}\nworkfile: {", "it uses stateful-workflow"),
        ("requires_profiles: []", "requires_profiles: []\ncapability: wf.all", "capability"),
    ],
    "connectors/lab.yaml": [
        ("effect: read", "effect: reads", "connector-manifest.json refuses it: at /actions/look/effect"),
        ("effect: read", "effect: read\n    retries: 1", "connector-manifest.json refuses it"),
        ("actions:", "actions: 1\nx-actions:", "connector-manifest.json refuses it: at /actions"),
        ("fixtures/look", "fixtures/lock", "lock.yaml"),
        ("1h30m", "soon", "triggers.rang: a sample's payload is no duration"),
    ],
    "connectors/fixtures/look.yaml": [
        ("n: 1}", "n: 1.0}", "arguments.n is no int"),
        ("n: 1}", "n: true}", "arguments.n is no int"),
        ("n: 1}", "n: null}", "arguments.n is no int"),
        ("{n: 1}", "{}", "arguments lacks n"),
        ("n: 1}", "n: 1, m: 1}", "unknown key m"),
        ("n: 1}", "n: 1, how: slow}", "not of its enum"),
        ("T00:00:00Z", "", "result.at is no timestamp"),
        ("0.5, 1", "0.5, a", "result.shares[1] is no float"),
        ("result:", "results:", "unknown key results"),
    ],
    "schemas/workfile.json": [('"type": "object"', '"type": "map"', "workfile.json: it does not compile")],
    "schemas/connector-manifest.json": [("$defs/kind", "$defs/absent", "manifest.json: it does not compile")],
    "error-codes.json": [("{", "[", "error-codes.json: Expecting")],
    "requirements-index.json": [('"traces/a.yaml"', '"traces/b.yaml"', "it is not the reverse index")],
    "protocols/a.md": [("../../", "../", "protocols/a.md: the link ../README.md leads to no file")],
    "../README.md": [
        ("#place", "#plaice", "README.md: the link docs/expressions.md#plaice leads to no heading"),
        ("# Again\n\n# Again", "# Again\n\n```\n# Again\n```", "#again-1 leads to no heading"),
        ("[the suite](conformance/)", "![a picture][p]\n\n[p]: a.png", "a.png leads to no file"),
    ],
    "../docs/expressions.md": [
        ("A rule.", '<a id="a.rule"></a>', "a.rule is stated already"),
        ("A rule.", '<a id="b.rule"></a>', "no case cites b.rule"),
        ("A rule.", '<a id="B.the-rule"></a>', "B.the-rule is no ID"),
        ("(#a.rule)", "(#no.rule)", "#no.rule leads to no heading"),
        ("id: a, set:", "id: a, sat:", "docs/expressions.md:12: workfile.json refuses it"),
        ("steps: [{", "steps: [[{", "docs/expressions.md:12: workfile.json refuses it: while parsing"),
        ("version: 1.0.0", "version: 1", "connector-manifest.json refuses it: at /version"),
    ],
}


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize(
    ("name", "old", "new", "fault"), [(name, *each) for name, damage in DAMAGE.items() for each in damage]
)
def test_damage_is_found(suite, name, old, new, fault):
    text = (suite / name).read_text()
    assert old in text
    (suite / name).write_text(text.replace(old, new, 1))
    assert fault in "\n".join(checks.faults(suite))


@pytest.mark.parametrize("name", ["traces/b.yml", "expressions/notes.txt", "digests/more/a.yaml"])
def test_a_file_that_would_go_unread_is_found(suite, name):
    (suite / name).parent.mkdir(exist_ok=True)
    (suite / name).write_text("{}")
    (fault,) = checks.faults(suite)
    assert fault.startswith(f"{name.removesuffix('/a.yaml')}: this folder holds only")


def test_a_lint_that_crashes_is_a_fault(suite, monkeypatch):
    monkeypatch.setattr(expression, "lint", lambda case: case.data["result"])
    assert "expressions/a.jsonl:2: its lint crashes (KeyError: 'result')" in checks.faults(suite)


# What the suite publishes


def test_the_registry_is_that_of_the_product():
    assert published_codes.read(SUITE) == {
        "validation": {code: {"level": a, "meaning": b} for code, (a, b) in codes.VALIDATION.items()},
        "warnings": codes.WARNINGS,
        "faults": codes.FAULTS,
        "failures": codes.FAILURES | {"workflow.failed": "A `fail` step gave no code"},
        "reserved_namespaces": sorted(codes.RESERVED_NAMESPACES),
    }


def test_the_registry_is_that_of_the_reference():
    page, published = (SUITE.parent / "docs/workfile-codes.md").read_text(), published_codes.read(SUITE)
    errors, *others = (
        page.split(f"\n## {title}\n")[1].split("\n## ")[0]
        for title in ("Errors", "Warnings", "Faults", "Failures")
    )
    levels = {code: each["level"] for code, each in published["validation"].items()}
    assert dict(re.findall(r"^\| `(\w+\.\w+)` \| (\w+) \|", errors, re.M)) == levels
    for section, text in zip(("warnings", "faults", "failures"), others, strict=True):
        assert {*re.findall(r"(?:^\||code has) `(\w+\.\w+)`", text, re.M)} == {*published[section]}


def test_the_core_filters_are_those_of_the_product():
    assert sorted(coverage.core_filters(SUITE)) == sorted(FILTERS)


def test_the_workfile_schema_is_that_of_the_product():
    published = json.loads((SUITE / "schemas" / structure.WORKFILE).read_text())
    assert published == schema.json_schema(), "run: perdure schema > conformance/schemas/workfile.json"


def test_the_manifest_schema_has_the_keys_that_the_product_reads():
    published = json.loads((SUITE / "schemas" / structure.MANIFEST).read_text())
    parts, sampled = published["$defs"], published["$defs"]["sampled"]["properties"]
    assert jsonschema_rs.meta.is_valid(published)
    for stated, read in (
        (published["properties"], connectors._KEYS),
        (parts["action"]["properties"] | sampled, connectors._ACTION_KEYS),
        (parts["trigger"]["properties"] | sampled, connectors._TRIGGER_KEYS),
        (published["properties"]["http"]["properties"], http_reading._DEFAULT_KEYS),
        (parts["exchange"]["properties"], http_reading._OWN_KEYS),
        (parts["exchange"]["properties"]["method"]["enum"], http_messages.METHODS),
        (parts["type"]["else"]["properties"], types._KEYS),
        (parts["kind"]["enum"], schema.json_schema()["$defs"]["kind"]["enum"]),
    ):
        assert set(stated) == set(read)
