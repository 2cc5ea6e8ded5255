"""Checks an output directory against its manifest."""

import functools
import json
import os
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from perdure import limits
from perdure.builds.digests import measure, opened
from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic, WorkflowCandidateError
from perdure.languages.graph.artifacts import is_contained
from perdure.languages.graph.build_section import MANIFEST

BUNDLE = "bundle:"


@functools.cache
def manifest_schema() -> JsonObject:
    schema: JsonObject = json.loads(
        resources.files("perdure.evidence").joinpath("manifest.schema.json").read_bytes()
    )
    return schema


def read_manifest(directory: Path) -> JsonObject:
    import jsonschema_rs

    try:
        with opened(directory / MANIFEST) as file:
            if os.fstat(file.fileno()).st_size > limits.MANIFEST_BYTES:
                raise ValueError(f"it is larger than {limits.size(limits.MANIFEST_BYTES)}")
            manifest: JsonObject = json.load(file)
        for error in jsonschema_rs.iter_errors(manifest_schema(), manifest):
            raise ValueError(
                f"/{'/'.join(map(str, error.instance_path))} breaks the schema's `{error.kind.name}`"
            )
    except OSError as error:
        raise WorkflowCandidateError(
            "manifest.unreadable", f"cannot read {directory / MANIFEST}: {error.strerror}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise WorkflowCandidateError(
            "manifest.invalid", f"{directory / MANIFEST} is no manifest: {error}"
        ) from None
    return manifest


def verify(directory: Path, manifest: JsonObject, *, strict: bool) -> tuple[list[str], list[Diagnostic]]:
    """The files that are as the manifest says, and what is amiss. With `strict`, a warning is an error."""
    listed = manifest["artifact_manifest"]
    published = [artifact for artifact in listed["artifacts"] if artifact["locator"].startswith(BUNDLE)]
    found: list[Diagnostic] = []
    for artifact in published:
        found += _compared(directory, artifact["locator"].removeprefix(BUNDLE), artifact)
    locators = {artifact["locator"] for artifact in published}
    for locator in sorted(locators.symmetric_difference(listed["outputs"])):
        found.append(
            _fault("manifest.invalid", locator.removeprefix(BUNDLE), "is not both an output and an artifact")
        )
    paths = {locator.removeprefix(BUNDLE) for locator in locators}
    sound = sorted(paths.difference(fault.member for fault in found))

    remarks = [
        ("file.unlisted", path, "is not in the manifest")
        for path in sorted(_files(directory))
        if path not in paths
    ]
    if manifest["state"] != "complete":
        remarks.append(("build.incomplete", MANIFEST, f"says that the build is {manifest['state']}"))
    # Beside a build that did not complete, an unlisted file may be an earlier result for one of its targets.
    is_error = strict or (manifest["state"] != "complete" and len(remarks) > 1)
    found += (
        Diagnostic("error" if is_error else "warning", code, f"{path} {what}", None, path)
        for code, path, what in remarks
    )
    return sound, list(dict.fromkeys(found))


def _compared(directory: Path, path: str, record: JsonObject) -> Iterator[Diagnostic]:
    if "\0" in path or not is_contained(path):
        yield _fault("manifest.invalid", path, "is not inside the directory")
    elif os.path.realpath(directory / path) != os.path.normpath(Path(os.path.realpath(directory), path)):
        yield _fault("file.changed", path, "is reached through a link")
    else:
        try:
            measured = measure(opened(directory / path))
        except OSError as error:
            yield _fault("file.missing", path, f"cannot be read: {error.strerror}")
            return
        if (measured.digest, measured.size) != (record["digest"]["value"], record["size_bytes"]):
            yield _fault("file.changed", path, "does not have the digest and size that the manifest gives")


def _files(directory: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(directory):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        paths = (os.path.relpath(os.path.join(parent, name), directory) for name in (*names, *links))
        yield from (path for path in paths if path != MANIFEST)


def _fault(code: str, path: str, what: str) -> Diagnostic:
    return Diagnostic("error", code, f"{path} {what}", None, path)
