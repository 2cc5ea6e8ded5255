"""The format of a timeline's assertions. One that is empty, or that no transcript could fail, is refused."""

from conformance.runner.canonical import Record, Value, encode
from conformance.runner.comparing import closed, require, require_same
from conformance.runner.judges.timeline import shapes
from conformance.runner.judges.timeline.retention import MAPS

_KEYS = "status", "reason", "diagnostic", "snapshot", "absent", "unchanged", "counts", "retained"


def lint_expect(expect: Value, control: str, version: int, *, is_pending: bool) -> None:
    closed(expect, "expect", (), _KEYS)
    statuses = ("pending",) if is_pending else shapes.STATUSES[control]
    require(expect.get("status", statuses[0]) in statuses, f"{control} has no status {expect.get('status')}")
    if "reason" in expect:
        require(expect["reason"] in shapes.REASONS.get(control, ()), f"{control} has no such reason")
    if "diagnostic" in expect:
        require(control == "restore", f"{control} has no diagnostic")
        closed(expect["diagnostic"], "diagnostic", ("code", "reason"))
    require_same(expect.get("unchanged", True), True, "unchanged")
    for area, entries in _areas(expect, "snapshot", dict, version).items():
        for value in entries.values():
            shapes.check_entry(area, value)
    for area, keys in _areas(expect, "absent", list, version).items():
        for key in keys:
            require(shapes.is_name(key), f"{encode(key)} is no key")
            require(key not in expect.get("snapshot", {}).get(area, ()), f"{key} is both there and absent")
    if "retained" in expect:
        require(isinstance(expect["retained"], dict) and expect["retained"], "retained asserts nothing")
        for key in expect["retained"]:
            is_known = (
                key in (*MAPS, "operator") if version > 1 else "#" in key or key in ("terminal", "releases")
            )
            require(is_known, f"retained has no {key}")
    _lint_counts(expect, version)


def lint_window(window: Value, ids: list[str], version: int) -> None:
    closed(
        window, "a window", ("from", "through"), ("counts", "after", *("before", "ordered") * (version > 1))
    )
    require(window["from"] in ids and window["through"] in ids, "a window names no operation")
    require(ids.index(window["from"]) <= ids.index(window["through"]), "a window ends before it begins")
    require("counts" in window or "ordered" in window, "a window asserts nothing")
    markers = [window[key] for key in ("after", "before") if key in window]
    for matcher in (*markers, *_filled(window, "ordered")):
        shapes.check_event(matcher, version, is_matcher=True)
    _lint_counts(window, version)


def _lint_counts(holder: Record, version: int) -> None:
    for count in _filled(holder, "counts"):
        closed(count, "a count", ("match",), ("exactly", "at_least"))
        require(("exactly" in count) != ("at_least" in count), "a count has either exactly or at_least")
        is_sound = shapes.is_count(count.get("exactly", 0)) and shapes.is_count(count.get("at_least", 1), 1)
        require(is_sound, "a count is exactly 0 or more, or at_least 1 or more")
        shapes.check_event(count["match"], version, is_matcher=True)


def _filled(holder: Record, key: str) -> list[Value]:
    require(key not in holder or holder[key], f"{key} asserts nothing")
    return shapes.listed(holder.get(key, []), key)


def _areas(expect: Record, key: str, form: type, version: int) -> Record:
    require(key not in expect or expect[key], f"{key} asserts nothing")
    areas = closed(expect.get(key, {}), key, (), shapes.AREAS[version])
    for area, entries in areas.items():
        require(isinstance(entries, form) and entries, f"{key}.{area} asserts nothing")
    return areas
