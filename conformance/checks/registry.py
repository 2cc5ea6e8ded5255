"""A code that a case expects is in error-codes.json, or a manifest, a workflow or an operator gives it."""

import fnmatch
import re
from collections.abc import Iterator
from pathlib import Path

from conformance.checks import manifests
from conformance.runner import canonical, codes
from conformance.runner.canonical import Record, Value
from conformance.runner.cases import Case
from conformance.runner.requests import request_for

_EXPECTATIONS = "expect", "windows", "refusal", "entries"
_PAYLOADS = "arguments", "bindings", "details", "inputs", "outputs", "payloads", "result"
_SOURCES = "workfile", "workflows", "files"


def expected_codes(case: Case) -> list[str]:
    if case.kind == "validation":
        return list(case.data["expect"])
    if case.kind == "expression":
        return [case.data["fault"]] if "fault" in case.data else []
    if case.kind not in ("trace", "run-records"):
        return []
    controls = {key: each for key, each in case.data.items() if key not in (*_SOURCES, "manifests")}
    return list(dict.fromkeys(_codes(list(_under(controls, _EXPECTATIONS)))))


def faults(suite: Path, cases: list[Case]) -> Iterator[str]:
    registry, shared = codes.read(suite), [manifest for _, manifest in manifests.shared(suite)]
    for case in cases:
        sections = {"validation": ["validation"], "expression": ["faults"]}.get(case.kind)
        known = {code for each in sections or ("validation", "faults", "failures") for code in registry[each]}
        for code in (each for each in expected_codes(case) if each not in known):
            if sections or code.partition(".")[0] in registry["reserved_namespaces"]:
                yield f"{case.name}: {code} is not among the registry's codes for such a case"
            elif not _is_given(code, case, shared):
                yield f"{case.name}: no manifest, workflow or operator gives the code {code}"
        for warning in case.data.get("expect_warnings", ()):
            if (code := warning["requirement"].removeprefix("diagnostic.")) not in registry["warnings"]:
                yield f"{case.name}: {code} is not among the registry's warnings"


def _is_given(code: str, case: Case, shared: list[Record]) -> bool:
    given = request_for(case)["case"]
    declared = (each for listed in _under([shared, given.get("manifests")], ("errors",)) for each in listed)
    if any(fnmatch.fnmatchcase(code, str(each)) for each in declared):
        return True
    written = canonical.encode([given.get(key) for key in _SOURCES])
    return code in re.findall(r"[\w.-]+", written) or code in _codes(list(_under(given, ("resolve",))))


def _under(holder: Value, keys: tuple[str, ...]) -> Iterator[Value]:
    """What these keys hold, at any depth."""
    if isinstance(holder, list):
        for each in holder:
            yield from _under(each, keys)
    elif isinstance(holder, dict):
        for key, each in holder.items():
            yield from [each] if key in keys else _under(each, keys)


def _codes(holder: Value) -> Iterator[str]:
    """A workflow's own values may have a key `code` too, which means nothing here."""
    if isinstance(holder, list):
        for each in holder:
            yield from _codes(each)
    elif isinstance(holder, dict):
        for key, each in holder.items():
            if key == "code" and isinstance(each, str):
                yield each
            elif key == "codes" and isinstance(each, dict):
                yield from (code for code in each.values() if isinstance(code, str))
            elif key not in _PAYLOADS and (key != "value" or holder.get("area") == "attempts"):
                yield from _codes(each)
