"""Keeps a case's overlays in files beside its Workfiles, whose digests they must not change."""

from collections.abc import Iterable

from perdure.definition.canonical_json import JsonObject
from perdure.languages.workfile.manifests.overlays import FILE


def as_files(case: JsonObject) -> JsonObject:
    given = {f"overlays/{each['overlay']}.yaml": each for each in case.get("overlays", ())}
    files = case.get("files", {}) | given | (listing(case, given) if given else {})
    return {key: each for key, each in case.items() if key != "overlays"} | {"files": files}


def listing(case: JsonObject, paths: Iterable[str]) -> JsonObject:
    """The file that names these, after those that the case's has."""
    return {FILE: list(dict.fromkeys([*case.get("files", {}).get(FILE, ()), *paths]))}


def pin_name(name: str) -> str:
    is_ours = name.startswith("overlay:overlays/")
    return name.replace("overlays/", "", 1).removesuffix(".yaml") if is_ours else name
