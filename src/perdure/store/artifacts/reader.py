"""Opens an artifact. Nothing is returned until all of it has been verified, and no refusal quotes it."""

import contextlib
import json
import os
import sqlite3
import stat
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from perdure import errors
from perdure.definition.canonical_json import Json, JsonObject, canonical, check_depth, sha256
from perdure.definition.git_sources import RetainedSources
from perdure.store.artifacts import checks, kinds, loading
from perdure.store.artifacts.loading import Entries
from perdure.store.sqlite import connections, schema
from perdure.store.sqlite.database import RunDatabase

_APPLICATION_ID = 0x584D4441
# The fingerprints of the container's schema, as each program writes it.
_FINGERPRINTS = {
    "8ff09d586dc5f82c647d7c4b187e4cc2ac7501ad6b19be94f962f59edada5a4b",  # perdure
    "be7862840140a750b2c6ceeef11169d158ef02b540e8ea313c1e3bc458e77d45",  # xmd
}


class Artifact(Struct, frozen=True):
    identity: str
    frontier: JsonObject
    database: RunDatabase
    """A private copy, in the tables of a run."""
    sources: RetainedSources | None
    """Only a version-1 run has these. Any other has its bundle in the database."""


@contextlib.contextmanager
def open_artifact(path: Path) -> Iterator[Artifact]:
    _check_file(path)
    with contextlib.closing(connections.connect(None)) as copy:
        try:
            with contextlib.closing(connections.connect(path, "immutable=1")) as file:
                artifact = _verified(file, copy)
        except (sqlite3.DatabaseError, UnicodeError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_NOTADB", "SQLITE_CANTOPEN", "SQLITE_IOERR", "SQLITE_FULL")):
                raise errors.XmdArtifactUnreadableError(
                    f"{path} cannot be read as an artifact: {error}"
                ) from None
            raise errors.XmdArtifactSchemaError("the artifact's container is damaged") from None
        yield artifact


def _check_file(path: Path) -> None:
    if path.suffix.lower() != ".xmd":
        raise errors.XmdArtifactPathError("an artifact's name ends in .xmd")
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise errors.XmdArtifactPathError(f"{path} is not a regular file")
    except OSError as error:
        raise errors.XmdArtifactUnreadableError(f"cannot read {path}: {error.strerror}") from None
    with contextlib.suppress(OSError):
        if os.path.getsize(f"{path}-journal"):
            raise errors.XmdArtifactSchemaError("the artifact has an unfinished transaction beside it")


def _verified(file: sqlite3.Connection, copy: sqlite3.Connection) -> Artifact:
    version, manifest, identity = _header(file)
    entries, listed = _entries(file, kinds.FORMATS[version])
    try:
        database, sources = loading.load(entries, version, copy)
        checks.cross_check(entries, database)
    except (errors.WorkflowRecordMalformedError, errors.WorkflowDefinitionError):
        raise errors.XmdArtifactRecordError("a record of the artifact is malformed") from None
    except (
        sqlite3.IntegrityError,
        errors.WorkflowDatabaseCorruptError,
        errors.WorkflowDefinitionCorruptError,
        errors.WorkflowDefinitionSourceMissingError,
    ):
        raise errors.XmdArtifactInventoryError(
            "the artifact's entries do not agree with each other"
        ) from None
    if kinds.manifest(version, listed) != manifest:
        raise errors.XmdArtifactManifestMismatchError("the artifact's manifest does not list what it holds")
    if kinds.identity(version, manifest) != identity:
        raise errors.XmdArtifactIdentityMismatchError("the artifact's identity is not that of its manifest")
    checks.check_portability(entries, database)
    return Artifact(identity, msgspec.to_builtins(entries.one("artifact-frontier")), database, sources)


def _header(file: sqlite3.Connection) -> tuple[int, bytes, str]:
    """Checks the container, and returns the artifact's format version, manifest and identity."""
    file.executescript("PRAGMA ignore_check_constraints = ON; PRAGMA trusted_schema = OFF")
    damaged = errors.XmdArtifactSchemaError("the artifact's container is damaged, or has other tables")
    if file.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise damaged
    (application,) = file.execute("PRAGMA application_id").fetchone()
    (container,) = file.execute("PRAGMA user_version").fetchone()
    if application == schema.APPLICATION_ID:
        raise errors.XmdArtifactLiveRunError(
            "this is a run's own database; `perdure export` makes an artifact of it"
        )
    if application != _APPLICATION_ID:
        raise errors.XmdArtifactForeignContainerError("this file is not an artifact")
    if container not in (0, 1):
        raise errors.XmdArtifactContainerVersionError(
            f"the container has version {container}; this perdure reads 1"
        )
    header_type = file.execute("SELECT type FROM sqlite_schema WHERE name = 'xmd_artifact_header'").fetchone()
    if header_type != ("table",):
        raise damaged
    for (version,) in file.execute("SELECT artifact_version FROM xmd_artifact_header LIMIT 1"):
        if version not in kinds.FORMATS:
            raise errors.XmdArtifactFormatVersionError(
                "the artifact has a newer format; this perdure reads 1 and 2"
            )
    if container == 0 or schema.fingerprint(file) not in _FINGERPRINTS:
        raise damaged
    rows = file.execute(
        "SELECT container_version, artifact_version, manifest, identity FROM xmd_artifact_header"
    )
    if len(found := rows.fetchall()) != 1 or found[0][0] != 1:
        raise damaged
    _, version, manifest, identity = found[0]
    return version, manifest, identity


def _entries(
    file: sqlite3.Connection, inventory: dict[str, kinds.EntryKind]
) -> tuple[Entries, list[JsonObject]]:
    """Verifies each entry. Returns the entries, and the list of them that the manifest must have."""
    by_kind: dict[str, dict[str, Any]] = defaultdict(dict)
    listed = []
    query = "SELECT kind, identity, encoding, length, sha256, content FROM xmd_artifact_content"
    for name, key, encoding, length, digest, content in file.execute(query):
        if (kind := inventory.get(name)) is None:
            raise errors.XmdArtifactInventoryError(
                "the artifact holds a kind of entry that its format does not have"
            )
        identity = _canonical(
            key, errors.XmdArtifactInventoryError("an entry's identity is not canonical JSON")
        )
        if (encoding, length, digest) != (kind.encoding, len(content), sha256(content)):
            raise errors.XmdArtifactContentError(
                f"a {name} entry does not have its encoding, length and hash"
            )
        by_kind[name][key] = _parsed(name, kind, identity, content)
        listed.append(
            {"kind": name, "identity": identity, "encoding": encoding, "length": length, "sha256": digest}
        )
    for name, kind in inventory.items():
        if kind.pair and by_kind[name].keys() != by_kind[kind.pair].keys():
            raise errors.XmdArtifactInventoryError(f"the {name} and {kind.pair} entries do not pair up")
    return Entries(by_kind, file), listed


def _parsed(name: str, kind: kinds.EntryKind, identity: Json, content: bytes) -> Any:
    """Returns a JSON entry's record. Text and bytes may be large, so they give None and are read later."""
    malformed = errors.XmdArtifactRecordError(f"a {name} entry is malformed")
    try:
        text = "" if kind.encoding == "bytes" else content.decode()
        if kind.encoding != "canonical-json":
            return None
        record = msgspec.convert(value := _canonical(text, malformed), kind.shape)
    except (UnicodeError, msgspec.ValidationError):
        raise malformed from None
    if kind.identity(value) != identity:
        raise errors.XmdArtifactInventoryError(
            f"a {name} entry is stored under another identity than its own"
        )
    return record


def _canonical(text: str, refusal: errors.PerdureError) -> Json:
    """Parses canonical JSON, and raises `refusal` for any other text."""
    with contextlib.suppress(ValueError, RecursionError, OverflowError):
        value = json.loads(text)
        for member in value.values() if isinstance(value, dict) else [value]:
            check_depth(member)
        if canonical(value) == text:
            return value
    raise refusal
