"""The expression language. conformance/expressions/ holds what values come out; the rest is here."""

import contextlib
import copy
import random
import re
import subprocess
from collections import ChainMap
from datetime import UTC, datetime, timedelta

import pytest

from perdure import limits
from perdure.definition import workfile_json
from perdure.engine.withheld import stand_in
from perdure.languages.common import codes
from perdure.languages.common.types import ANY, FLOAT, INT, STRING, Type, conform, kind_of
from perdure.languages.workfile.expressions import (
    FILTERS,
    ExpressionSyntaxError,
    Fault,
    Filter,
    equal,
    parse,
    parse_bare,
    parse_template,
)
from perdure.languages.workfile.expressions.filters.shapes import either
from perdure.languages.workfile.expressions.signatures import FilterParameter
from support.project import REPOSITORY

PAGE = (REPOSITORY / "docs/expressions.md").read_text(encoding="utf-8")


def value_of(source, **bindings):
    return parse_bare(source).evaluate(bindings)


def fault_of(source, **bindings):
    with pytest.raises(Fault) as raised:
        value_of(source, **bindings)
    return raised.value


def test_every_fault_of_the_suite_has_a_place():
    lines = [
        workfile_json.decode(line)
        for file in (REPOSITORY / "conformance/expressions").glob("*.jsonl")
        for line in file.read_text(encoding="utf-8").splitlines()
    ]
    faulting = [each for each in lines if "fault" in each]
    assert faulting
    for case in faulting:
        assert 0 <= fault_of(case["expr"], **case.get("bindings", {})).at < len(case["expr"]), case["expr"]


def test_every_filter_and_fault_is_documented():
    rows = re.findall(r'^\| <a id="filter\.(\w+)"></a>`\1\b[^`]*` \| [a-z, ]+ \| (.+) \|$', PAGE, re.M)
    assert dict(rows) == {name: each.summary for name, each in FILTERS.items()}
    assert set(re.findall(r'^\| <a id="(fault\.\w+)"></a>`\1`', PAGE, re.M)) == set(codes.FAULTS)


def test_the_documented_examples():
    examples = re.findall(r"^(\S.*?) +→ (.+)$", PAGE, re.M)
    assert (
        examples and [(source, workfile_json.encode(value_of(source))) for source, _ in examples] == examples
    )


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("", ""),
        ("a }} {% b %} {# c #}", "a }} {% b %} {# c #}"),
        ("{{ n }}", 1),
        (" {{n}}\n", 1),
        ("{{ null }}", None),
        ("{{ ' ' }} ", " "),
        ("{{ n }}{{ n }}", "11"),
        ("{{ n }}{{ '' }}", "1"),
        ("{{ n }} {{ n }}\n", "1 1\n"),
        ("={{ 1.0 }} {{ true }} {{ [n, 'a', null] }} {{ 90 | duration }}", '=1.0 true [1,"a",null] 1m30s'),
        ("{{ '{{' }} n }}", "{{ n }}"),
        ("{{ '}}' }}'", "}}'"),
        ("{{{a: {b: n}}}}", {"a": {"b": 1}}),
        ('{"a": {{ n }}}', '{"a": 1}'),
        ("{{\n  n +\n  n\n}}", 2),
    ],
)
def test_a_string_is_a_value_or_text(source, value):
    assert workfile_json.encode(parse(source).evaluate(ChainMap({}, {"n": 1}))) == workfile_json.encode(value)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{ 1 }}", "1"),
        ("{% for x in xs %}{% if x == 1 %}a{% elif x == 2 %}b{% else %}c{% endif %}{% endfor %}", "abc"),
        ("a\n  {% for x in xs %}\n- {{ x }}\n\t{% endfor %} \r\nb\n", "a\n- 1\n- 2\n- 3\nb\n"),
        ("{% if false %}\na\n{% else %}\nb\n{% endif %}", "b\n"),
        ("a {% if true %}\nb{% endif %}\n", "a \nb\n"),
        ("{{ 1 }} {% if true %}\n{% endif %}", "1 \n"),
        ("{# {{ one\n two #}\na{# b #}c\n", "ac\n"),
        ("{% raw %}\n{{ a }} {% if %} {#\n{% endraw %}\n", "{{ a }} {% if %} {#\n"),
        ("{% for k in {b: 1, a: 2} %}{{ k }}{% endfor %}", "ab"),
        ("{% for x in [10] %}{{ xs | each(item + x) }}{% endfor %}", "[11,12,13]"),
        ("{% for xs in [[7]] %}{% for xs in xs %}{{ xs }}{% endfor %}{{ xs }}{% endfor %}", "7[7]"),
        ("{% if 5 % 2 == 1 and '%}' != ''%}a{%endif%}", "a"),
    ],
)
def test_a_template_is_text(source, text):
    assert parse_template(source).evaluate({"xs": [1, 2, 3]}) == text


