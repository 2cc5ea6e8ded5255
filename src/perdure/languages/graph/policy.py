"""A node's `retry` and `timeout`."""

import re

from msgspec import Struct

from perdure import limits
from perdure.definition import times
from perdure.languages.common.yaml.members import Member
from perdure.lazy_regex import lazily

_LONGEST_DELAY = 365 * 86400
_NUMBER = lazily(r"\d{1,9}(\.\d+)?", re.ASCII)


class Retry(Struct, frozen=True):
    attempts: int = 1
    delay: float = 0
    backoff: float = 1
    max_delay: float = _LONGEST_DELAY


def read_retry(member: Member) -> Retry:
    code = "node.retry.invalid"
    member.refuse_others(code, ("attempts", "delay", "backoff", "max_delay"))
    counted = member["attempts"] if member.is_mapping else member
    if not (attempts := _number(counted)).is_integer() or not 1 <= attempts <= limits.LOOP_PASSES:
        counted.error(code, f"retry needs the number of attempts in all, from 1 to {limits.LOOP_PASSES:,}")
        return Retry()
    if not (backoff := _number(member["backoff"]) if "backoff" in member else 1) >= 1:
        member["backoff"].error(code, "backoff is a number of at least 1, such as 2")
    delay, longest = (read_duration(member[key], code) for key in ("delay", "max_delay"))
    return Retry(int(attempts), delay or 0, backoff, _LONGEST_DELAY if longest is None else longest)


def read_duration(member: Member, code: str) -> float | None:
    """A bare number counts seconds."""
    if member.is_absent:
        return None
    text = (member.spelling() or "").strip()
    length = times.duration(f"{text}s" if _NUMBER.fullmatch(text) else text)
    if length is None or length.total_seconds() < 0:
        member.error(code, f"{member.name} is a duration: {times.DURATION_FORM}")
        return None
    return length.total_seconds()


def _number(member: Member) -> float:
    """Also in quotes, as a matrix fills it in."""
    text = member.spelling() or ""
    return float(text) if _NUMBER.fullmatch(text) else float("nan")
