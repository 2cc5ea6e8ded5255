"""Puts a case's overlays into files beside its Workfiles, since they must not change a Workfile's digest."""

from collections.abc import Iterable

from perdure.definition.canonical_json import JsonObject
from perdure.languages.workfile.manifests.overlays import FILE


def as_files(case: JsonObject) -> JsonObject:
    overlays = {f"overlays/{overlay['overlay']}.yaml": overlay for overlay in case.get("overlays", ())}
    files = case.get("files", {}) | overlays | (listing(case, overlays) if overlays else {})
    return {key: value for key, value in case.items() if key != "overlays"} | {"files": files}


def listing(case: JsonObject, paths: Iterable[str]) -> JsonObject:
    """Returns the file that lists a project's overlays, with `paths` after those that the case lists."""
    return {FILE: list(dict.fromkeys([*case.get("files", {}).get(FILE, ()), *paths]))}


def pin_name(name: str) -> str:
    """The protocol names an overlay's pin by the overlay, and perdure names it by its file."""
    is_from_case = name.startswith("overlay:overlays/")
    return name.replace("overlays/", "", 1).removesuffix(".yaml") if is_from_case else name
