"""From a schema to controls, and from what was typed to a value."""

import pytest
from msgspec import UNSET

from perdure.definition import workfile_json
from perdure.languages.common.json_schema import Schema
from perdure.web.pages.forms import SchemaForm

TEXT, WHOLE, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def listed(items, **more):
    return {"type": "array", "items": items} | more


def filled(schema, typed, **options):
    """What is not in `typed` is posted as it was shown."""
    form = SchemaForm("f", Schema(schema), "Answer", **options)
    form.fill(
        form.initial | {name: [each] if isinstance(each, str) else each for name, each in typed.items()}
    )
    return form


@pytest.mark.parametrize(
    ("schema", "control"),
    [
        (TEXT, "text"),
        (TEXT | {"maxLength": 2000}, "prose"),
        (TEXT | {"default": "a\nb"}, "prose"),
        ({"type": ["number", "null"]}, "number"),
        (FLAG, "choice"),
        ({"enum": [1, "1", None]}, "choice"),
        ({"oneOf": [{"const": "a", "title": "A"}, {"const": "b"}]}, "choice"),
        (listed({"enum": ["a", "b"]}), "choices"),
        (listed(WHOLE), "lines"),
        (listed(record(a=TEXT)), "rows"),
        (record(a=TEXT), "group"),
        (listed(listed(WHOLE)), "json"),
        (listed(FLAG), "json"),
        ({"type": "object"}, "json"),
        ({"type": ["string", "number"]}, "json"),
        (record("b", a=TEXT), "json"),
        (record(a=TEXT) | {"oneOf": [{"required": ["b"]}]}, "json"),
        ({}, "json"),
        (True, "json"),
    ],
)
def test_the_control_for_a_schema(schema, control):
    assert filled(schema, {}).root.control == control


def test_each_kind_of_value():
    schema = record(
        "name",
        name=TEXT,
        count=WHOLE,
        on=FLAG,
        size={"enum": [1, "1"]},
        zones=listed({"enum": ["eu", "us"]}),
        ports=listed(WHOLE),
        owner=record(mail=TEXT),
        extra={},
        absent=TEXT,
    )
    typed = {
        "value/name": " 007 ",
        "value/count": " -3 ",
        "value/on": "false",
        "value/size": '"1"',
        "value/zones": ['"eu"', '"us"'],
        "value/ports": "80\n\n443\n",
        "value/owner/mail": "a@b",
        "value/extra": '{"a": [null]}',
    }
    assert filled(schema, typed).value() == {
        "name": " 007 ",
        "count": -3,
        "on": False,
        "size": "1",
        "zones": ["eu", "us"],
        "ports": [80, 443],
        "owner": {"mail": "a@b"},
        "extra": {"a": [None]},
    }


def test_what_blank_means():
    schema = record(
        "list",
        "maybe",
        list=listed(TEXT),
        maybe={"type": ["string", "null"]},
        kept=WHOLE | {"default": 3},
        cleared=TEXT | {"default": "x"},
        emptied=listed(TEXT, default=["x"]),
        untouched=record("a", a=TEXT, b=WHOLE | {"default": 1}),
    )
    form = filled(schema, {"value/cleared": "", "value/emptied": "", "value/kept": ""})
    assert form.value() == {"list": [], "maybe": None, "kept": 3, "cleared": "", "emptied": []}


def test_errors_are_at_their_fields_all_at_once():
    schema = record(
        "name",
        name=TEXT,
        count=WHOLE | {"maximum": 5},
        ratio={"type": "number"},
        ports=listed(WHOLE),
        owner=record("mail", mail=TEXT, team=TEXT),
        extra={},
    )
    typed = {
        "value/count": "6",
        "value/ratio": "half",
        "value/ports": "1\n2.5",
        "value/owner/team": "ops",
        "value/extra": "{",
    }
    form = filled(schema, typed)
    assert form.value() is UNSET and form.text("value/ratio") == "half"
    assert form.errors.pop("value/extra").startswith("This must be usable JSON: ")
    assert form.errors == {
        "value/name": "This is required.",
        "value/count": "This must be <= 5.",
        "value/ratio": "This must be a number.",
        "value/ports": "Line 2 (2.5) must be a whole number.",
        "value/owner/mail": "This is required.",
    }


def test_blank_rows_are_left_out_and_an_error_finds_its_row():
    schema = listed(record("host", host=TEXT, port=WHOLE | {"default": 22, "minimum": 1}))
    typed = {"value": "3", "value/1/host": "a", "value/2/host": "b", "value/2/port": "2"}
    assert filled(schema, typed).value() == [{"host": "a", "port": 22}, {"host": "b", "port": 2}]
    form = filled(schema, typed | {"value/2/port": "0"})
    assert (form.value(), form.errors) == (UNSET, {"value/2/port": "This must be >= 1."})


def test_asking_for_a_row_gives_no_value_and_rows_are_bounded():
    schema = listed(record(host=TEXT))
    form = filled(schema, {"more": "value", "value/0/host": "a"})
    assert (form.value(), form.errors, form.rows("value")) == (UNSET, {}, ["value/0", "value/1"])
    assert len(filled(schema, {"value": "99999999"}).rows("value")) == 100


def test_a_default_with_more_rows_than_a_form_has_is_not_cut_short():
    many = [{"host": str(n)} for n in range(150)]
    assert filled(listed(record(host=TEXT), default=many), {}).value() == many


def test_the_whole_as_json_replaces_the_fields():
    schema = record("a", a=WHOLE) | {"additionalProperties": False}
    assert filled(schema, {"value/a": "nonsense", "json": '{"a": 1}'}).value() == {"a": 1}
    form = filled(schema, {"json": '{"a": 1, "b": 2}'})
    assert form.value() is UNSET and form.errors == {"json": "This must NOT have additional properties (b)."}
    assert filled(schema, {"json": '{"a": 1, "b": 2}'}, is_open=True).value() == {"a": 1, "b": 2}


def test_numbers_are_exact_or_refused():
    schema = record(big=WHOLE, zero={"type": "number", "default": -0.0}, one={"enum": [1.0, 2.5]})
    typed = {"value/big": "9223372036854775807", "value/one": "1.0"}
    value = filled(schema, typed, parse=workfile_json.decode).value()
    assert workfile_json.encode(value) == '{"big":9223372036854775807,"one":1.0,"zero":-0.0}'
    form = filled(schema, typed)
    assert form.value() is UNSET and list(form.errors) == ["value/big"]


def test_odd_names_stay_apart():
    schema = record(**{"a/b": WHOLE, "a": record(b=WHOLE), "c\nd": WHOLE | {"minimum": 1}})
    typed = {"value/a%2Fb": "1", "value/a/b": "2", "value/c%0Ad": "3"}
    assert filled(schema, typed).value() == {"a/b": 1, "a": {"b": 2}, "c\nd": 3}
    form = filled(schema, typed | {"value/c%0Ad": "0"})
    assert form.value() is UNSET and list(form.errors) == ["value/c%0Ad"]


def test_a_schema_that_refers_to_itself_ends_in_json():
    def controls(field):
        return [field.control, *(each for member in field.members for each in controls(member))]

    form = filled(record(**{name: {"$ref": "#"} for name in "abcdefghij"}), {})
    assert len(found := controls(form.root)) < 300 and "json" in found
    assert form.value() == {}
