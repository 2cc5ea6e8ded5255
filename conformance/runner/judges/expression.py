"""An expression's value, with its kinds of number, or its fault. See protocols/values.md."""

from conformance.runner.canonical import Record, encode
from conformance.runner.cases import Case
from conformance.runner.comparing import closed, require, require_same

_OUTCOMES = "result", "fault"


def lint(case: Case) -> None:
    data = closed(case.data, "the case", ("requirements", "why", "expr"), ("bindings", *_OUTCOMES))
    require(isinstance(data["expr"], str) and data["expr"], "expr is text")
    require(isinstance(data.get("bindings", {}), dict), "bindings is a map")
    require(("result" in data) != ("fault" in data), "the case has either result or fault")
    require(isinstance(data.get("fault", ""), str), "fault is a code")


def judge(case: Case, response: Record) -> None:
    require(("result" in response) != ("fault" in response), "the response has either result or fault")
    (wanted,), (given,) = ([key for key in _OUTCOMES if key in each] for each in (case.data, response))
    expected, actual = case.data[wanted], response[given]
    require(wanted == given, f"expected the {wanted} {encode(expected)}, got the {given} {encode(actual)}")
    require_same(actual, expected, wanted)
