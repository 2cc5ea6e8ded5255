"""What a case asserts of its source, and of each operation."""

from conformance.runner.canonical import Record, Value, encode, same
from conformance.runner.comparing import Mismatch, require, require_members, require_same, require_subset


def judge_source(source: Record, expect: Record, what: str) -> None:
    if "facts" in expect:
        require_subset(source["facts"], expect["facts"], f"{what}'s facts")
    for key in expect.keys() & {"payloads", "pins"}:
        require_members(source[key], expect[key], f"{what}'s {key}")
    for each in expect.get("ranges", ()):
        value: Value = source
        for key in each["path"]:
            value = value.get(key) if isinstance(value, dict) else None
        is_within = type(value) in (int, float) and each["min"] <= value <= each["max"]
        require(is_within, f"{'.'.join(each['path'])} is {encode(value)}, not {each['min']} to {each['max']}")


def judge(expect: Record, told: Record) -> None:
    if "any_of" not in expect:
        _judge_whole(expect, told)
        return
    faults = []
    for number, alternative in enumerate(expect["any_of"], 1):
        try:
            _judge_whole(alternative, told)
            return
        except Mismatch as mismatch:
            faults.append(f"({number}) {mismatch}")
    raise Mismatch(f"no alternative holds whole: {'; '.join(faults)}")


def _judge_whole(expect: Record, told: Record) -> None:
    judge_source(told["input"], expect.get("source", {}), "the input")
    for key in ("status", "diagnostic"):
        require_same(told.get(key), expect.get(key), f"the {key}")
    for key in ("decisions", "effects"):
        require_same(told[key], expect.get(key, []), f"the {key}")
    if "compatibility" in expect:
        require_same(told.get("compatibility"), expect["compatibility"], "the compatibility")
    _judge_evaluations(told["evaluations"], expect.get("evaluations", []))
    if told["status"] == "diverged":
        made, wanted = ([each["boundary"] for each in side["evaluations"]] for side in (told, expect))
        require_same(made, wanted, "the evaluations up to the divergence")
    require_members(told["pins"], expect.get("pins", {}), "pins")
    if "state" in expect:
        judge_source(told["state"], expect["state"], "the state")


def _judge_evaluations(made: list[Record], wanted: list[Record]) -> None:
    left = iter(made)
    for evaluation in wanted:
        is_found = any(same(each | evaluation, each) for each in left)
        seen = [each["value"] for each in made if each["boundary"] == evaluation["boundary"]]
        require(is_found, f"the evaluations lack {encode(evaluation)} in its place; there it has {seen}")