@pytest.mark.parametrize(
    ("source", "code", "place"),
    [
        ("a {{ m.a.gone.b }}", "fault.key", "gone"),
        ("a {{ m.nothing }}", "fault.type", "nothing"),
        ("{{ 1 + [0] | each(1 // item) }}", "fault.division", "//"),
        ("{{ m | upper }}", "fault.type", "upper"),
        ("{% if m %}{% endif %}", "fault.type", "m %}"),
        ("a {% for x in 1 %}{% endfor %}", "fault.type", "{% for"),
        ("{% for x in [1] %}{% endfor %}{{ x }}", "fault.reference", "x }}"),
    ],
)
def test_a_fault_has_a_place(source, code, place):
    with pytest.raises(Fault) as raised:
        parse_template(source).evaluate({"m": {"a": {}, "nothing": None}})
    assert (raised.value.code, raised.value.at) == (code, source.index(place))


@pytest.mark.parametrize(
    ("source", "place", "advice"),
    [
        ("{{ a && b }}", "&&", "write `and`"),
        ("{{ a || b }}", "||", "write `or`"),
        ("{{ !a }}", "!", "write `not`"),
        ("{{ a = 1 }}", "=", "compare with =="),
        ("{{ a is null }}", "is", "!= null"),
        ("{{ a == None }}", "None", "null"),
        ("{{ a < b <= c }}", "<=", "do not chain"),
        ("{{ a ? b : c }}", "?", "if condition else"),
        ("{{ a if b }}", "}}", "expected `else`, and found `}}`"),
        ("{{ fetch-order.json }}", "fetch", "fetch-order is not a name: use _"),
        ("{{ step-1.json }}", "step", "step-1 is not a name"),
        ("{{ r.headers.content-type }}", "content", "['content-type']"),
        ("{{ len(a) }}", "(", "only filters"),
        ("{{ a | round(digits=2) }}", "=", "no names"),
        ("{{ a.0 }}", "0", "[0]"),
        ("{{ a[1:2] }}", ":", "slice"),
        ("{{ t + 30s }}", "30", "'30s'"),
        ("{{ 0755 }}", "0", "leading zero"),
        ("{{ 9223372036854775808 }}", "9", "64 bits"),
        ("{{ 1e999 }}", "1", "too large"),
        ("{{ 'a }}", "'", "no closing"),
        (r"{{ 'a\d' }}", "\\", "not an escape"),
        (r"{{ '\udf00' }}", "\\", "surrogate"),
        ("{{ {a: 1, 'a': 2} }}", "'a'", "twice"),
        ("{{ [1 2] }}", "2", "expected `,` or `]`"),
        ("{{ }}", "}}", "expected a value"),
        ("a {{ b", "{{", "has no }}"),
        ("a {# b", "{#", "has no #}"),
        ("a {% raw %}", "{%", "no endraw"),
        ("a {% if b %}{% elif c %}", "{% if", "no endif"),
        ("{% for a in b %}{% endif %}", "{% endif", "expected endfor"),
        ("{% if a %}{% else %}{% elif b %}{% endif %}", "{% elif", "expected endif"),
        ("a {% endfor %}", "{%", "belongs to no for"),
        ("{% for k, v in m %}{% endfor %}", ",", "entries"),
        ("{%- if a %}{% endif %}", "-", "takes the line"),
        ("{% include 'a' %}", "include", "one of if"),
    ],
)
def test_a_syntax_error_says_where_and_what_to_do(source, place, advice):
    with pytest.raises(ExpressionSyntaxError) as raised:
        parse_template(source)
    assert advice in raised.value.message and raised.value.at == source.index(place)


def test_what_a_text_reads():
    text = parse_template(
        "{{ a.b[-1]['c'] }} {{ d[e.f].g }} {{ item | where(item.h == i) | acme.rank(item.j) | acme.rank }}"
        "{% for x in x.k %}{{ x.y }}{{ i }}{% endfor %}"
    )
    paths = ("a", "b", -1, "c"), ("d",), ("e", "f"), ("item",), ("i",), ("item", "j"), ("x", "k")
    assert (text.references, text.packaged) == (paths, ("acme.rank",))
    assert [parse(each).is_constant for each in ("a", "{{ 'a' }}")] == [True, False]
    assert [parse_template(each).is_constant for each in ("a{# b #}", "{{ 'a' }}")] == [True, False]


