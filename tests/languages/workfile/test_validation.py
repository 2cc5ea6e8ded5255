"""The reader and the checker, through the cases in conformance/validation/.

Beyond the suite's keys, a case may have `x-errors` (how many there are, where a code occurs twice), `x-warns`
(the codes of its warnings) and `x-says` (phrases of its diagnostics).
"""

import copy
import json
import random
import re
import time
from pathlib import Path

import jsonschema_rs
import pytest

from conformance.runner import canonical, documents
from conformance.runner.cases import SUITE, read_cases
from conformance.runner.judges.validation import judge
from conformance.runner.requests import request_for
from perdure.definition import workfile_json
from perdure.errors import Diagnostic
from perdure.languages.common import codes, types
from perdure.languages.workfile import checker, expressions, schema
from perdure.languages.workfile.parser import keys, kinds
from perdure.testing.adapter import validating

CASES = {Path(case.name).stem: case for case in read_cases() if case.kind == "validation"}


def validated(workfile, **context):
    return validating.validated({"suite": str(SUITE), "case": context | {"workfile": workfile}})


def of_case(name):
    """As the runner sends it, with its keys sorted."""
    return validating.validated(json.loads(canonical.encode(request_for(CASES[name]))))


def errors_of(workfile):
    return [each for each in workfile.diagnostics if each.severity == "error"]


def assert_well_formed(workfile):
    for each in workfile.diagnostics:
        assert each.location is not None, each
        assert each.code in (codes.VALIDATION if each.severity == "error" else codes.WARNINGS), each


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case, workfile = CASES[name].data, of_case(name)
    told = "\n".join(f"{each.code} {each}" for each in workfile.diagnostics)
    errors = errors_of(workfile)

    assert {each.code for each in errors} == set(case["expect"]), told
    assert len(errors) == case.get("x-errors", len(case["expect"])), told
    assert {each.code for each in workfile.warnings} == set(case.get("x-warns", ())), told
    assert_well_formed(workfile)
    for phrase in case.get("x-says", ()):
        assert phrase in told
    assert len(workfile.cautions) == len(case.get("expect_warnings", ()))
    assert all(each.diagnostic in workfile.diagnostics for each in workfile.cautions)
    judge(CASES[name], validating.observed(workfile))


def test_every_code_warning_and_reserved_namespace_has_a_case():
    told = [case.data for case in CASES.values()]
    assert {code for case in told for code in case["expect"]} == set(codes.VALIDATION)
    assert {code for case in told for code in case.get("x-warns", ())} == set(codes.WARNINGS)
    for namespace in codes.RESERVED_NAMESPACES:
        assert {f"catalog_error_namespace_{namespace}_{form}" for form in ("exact", "prefix")} <= set(CASES)


def test_the_page_lists_every_code():
    page = re.sub(r"<a id=.*?</a>", "", (SUITE.parent / "docs" / "workfile-codes.md").read_text())
    rows = dict(re.findall(r"^\| `(\w+\.\w+)` \| (.*) \|$", page, re.MULTILINE))
    validation = {code: f"{level} | {meaning}" for code, (level, meaning) in codes.VALIDATION.items()}
    assert rows == validation | codes.WARNINGS | codes.FAULTS | codes.FAILURES


@pytest.mark.parametrize(
    ("code", "incomplete", "expected"),
    [
        (None, set(), ("valid", "valid", "supported")),
        ("type.mismatch", set(), ("invalid", "invalid", "incomplete")),
        ("not.registered", set(), ("invalid", "invalid", "incomplete")),
        ("action.unknown", {"resolved"}, ("valid", "invalid", "incomplete")),
        (None, {"resolved"}, ("valid", "incomplete", "incomplete")),
        (None, {"deployment"}, ("valid", "valid", "incomplete")),
        ("deployment.dependency", {"resolved"}, ("valid", "incomplete", "unsupported")),
    ],
)
def test_results(code, incomplete, expected):
    diagnostics = [
        Diagnostic("warning", "warning.ignored", ""),
        *[Diagnostic("error", code, "")] * bool(code),
    ]
    results = checker.results(diagnostics, incomplete)
    assert (results["document"], results["resolved"], results["deployment"]) == expected


