"""Translates a node's `retry` and `timeout` into the engine's policies."""

import re

from perdure import limits
from perdure.definition import durations, times
from perdure.engine.retry import LONGEST_DELAY, RetryPolicy
from perdure.languages.common.yaml.members import Member
from perdure.lazy_regex import lazily

_NUMBER = lazily(r"\d{1,9}(\.\d+)?", re.ASCII)


def read_retry(member: Member) -> RetryPolicy:
    code = "node.retry.invalid"
    member.refuse_others(code, ("attempts", "delay", "backoff", "max_delay"))
    counted = member["attempts"] if member.is_mapping else member
    if not (attempts := _number(counted)).is_integer() or not 1 <= attempts <= limits.LOOP_PASSES:
        counted.error(code, f"retry needs the number of attempts in all, from 1 to {limits.LOOP_PASSES:,}")
        return RetryPolicy()
    if not (backoff := _number(member["backoff"]) if "backoff" in member else 1) >= 1:
        member["backoff"].error(code, "backoff is a number of at least 1, such as 2")
    delay, longest = (read_duration(member[key], code) for key in ("delay", "max_delay"))
    return RetryPolicy(
        attempts=int(attempts),
        delay=delay or 0,
        backoff=backoff,
        max_delay=LONGEST_DELAY if longest is None else longest,
    )


def read_duration(member: Member, code: str) -> float | None:
    """A bare number counts seconds."""
    if member.is_absent:
        return None
    seconds = durations.parse((member.spelling() or "").strip(), bare_unit="s")
    if seconds is None:
        member.error(code, f"{member.name} is a duration: {times.DURATION_FORM}")
    return seconds


def _number(member: Member) -> float:
    """Reads a number, which may be in quotes because a matrix has filled it in. Anything else gives NaN."""
    text = member.spelling() or ""
    return float(text) if _NUMBER.fullmatch(text) else float("nan")
