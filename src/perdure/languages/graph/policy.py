"""A node's `retry` and `timeout`."""

import re

from msgspec import Struct

from perdure import limits
from perdure.languages import durations
from perdure.languages.members import Member

_LONGEST_DELAY = 365 * 86400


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
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]*)", (member.spelling() or "").strip(), re.ASCII)
    if not found or (unit := durations.seconds(f"1{found[2] or 's'}")) is None:
        member.error(code, f"{member.name} is a number with ms, s, m, h or d, such as 30s")
        return None
    return float(found[1]) * unit


def _number(member: Member) -> float:
    """Also in quotes, as a matrix fills it in."""
    text = member.spelling() or ""
    return float(text) if re.fullmatch(r"\d{1,9}(\.\d+)?", text, re.ASCII) else float("nan")