def test_a_diagnostic_points_at_its_member():
    text = "steps:\n  - id: a\n    action: shop.find\n    with:\n      order: [1]\n"
    (error,) = errors_of(validated(text))
    assert (str(error.location), error.member) == ("main.yaml:5:7", "steps[0].with.order")


def test_scalars_are_read_as_their_place_wants():
    workfile = of_case("valid_unquoted_text")
    _, shell, route = workfile.document.main.steps
    arguments = shell.kind.invocation.arguments.members
    assert workfile.document.inputs.fields["python"].default == "3.10"
    assert arguments["env"].value == {"MODE": "0755", "ON": "NO"}
    assert arguments["argv"].value == ["3.10", "true"]
    assert list(route.kind.cases) == ["3.10"]


def test_the_outputs_are_joined_over_stops():
    workfile = of_case("valid_stop_results")
    assert workfile.outputs.fields == {"n": types.NUMBER}


SAMPLES = {
    "int": "7",
    "float": "2.5",
    "bool": "true",
    "list": "[1]",
    "map": "{a: 1}",
    "timestamp": "('2026-01-01T00:00:00Z' | timestamp)",
    "duration": "('1h' | duration)",
    "text": "'x'",
    "text of a timestamp": "'2026-01-01T00:00:00Z'",
    "text of a duration": "'5m'",
}


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("operator", ["+", "-", "*", "/", "//", "%", "<", "==", "in", "and"])
def test_operators_are_typed_as_they_are_evaluated(operator):
    for left in SAMPLES.values():
        for right in SAMPLES.values():
            source = f"{{{{ {left} {operator} {right} }}}}"
            workfile = validated({"steps": [], "outputs": {"x": source}})
            try:
                kind = types.kind_of(value := expressions.parse(source).evaluate({}))
            except expressions.Fault:
                assert errors_of(workfile), source
            else:
                foregone = f"is always {str(value).lower()}"
                assert all(foregone in each.message for each in errors_of(workfile)), source
                assert not (left == right and errors_of(workfile)), source
                assert workfile.outputs.fields["x"].kind == kind, source


# The JSON Schema


def test_the_schema_takes_every_valid_case_and_refuses_wrong_shapes():
    assert jsonschema_rs.meta.is_valid(schema.json_schema())
    validator = jsonschema_rs.validator_for(schema.json_schema())
    for name, case in CASES.items():
        given, expected = case.data["workfile"], case.data["expect"]
        if "needs" not in case.data and expected != ["document.syntax"]:
            document = documents.load(given) if isinstance(given, str) else given
            assert validator.is_valid(document) == (not expected), name


def test_the_tables_of_keys_agree_with_what_reads_them():
    assert list(kinds.READERS) == list(keys.KINDS)
    assert set(keys.TYPE) == set(types._KEYS)
    told = schema.json_schema()
    assert set(re.findall(r"#/\$defs/(\w+)", json.dumps(told))) == set(told["$defs"])


# Spoiled and immense documents