def test_a_plain_text_carries_a_stand_in():
    token = stand_in("login")
    for source, value in [("{{ a.b[0] }}", token), ("x {{ a.b[0] }}{{ a.b }}", f'x {token}["{token}"]')]:
        assert parse(source).is_plain and parse(source).evaluate({"a": {"b": [token]}}) == value
    assert not any(parse(each).is_plain for each in ("{{ a | length }}", "{{ a[b] }}", "x{{ a == b }}"))
    assert fault_of("a | sha256", a=token).code == "fault.conversion"


def test_a_packages_filter_gets_values_of_its_types():
    takes, parameters = (Type("map", items=INT),), (FilterParameter("by", FLOAT),)
    packaged = {"acme.show": Filter("acme.show", takes, parameters, STRING, lambda m, by: repr((m, by)))}
    assert parse_bare("{a: 1} | acme.show(2)").evaluate({}, packaged) == "({'a': 1}, 2.0)"
    for source, code in [("m | acme.show(2)", "fault.type"), ("{} | acme.show", "fault.argument")]:
        with pytest.raises(Fault) as raised:
            parse_bare(source).evaluate({"m": {"hunter2": "a"}}, packaged)
        assert raised.value.code == code and "hunter2" not in raised.value.message


def test_a_shell_reads_back_what_was_quoted():
    words = ["", "a b", "it's", '$HOME `id` \\ "*"', "a\nb"]
    script = "printf '%s|' " + value_of("words | shell_quote", words=words)
    assert subprocess.check_output(["sh", "-c", script], text=True).split("|")[:-1] == words


NESTINGS = {
    "parentheses": lambda n: "{{" + "(" * n + "1" + ")" * n + "}}",
    "lists": lambda n: "{{" + "[" * n + "]" * n + " | length }}",
    "signs": lambda n: "{{" + "-" * n + "1}}",
    "nots": lambda n: "{{" + "not " * n + "true}}",
    "sums": lambda n: "{{1" + " + 1" * n + "}}",
    "keys": lambda n: "{{null" + ".a" * n + " == 1}}",
    "filters": lambda n: "{{1" + " | abs" * n + "}}",
    "conditionals": lambda n: "{{" + "1 if false else " * n + "1}}",
    "chains of chains": lambda n: "{{" + "(" * (n // 10) + "1" + (" + 1" * 10 + ")") * (n // 10) + "}}",
    "loops": lambda n: "{% for a in [1] %}" * n + "{% endfor %}" * n,
    "elifs": lambda n: "{% if false %}" + "{% elif false %}" * n + "{% endif %}",
}


@pytest.mark.parametrize("nested", NESTINGS.values(), ids=NESTINGS)
def test_nesting_is_bounded_before_pythons_stack_is(nested):
    parse_template(nested(limits.EXPRESSION_DEPTH - 5)).evaluate({})
    for depth in (limits.EXPRESSION_DEPTH + 10, 20_000):
        with pytest.raises(ExpressionSyntaxError, match="deep"):
            parse_template(nested(depth))


DOUBLED = "([1]" + " | each([item, item])" * 40 + ")"


@pytest.mark.parametrize(
    "source",
    [
        "1000 | range | each(1000 | range | each(1000 | range | each(1)))",
        "xs | each(xs | count(true)) | length",
        "xs | each(-1 in xs) | length",
        "xs | each(xs == xs) | length",
        "xs | each(xs + xs) | length",
        "xs | each(xs) | flatten | length",
        "xs | each('b' in s) | length",
        "xs | each(s) | sort | length",
        "xs | each(s) | join | length",
        "xs | join(s) | length",
        "s | replace('a', s) | length",
        "['ab']" + " | each(item + item)" * 40,
        "[1]" + " | each([[[[item]]]])" * 16,
        DOUBLED,
        *(f"{DOUBLED} | {name} | length" for name in ("to_json", "string", "unique", "join", "shell_quote")),
        f"{DOUBLED} == {DOUBLED}",
    ],
    ids=lambda source: f"{source[:30]}…{source[-20:]}",
)
def test_a_runaway_is_stopped(source, monkeypatch):
    monkeypatch.setattr(limits, "EXPRESSION_OPERATIONS", 100_000)
    assert fault_of(source, xs=list(range(1000)), s="a" * 10_000).code == "fault.limit"


def test_doubling_over_many_evaluations_is_stopped():
    text, value = parse("{{ [a, a] }}"), 1
    with pytest.raises(Fault, match="larger"):
        for _ in range(30):
            value = text.evaluate({"a": value})


@pytest.mark.slow
def test_a_pass_over_a_million_items_is_allowed():
    assert value_of("1000000 | range | where(item % 2 == 1) | each(item * 2) | sum") == 500_000_000_000


def test_a_large_binding_is_neither_walked_nor_copied(monkeypatch):
    monkeypatch.setattr(limits, "EXPRESSION_OPERATIONS", 100)
    monkeypatch.setattr(limits, "EXPRESSION_SIZE", 100)
    xs = list(range(1000))
    m = {str(n): xs for n in xs}
    for source in (
        "xs",
        "m['7']",
        "m[[7] | join]",
        "xs | default([])",
        "xs | required",
        "[] if false else xs",
    ):
        assert value_of(source, xs=xs, m=m) is xs
    source = "[xs | length, xs | last, xs | slice(5, 6), xs | find(item > 1), 3 in xs, m | has('a')]"
    assert value_of(source, xs=xs, m=m) == [1000, 999, [5], 2, True, False]


def test_equal_needs_no_meter():
    assert equal({"a": [1]}, {"a": [1.0]}) and not equal([True], [1])


SECRET = "hunter2"
VALUES = [
    *(None, True, False, 0, 1, 2, -1, 2**63 - 1, -(2**63), 0.5, -0.0, 1e308, 5e-324),
    *(
        "",
        "a",
        "7",
        "true",
        "%F %",
        "Asia/Tokyo",
        "1h",
        "2026-01-01T00:00:00Z",
        SECRET,
        "é😀\0",
        stand_in("a"),
    ),
    *(datetime(2026, 1, 1, tzinfo=UTC), datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)),
    *(timedelta(), timedelta(hours=1), timedelta.max, timedelta.min),
    *([], [1, 2], [0.5, 1], [True], [1, None], ["a", SECRET], [["a", 1], None], [["a", 1]], [[1], 2]),
    *({}, {"a": 1}, {SECRET: None, "a": [1]}, [{"a": 1}, {"a": 2, "b": "c"}], [timedelta(), "1h"]),
]


