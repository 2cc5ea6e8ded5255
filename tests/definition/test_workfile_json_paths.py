"""A value is written alike whether it is encoded whole or piece by piece."""

from datetime import UTC, datetime, timedelta

import pytest

from perdure.definition import workfile_json
from perdure.definition.unusable import Unusable, UnusableError

_VALUES = [
    "".join(map(chr, range(128))),
    "é\U0001f600\uffff",
    "\udf00stand-in\udf01",
    "[1.5",
    *(0, -1, 2**63 - 1, -(2**63), 2**70),
    *(1.0, -0.0, 1e21, 1e16, 1e-7, 0.00001),
    *(True, False, None),
    datetime(2026, 1, 2, 3, 4, 5, 600_000, UTC),
    timedelta(hours=1),
]


@pytest.mark.parametrize("value", _VALUES, ids=ascii)
def test_a_value_has_the_same_text_inside_a_list_or_a_map(value):
    text = workfile_json.encode(value)
    assert workfile_json.encode([value]) == f"[{text}]"
    assert workfile_json.encode({"b": value, "10": [], "9": {}}) == f'{{"10":[],"9":{{}},"b":{text}}}'


def test_an_unusable_member_is_refused():
    with pytest.raises(UnusableError):
        workfile_json.encode({"a": [Unusable("it is too long")]})