JUNK = (
    *(None, True, 0, -1, 2**63, 1.5, "", " ", "x", "default", "a.b", "é\n", "{{", "1s", "reconcile"),
    *("{{ null }}", "{{ inputs }}", "{{ x.y[0] }}", "a {{ error }}", "{{ [] | first | where(item) }}"),
    *([], {}, [[]], [{}], [None], {"id": "a"}, {"steps": 1}, {"result": None}, [{"id": "a", "stop": None}]),
)
WORDS = sorted(
    {key for name, table in vars(keys).items() if name.isupper() and isinstance(table, dict) for key in table}
)


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def spoil(document, chance):
    found = list(places(document))
    if not found:
        return
    (holder, key), (other, other_key) = chance.choice(found), chance.choice(found)
    way = chance.randrange(5)
    if way == 0:
        del holder[key]
    elif way == 1:
        holder[key] = copy.deepcopy(other[other_key])
    elif way == 2 and isinstance(holder, dict):
        holder[chance.choice(WORDS)] = holder.pop(key)
    elif way == 3 and isinstance(holder[key], str) and "}}" in holder[key]:
        name = chance.choice(sorted(expressions.FILTERS))
        arguments = chance.choice(["", "(1)", "(item)", "('a', null)", "({})", "([], run)"])
        holder[key] = holder[key].replace("}}", f"| {name}{arguments} }}}}", 1)
    else:
        holder[key] = copy.deepcopy(chance.choice(JUNK))


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("seed", range(4))
def test_a_spoiled_document_gives_diagnostics(seed):
    chance = random.Random(seed)
    validator = jsonschema_rs.validator_for(schema.json_schema())
    cases = [case.data for case in CASES.values() if isinstance(case.data["workfile"], dict)]
    cases = [case for case in cases if case.keys().isdisjoint(("manifests", "resolution", "capabilities"))]
    for _ in range(500):
        case = copy.deepcopy(chance.choice(cases))
        for _ in range(chance.randint(1, 3)):
            spoil(case["workfile"], chance)
        workfile = validated(case["workfile"], files=case.get("files", {}))
        assert_well_formed(workfile)
        assert errors_of(workfile) or validator.is_valid(case["workfile"]), case["workfile"]


def quickly(document, seconds=30):
    """Generous, for a busy machine. Quadratic work at these sizes takes minutes."""
    start = time.process_time()
    workfile = validated(document)
    assert time.process_time() - start < seconds
    return workfile


def chain(count, step):
    steps = [{"id": f"s{n + 1}", **step(f"s{n}")} for n in range(count)]
    return {"steps": [{"id": "s0", "set": 1}, *steps], "outputs": {"last": f"{{{{ s{count} }}}}"}}


@pytest.mark.slow
def test_ten_thousand_steps():
    document = chain(
        10_000, lambda last: {"when": f"{{{{ {last} != null }}}}", "set": f"{{{{ {last} + 1 }}}}"}
    )
    assert not quickly(document).diagnostics


@pytest.mark.slow
def test_thousands_of_mistakes():
    assert len(quickly(chain(5_000, lambda last: {"set": f"{{{{ x{last} }}}}"})).diagnostics) == 5_000


@pytest.mark.slow
def test_a_route_with_thousands_of_cases():
    cases = {f"c{n}": [{"id": f"s{n}", "set": n}] for n in range(5_000)}
    assert not quickly(
        {"steps": [{"id": "r", "route": {"on": "c1", "cases": cases, "default": []}}]}
    ).diagnostics


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "doubled",
    [
        lambda last: [f"{{{{ {last} }}}}"] * 2,
        lambda last: dict.fromkeys("ab", f"{{{{ {last} }}}}"),
        lambda last: f"{{{{ {{a: {last}, b: [{last}]}} if run.dry_run else {{a: [{last}], b: {last}}} }}}}",
        lambda last: f"{{{{ [{last}]" + " | each({a: item, b: item})" * 20 + " }}",
    ],
)
def test_types_that_double(doubled):
    workfile = quickly(chain(100, lambda last: {"set": doubled(last)}))
    assert not workfile.diagnostics
    assert len(workfile_json.encode(types.to_json(workfile.outputs))) < 1_000_000


def test_the_deepest_expression_in_the_deepest_body():
    steps = [{"id": "x", "set": "{{ " + "[" * 97 + "1" + "]" * 97 + " }} {{ 1" + " + 1" * 97 + " }}"}]
    for _ in range(19):
        steps = [{"id": "x", "repeat": {"max": 1, "steps": steps}}]
    assert not validated({"steps": steps}).diagnostics