def type_of(value, chance):
    if chance.random() < 0.1:
        return ANY
    if type(value) is dict and chance.random() < 0.5:
        return Type("map", fields={key: type_of(each, chance) for key, each in value.items()})
    items = None
    if type(value) in (list, dict):
        for each in value.values() if type(value) is dict else value:
            items = either(items, type_of(each, chance)) if items else type_of(each, chance)
    return Type(kind_of(value), items=items)


def outcome(source, bindings):
    """The value in a list, or an empty one after a fault that is as it should be."""
    try:
        value = value_of(source, **bindings)
    except Fault as fault:
        assert fault.code in codes.FAULTS and fault.at is not None and SECRET not in fault.message
        return []
    workfile_json.decode(workfile_json.encode(value))
    return [value]


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_gives_its_type_or_a_fault(name):
    called, chance, before = FILTERS[name], random.Random(name), copy.deepcopy(VALUES)

    def pick(*wanted):
        kinds = {each.kind for each in wanted} | ({"int", "float"} if "number" in map(str, wanted) else set())
        fitting = [each for each in VALUES if kind_of(each) in kinds]
        return chance.choice(fitting if fitting and chance.random() < 0.8 else VALUES)

    given = 0
    for _ in range(300):
        parameters = called.parameters[:2]
        parameters = parameters[: chance.randint(sum(not p.is_optional for p in parameters), len(parameters))]
        operand, arguments = pick(*called.takes), [pick(each.type) for each in parameters]
        source = f"x | {name}({', '.join(f'a[{n}]' for n in range(len(arguments)))})"
        gives = called.gives
        if callable(gives):
            gives = gives(type_of(operand, chance), [type_of(each, chance) for each in arguments])
        for value in outcome(source, {"x": operand, "a": arguments}):
            given += 1
            assert repr(conform(value, gives, source, filling=False)) == repr(value), (operand, arguments)
    assert given and repr(VALUES) == repr(before)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("sign", ["+", "-", "*", "/", "//", "%", "==", "<", "in", "and", "+ -", "["])
def test_an_operator_gives_a_value_or_a_fault(sign):
    for left in VALUES:
        for right in VALUES:
            outcome(f"a {sign} b" + "]" * (sign == "["), {"a": left, "b": right})


def test_any_source_parses_or_is_a_syntax_error():
    chance = random.Random(6)
    words = [*"()[]{}.,:|+-'\"\\ \n%#a1é", "{{", "}}", "{%", "%}", " if ", " else ", " not ", " in ", "first"]
    for _ in range(5000):
        source = chance.choice(["{{", "{% if ", "{% for "]) + "".join(
            chance.choices(words, k=chance.randrange(7))
        )
        with contextlib.suppress(ExpressionSyntaxError, Fault):
            parse_template(source + chance.choice(["", "}}", "%}"])).evaluate({"a": [1]})
