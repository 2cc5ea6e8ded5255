"""Reads `fail_fast` and `max_failures`, for a graph's nodes under `workflow` and a matrix's cases."""

from perdure import limits
from perdure.engine.fan_out import FanOutPolicy
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Scalar


def read_policy(section: Member, kind: str) -> FanOutPolicy:
    """FreshForge ignores both keys, so a stored run may have anything in them. `kind` begins the codes."""
    fail_fast, most = _scalar(section, "fail_fast", False), _scalar(section, "max_failures", 0)
    if not isinstance(fail_fast, bool):
        section["fail_fast"].mistake(f"{kind}.fail_fast.invalid", "fail_fast is true or false")
    # The number may be text, because a matrix has filled it in.
    is_count = (text := str(most)).isascii() and text.isdigit() and len(text) < 10
    if not is_count or int(text) > limits.MATRIX_NODES:
        message = f"max_failures is a whole number from 0 to {limits.MATRIX_NODES:,}"
        section["max_failures"].mistake(f"{kind}.max_failures.invalid", message)
    return FanOutPolicy(fail_fast=fail_fast is True, max_failures=int(text) if is_count else 0)


def _scalar(section: Member, key: str, default: object) -> object:
    if key not in section:
        return default
    return value.value if isinstance(value := section[key].value, Scalar) else value
