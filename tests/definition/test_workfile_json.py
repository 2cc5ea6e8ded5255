"""Canonical Workfile JSON, and the digests that rest on it."""

import hashlib
import math
import random
import struct
from datetime import UTC, datetime, timedelta

import pytest

from perdure.definition import canonical_json as canonical_module
from perdure.definition import times, workfile_json
from perdure.engine.withheld import stand_in


def digest(text):
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([None, True, False, [], {}], "[null,true,false,[],{}]"),
        ([1, 1.0, 0, 0.0, -0.0], "[1,1.0,0,0.0,-0.0]"),
        ([2**63 - 1, -(2**63), 2**53 + 1], "[9223372036854775807,-9223372036854775808,9007199254740993]"),
        ([1e20, 1e21, 1e-6, 1e-7, 5e-324], "[100000000000000000000.0,1e+21,0.000001,1e-7,5e-324]"),
        ([2.0**63, -1.5e300], "[9223372036854776000.0,-1.5e+300]"),
        ('"\\\b\f\n\r\t\x00\x1f', r'"\"\\\b\f\n\r\t\u0000\u001f"'),
        ("/\x7f\x80\u2028é😀", '"/\x7f\x80\u2028é😀"'),
        ("\\ud800", r'"\\ud800"'),
        ({"｡": 1, "😀": 2, "a": 3, "9": 4, "10": 5, "": 6}, '{"":6,"10":5,"9":4,"a":3,"😀":2,"｡":1}'),
        ([{"b": [2, 1], "a": {"d": 1, "c": 2}}], '[{"a":{"c":2,"d":1},"b":[2,1]}]'),
    ],
)
def test_canonical_text_and_back(value, text):
    assert workfile_json.encode(value) == text
    assert workfile_json.decode(text) == value and workfile_json.encode(workfile_json.decode(text)) == text


def test_every_float_comes_back_bit_for_bit():
    chance = random.Random(1)
    for bits in (chance.randbytes(8) for _ in range(3000)):
        if math.isfinite(number := struct.unpack("d", bits)[0]):
            back = workfile_json.decode(workfile_json.encode(number))
            assert type(back) is float and struct.pack("d", back) == bits


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("9223372036854775808", "64 bits"),
        ("-9223372036854775809", "64 bits"),
        pytest.param("1" * 5000, "64 bits", id="long"),
        ("1e999", "finite"),
        ("NaN", "finite"),
        ('{"a":1,"a":1}', "twice"),
        (r'"\ud800"', "surrogate"),
        (r'{"\uDF00":1}', "surrogate"),
        (r'"\ud83d\\ude00"', "surrogate"),
        pytest.param("[" * 66 + "]" * 66, "deep", id="deep"),
        pytest.param("[" * 100_000, "deep", id="very deep"),
        ("{a: 1}", "Expecting"),
    ],
)
def test_what_is_no_value_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        workfile_json.decode(text)


def test_an_escaped_pair_is_one_character():
    assert workfile_json.decode(r'"\ud83d\uDE00"') == "😀"


def test_a_stand_in_is_carried_but_cannot_be_spelled_with_escapes():
    value = {"token": f"\x01{stand_in('login')}"}
    assert workfile_json.decode(workfile_json.encode(value)) == value
    with pytest.raises(ValueError, match="surrogate"):
        workfile_json.decode(f'["{stand_in("login")}", "\\udf00other\\udf01"]')


def test_times_are_their_text():
    instant, span = (
        datetime(33, 1, 2, 3, 4, 50, tzinfo=UTC),
        -timedelta(days=1, seconds=61, microseconds=1500),
    )
    assert workfile_json.encode([instant, span]) == '["0033-01-02T03:04:50Z","-1d1m1s1.5ms"]'
    assert times.timestamp(times.text_of(instant)) == instant
    for each in (span, timedelta.max, timedelta.min, timedelta.resolution, timedelta()):
        assert times.duration(times.text_of(each)) == each


@pytest.mark.parametrize("text", ["", "5", "s", "1h ", "1  h", "1w", "1h-5m", "٣s", "9999999999d"])
def test_what_is_no_duration(text):
    assert times.duration(text) is None


def test_a_document_digest_ignores_the_order_of_keys_and_nothing_else():
    assert workfile_json.document_digest({"b": [1, 2], "a": "é"}) == digest('{"a":"é","b":[1,2]}')
    assert (
        len({workfile_json.document_digest(each) for each in (1, 1.0, 0.0, -0.0, "1", [1, 2], [2, 1])}) == 7
    )


def test_a_file_digest_is_of_its_bytes():
    assert workfile_json.file_digest(b"a: 1\n") == digest("a: 1\n") != workfile_json.file_digest(b"a: 1")


def test_a_file_set_digest_is_of_the_map_of_file_digests():
    expected = digest(f'{{"😀":"{digest("b")}","｡":"{digest("a")}"}}')
    assert workfile_json.file_set_digest({"｡": b"a", "😀": b"b"}) == expected


def test_the_quick_way_to_canonical_json_agrees_with_the_slow_one():
    chance = random.Random(10)
    leaves = [
        None,
        True,
        0,
        -7,
        2**53 - 1,
        2**53,
        10**15,
        10**21,
        1.0,
        -0.0,
        1e-7,
        1e21,
        0.5,
        "",
        "é",
        "\ud800",
    ]
    leaves += ["\x00\x1f\x7f\b\f\n\r\t", '"\\/', ":1.5", "null", "\u2028"]
    keys = ["a", "B", "_", "", "10", "9", "01", "\n", "\uffff", "\U00010000"]

    def made(depth):
        kind = chance.randrange(3) if depth else 0
        items = [made(depth - 1) for _ in range(chance.randrange(3) * bool(kind))]
        return (chance.choice(leaves), items, {chance.choice(keys): each for each in items})[kind]

    for value in (made(3) for _ in range(5000)):
        assert canonical_module.canonical(value) == canonical_module._canonical(value)
    with pytest.raises(ValueError, match="NaN"):
        canonical_module.canonical([float("nan")])
