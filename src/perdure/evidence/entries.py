"""The entries of a run manifest, in Renderflow's shapes. Nothing here lets an absolute path through."""

import posixpath
import re
from collections.abc import Iterable

import msgspec

from perdure.definition.canonical_json import JsonObject
from perdure.journal.graph_reports import File
from perdure.journal.timestamps import seconds_of
from perdure.languages.graph import media
from perdure.languages.graph.artifacts import is_contained
from perdure.lazy_regex import lazily

SYSTEM = "perdure"

_NAME = r"[^\s/:'\"`,;()<>]+"
_ABSOLUTE = lazily(
    rf"""
    (?P<before>
        \b[a-z][a-z0-9+.-]{{0,30}}:(?=///) | \bfile:(?=/)     # a URL of a local file
      | (?<![\w/.-])-[A-Za-z]{{1,20}}                         # an option, as in -I/usr/include
      | <(?=/{_NAME}/)                                        # but not an end tag
      | \x1b\[[0-9;]*[mK] | \\[nt]                            # a colour, or an escaped blank
      | (?<![\w./<*)\]}}~\#-])(?<!:(?=//))                    # not within a word, a URL or a JSON pointer
    )
    (?P<path>
        (?<=['"`])/[^'"`\n]{{1,4096}}(?=['"`])                # in quotes, blanks and all
      | (?:/+{_NAME}(?:(?:\ [A-Z0-9]{_NAME}){{1,3}}(?=/))?)+  # a folder may be such as My Name
    )
    """,
    re.VERBOSE,
)


def milliseconds(timestamp: str) -> int:
    return round(seconds_of(timestamp) * 1000)


def digest(value: str) -> JsonObject:
    return {"algorithm": "sha256", "value": value}


def artifact_id(value: str) -> str:
    return f"artifact:sha256:{value}"


def without_paths(text: str) -> str:
    """Replace each absolute path in a text by its last name."""
    return _ABSOLUTE.sub(
        lambda found: f"{found['before']}…{posixpath.basename(found['path'].rstrip('/'))}", text
    )


def diagnostic(severity: str, code: str, message: str, step: str | None = None) -> JsonObject:
    return {"severity": severity, "code": code or "error", "message": without_paths(message)} | (
        {"step_id": step} if step else {}
    )


def artifact(
    file: File,
    role: str,
    lifecycle: str,
    producer: JsonObject,
    sources: Iterable[str],
    cache: str,
    place: str | None = None,
) -> JsonObject:
    """`place` is its path in the output directory, if it is there."""
    verdicts = msgspec.to_builtins(file.verdicts)
    for verdict in verdicts:
        remarks = verdict.get("diagnostics", ())
        verdict["diagnostics"] = [
            remark | {"message": without_paths(remark["message"])} for remark in remarks
        ]
    entry = {
        "artifact_id": artifact_id(file.digest),
        "role": role or "artifact",
        "lifecycle": lifecycle,
        "locator": f"bundle:{place}"
        if place and is_contained(place)
        else f"artifact-store:objects/{file.digest}",
        "format": media.format_of(file.media_type),
        "media_type": file.media_type,
        "digest": digest(file.digest),
        "size_bytes": file.size,
        "producer": producer,
        "sources": [artifact_id(value) for value in dict.fromkeys(sources) if value != file.digest],
        "cache": cache,
        "validation": file.validation,
        "validation_evidence": list(verdicts),
        "fidelity": file.fidelity,
        "metadata": {"name": file.path if is_contained(file.path) else posixpath.basename(file.path)},
    }
    with_warnings = (verdict for verdict in verdicts if verdict["state"] == "valid_with_warnings")
    if warnings := [remark["message"] for verdict in with_warnings for remark in verdict["diagnostics"]]:
        entry["warnings"] = warnings
    return entry


def source(file: File, role: str) -> JsonObject:
    return artifact(file, role, "source", {"system": SYSTEM}, (), "source")


def producer(transform: str, action: str, version: str) -> JsonObject:
    provider = action.rpartition(".")[0] or SYSTEM
    return {
        "system": SYSTEM,
        "transform": transform,
        "capability": action,
        "provider": provider,
        "version": version,
    }


def step(
    step_id: str,
    made_by: JsonObject,
    configuration: str,
    times: tuple[float, float],
    state: str,
    read: Iterable[str] = (),
    written: Iterable[str] = (),
) -> JsonObject:
    started, completed = (round(seconds * 1000) for seconds in times)
    return {
        "step_id": step_id,
        "transform": made_by["transform"],
        "transform_version": made_by["version"],
        "capability": made_by["capability"],
        "provider": made_by["provider"],
        "input_artifacts": [artifact_id(value) for value in dict.fromkeys(read)],
        "output_artifacts": [artifact_id(value) for value in dict.fromkeys(written)],
        "configuration_digest": digest(configuration),
        "started_at_unix_ms": started,
        "completed_at_unix_ms": max(started, completed),
        "duration_ms": max(completed - started, 0),
        "state": state,
        "cache": "not_applicable",
        "validation": "not_requested",
        "fidelity": "unknown",
        "diagnostics": [],
    }


def folder_name(path: str) -> str:
    """Return only the last name of a folder that is elsewhere, since the rest tells of the machine."""
    return path if is_contained(path) else posixpath.basename(path.rstrip("/")).strip(".") or "."
