"""The promise holds in every row of the table of remedies."""

from typing import get_args

import pytest

from perdure.engine.requests import Cause, Unknown
from perdure.engine.unknown_outcome import EXPIRED, WITH_BUDGET, WITH_POLICY, WITHOUT_POLICY, Remedy

TABLES = pytest.mark.parametrize("table", [WITHOUT_POLICY, WITH_POLICY, WITH_BUDGET])


@TABLES
def test_no_cause_has_an_unsafe_write_issued_again(table):
    remedies = {table["write"].of(Unknown(cause)) for cause in get_args(Cause)}
    assert remedies <= {Remedy.DECIDE, Remedy.FAIL}


@TABLES
def test_a_safe_write_whose_key_has_expired_needs_a_decision(table):
    assert table["safe"].of(Unknown("lost", {EXPIRED: True})) is Remedy.DECIDE
