"""A cron expression's next instant, which may be named in any zone. See protocols/values.md."""

import re
from datetime import datetime

from conformance.runner.canonical import Record, Value, encode
from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch, closed, require, require_same

TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6}0*)?(Z|[+-]\d\d:\d\d)", re.ASCII)


def lint(case: Case) -> None:
    required = "requirements", "why", "cron", "timezone", "after"
    data = closed(case.data, "the case", required, ("next", "invalid"))
    require(isinstance(data["cron"], str) and isinstance(data["timezone"], str), "cron and timezone are text")
    after = _instant(data["after"], "after")
    if "invalid" in data:
        require(data["invalid"] is True and "next" not in data, "invalid is true, and then there is no next")
    if "next" in data:
        require(_instant(data["next"], "next") > after, "next is not later than after")


def judge(case: Case, response: Record) -> None:
    require(("next" in response) != ("invalid" in response), "the response has either next or invalid")
    if "invalid" in case.data:
        return require_same(response.get("invalid", False), True, "invalid")
    require("next" in response, "a cron expression is reported as invalid")
    expected, actual = case.data.get("next"), response["next"]
    instants = [None if each is None else _instant(each, "next") for each in (expected, actual)]
    return require(instants[0] == instants[1], f"next: expected {encode(expected)}, got {encode(actual)}")


def _instant(text: Value, what: str) -> datetime:
    require(isinstance(text, str) and TIMESTAMP.fullmatch(text), f"{what} is no timestamp: {encode(text)}")
    try:
        return datetime.fromisoformat(text)
    except ValueError as error:
        raise Mismatch(f"{what} is no timestamp: {error}") from None
