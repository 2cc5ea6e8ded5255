"""A document, and the codes, results and warnings that a validator reports of it."""

import re
from collections.abc import Collection

from conformance.runner import codes, documents
from conformance.runner.canonical import Record, Value, encode
from conformance.runner.cases import Case
from conformance.runner.claims import CAPABILITIES, PROFILES
from conformance.runner.comparing import Mismatch, closed, require, require_members, require_same

CONSEQUENCES = (
    *("continuation-bypassed", "run-terminated", "ordinary-failure-remedy", "external-write-uncertain"),
    *("result-key-nullable", "unmatched-route-empty-success"),
)
OUTCOMES = (
    *("input_missing", "no_owner", "no_match", "version_conflict"),
    *("selected", "content_unavailable", "owner_conflict", "identity_conflict"),
)

_KEYS = (
    *("expect_results", "expect_warnings", "needs", "capability", "validator_claims"),
    *("manifests", "overlays", "connections", "files", "capabilities", "profiles"),
    *("resolution", "previous_manifests"),
)
_VALIDITY = "valid", "invalid", "incomplete"
_RESULTS = {
    "document": _VALIDITY,
    "resolved": _VALIDITY,
    "deployment": ("supported", "unsupported", "incomplete"),
}
_FEATURES = {"capabilities": CAPABILITIES, "profiles": PROFILES}

_NUMBER = "(0|[1-9][0-9]*)"
_LABEL = f"({_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = rf"{_NUMBER}(\.{_NUMBER}){{2}}(-{_LABEL}(\.{_LABEL})*)?(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?"
_NAMESPACE = r"[a-z][a-z0-9_-]*(\.[a-z][a-z0-9_-]*)*"


def judge(case: Case, response: Record) -> None:
    data = case.data
    require(_is_texts(response.get("codes")), "codes is not a list of strings")
    reported = codes.registered(case.suite).intersection(response["codes"])
    require_same(sorted(reported), sorted(data["expect"]), "codes")
    if "expect_results" in data:
        require_members(response.get("results"), data["expect_results"], "results")
    elif not data["expect"]:
        for level in ("document", "resolved"):
            require_same(response.get("results", {}).get(level, "valid"), "valid", f"results[{level}]")
    for wanted in data.get("expect_warnings", ()):
        _require_warning(response.get("warnings"), wanted)


def _require_warning(warnings: Value, wanted: Record) -> None:
    require(isinstance(warnings, list), "warnings is not a list")
    what = f"{wanted['requirement']} at {wanted['path']}"
    found = [w["explains"] for w in warnings if all(w[key] == wanted[key] for key in ("requirement", "path"))]
    require(found, f"there is no warning {what}")
    require(all(map(_is_texts, found)), f"the explains of {what} is not a list of strings")
    unexplained = min(([each for each in wanted["explains"] if each not in told] for told in found), key=len)
    require(not unexplained, f"the warning {what} does not explain {', '.join(unexplained)}")


def lint(case: Case) -> None:
    data = closed(case.data, "the case", ("requirements", "why", "workfile", "expect"), _KEYS)
    require(isinstance(data["workfile"], dict | str), "workfile is neither a document nor its text")
    for code in _distinct(data["expect"], "expect"):
        _form(code, r"(?!warning\.)[a-z]+\.[a-z_]+", "an entry of expect", "an error's code")
    _among(data.get("needs", "resolution"), ["resolution"], "needs")
    if "expect_results" in data:
        require(closed(data["expect_results"], "expect_results", (), _RESULTS), "expect_results is empty")
        for level, result in data["expect_results"].items():
            _among(result, _RESULTS.get(level, ()), f"expect_results[{level}]")
    if "expect_warnings" in data:
        _lint_warnings(case)
    _lint_selectors(data)
    _lint_context(data)
    _lint_resolution(data.get("resolution", []))


def _lint_warnings(case: Case) -> None:
    require(_distinct(case.data["expect_warnings"], "expect_warnings"), "expect_warnings is empty")
    for warning in case.data["expect_warnings"]:
        name = closed(warning, "a warning", ("requirement", "path", "explains"))["requirement"]
        _form(name, r"diagnostic\.warning\.\w+", "a warning's requirement", "a diagnostic.warning.* ID")
        require(name in case.requirements, f"{name} is not among the case's requirements")
        require(_distinct(warning["explains"], "explains", CONSEQUENCES), "explains is empty")
        _form(warning["path"], r"(/([^~/]|~[01])*)*", "a warning's path", "a JSON Pointer")
        _follow(case.data["workfile"], warning["path"])


def _follow(workfile: Value, pointer: str) -> None:
    try:
        value = documents.load(workfile) if isinstance(workfile, str) else workfile
        for part in pointer.split("/")[1:]:
            members = {str(n): each for n, each in enumerate(value)} if isinstance(value, list) else value
            value = members[part.replace("~1", "/").replace("~0", "~")]
    except (KeyError, TypeError, ValueError):
        raise Mismatch(f"the workfile has nothing at {pointer}") from None


def _lint_selectors(data: Record) -> None:
    if "capability" in data:
        _among(data["capability"], CAPABILITIES, "capability")
    keys = [*_FEATURES, *(f"without_{key}" for key in _FEATURES)]
    conditions = closed(data.get("validator_claims", {}), "validator_claims", (), keys)
    for key, known in _FEATURES.items():
        required = [data.get("capability"), *_distinct(conditions.get(key, []), key, known)]
        for name in _distinct(conditions.get(f"without_{key}", []), f"without_{key}", known):
            require(name not in required, f"{name} is both required and excluded")


def _lint_context(data: Record) -> None:
    for key, known in _FEATURES.items():
        _distinct(data.get(key, []), key, known)
    for key in ("manifests", "previous_manifests", "overlays"):
        require(
            all(isinstance(each, dict) for each in _distinct(data.get(key, []), key)),
            f"{key} has an entry that is no map",
        )
    for key in ("files", "connections"):
        require(isinstance(data.get(key, {}), dict), f"{key} is not a map")
    for path, content in data.get("files", {}).items():
        require({"", ".", ".."}.isdisjoint(path.split("/")), f"{path} is not a path within the project")
        require(isinstance(content, str), f"the file {path} is not text")
    for name, connection in data.get("connections", {}).items():
        closed(connection, f"the connection {name}", ("connector", "granted_scopes", "parameters"))
        _form(connection["connector"], _NAMESPACE, f"the connector of {name}", "a namespace")
        require(_is_texts(_distinct(connection["granted_scopes"], "granted_scopes")), "a scope is not text")
        require(isinstance(connection["parameters"], dict), f"the parameters of {name} are not a map")


def _lint_resolution(records: Value) -> None:
    for record in _distinct(records, "resolution"):
        closed(record, "a resolution", ("kind", "namespace", "outcome"), ("version", "digest"))
        _among(record["kind"], ("connector", "filter-package"), "a resolution's kind")
        _form(record["namespace"], _NAMESPACE, "a resolution's namespace", "a namespace")
        _among(outcome := record["outcome"], OUTCOMES, "a resolution's outcome")
        if outcome not in ("selected", "content_unavailable"):
            require(record.keys().isdisjoint(("version", "digest")), f"{outcome} takes no version or digest")
            continue
        _form(record.get("version"), _SEMVER, f"the version of {outcome}", "a complete SemVer version")
        if "digest" in record:
            _form(record["digest"], "sha256:[0-9a-f]{64}", f"the pin of {outcome}", "a digest")
    _distinct([[each["kind"], each["namespace"]] for each in records], "resolution")


def _distinct(values: Value, what: str, known: Collection[str] | None = None) -> list[Value]:
    require(isinstance(values, list), f"{what} is not a list")
    texts = list(map(encode, values))
    for each, text in zip(values, texts, strict=True):
        require(texts.count(text) == 1, f"{what} has {text} twice")
        if known is not None:
            _among(each, known, f"an entry of {what}")
    return list(values)


def _among(value: Value, known: Collection[str], what: str) -> None:
    require(value in known, f"{what} is {encode(value)}, and not one of {', '.join(known)}")


def _form(value: Value, pattern: str, what: str, form: str) -> None:
    require(isinstance(value, str) and re.fullmatch(pattern, value), f"{what} is not {form}: {encode(value)}")


def _is_texts(values: Value) -> bool:
    return isinstance(values, list) and all(isinstance(each, str) for each in values)
