"""The closed inventory of each artifact format, and the identity that its entries add up to."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import fields

from perdure.definition.canonical_json import Json, JsonObject, canonical, sha256
from perdure.definition.descriptor import GitId, Hash
from perdure.journal.models import Name, Status
from perdure.journal.timestamps import Timestamp
from perdure.store.models import StopReason

Count = Annotated[int, Meta(ge=0, le=2**53)]


class Closed(Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    pass


class Frontier(Closed, kw_only=True):
    source_run_id: Name
    final_event_id: Name | UnsetType = UNSET
    current_workspace_root_id: Hash


class Run(Closed, kw_only=True):
    run_id: Name
    definition: JsonObject
    base: Name | UnsetType = UNSET
    props: JsonObject
    status: Status
    stop_reason: StopReason | UnsetType = UNSET
    created_at: Timestamp
    updated_at: Timestamp


class Execution(Closed, kw_only=True):
    position: Count
    execution_id: Name
    started_at: Timestamp
    stopped_at: Timestamp | UnsetType = UNSET
    stop_status: Status | UnsetType = UNSET
    stop_reason: StopReason | UnsetType = UNSET


class Lineage(Closed):
    source_run_id: Name
    checkpoint_event_id: Name
    checkpoint_workspace_root_id: Hash
    created_at: Timestamp


class Inherited(Closed):
    source_run_id: Name
    source_event_id: Name


class Event(Closed):
    position: Count
    event_id: Name
    workspace_root_id: Hash
    inherited: Inherited | UnsetType = UNSET


class Root(Closed):
    root_id: Hash
    manifest_hashes: list[Hash]
    blob_hashes: list[Hash]


class Stored(Closed):
    hash: Hash
    size: Count
    last_seen: Count


class Repository(Closed):
    name: Name
    locator: Name
    locator_fingerprint: Hash
    requested_base: str | None
    creation_commit: Name
    primary_branch: Name
    object_format: Literal["sha1", "sha256"]
    checkout_path: Name


class Worktree(Closed):
    repository_name: Name
    name: Name
    requested_branch: Name
    requested_base: str | None
    creation_commit: Name
    checkout_path: Name


class Answer(Closed):
    suspension_id: Name
    request_event_id: Name
    request_fingerprint: Hash
    answer: Any
    state: Literal["pending", "consumed"]
    created_at: Timestamp
    consumed_at: Timestamp | UnsetType = UNSET


class Assertion(Closed):
    kind: Name
    value: Name


class _OfSession(Closed):
    session_key: Name
    provider: Name
    agent_command: Name
    session_identity: Name
    policy: Name


class Session(_OfSession):
    assertion: Assertion
    created_at: Timestamp


class Association(Closed):
    event_id: Name
    token_kind: Name
    token: Name


class Unavailable(_OfSession, tag_field="availability", tag="unavailable"):
    associations: list[Association]
    reason: Literal["provider-capability-unavailable", "checkpoint-token-unavailable"]


class Portable(_OfSession, tag_field="availability", tag="portable"):
    associations: list[Association]
    bundle_kind: Name
    compatibility_id: Name
    source_provider_session: Assertion
    bundled_provider_session: Assertion
    identity_allocation_mode: Literal["provider-allocated", "caller-allocated"]
    bundle_length: Count
    bundle_sha256: Hash


class SourceRoot(Closed, kw_only=True):
    object_format: Literal["sha1", "sha256"]
    pinned_commit: GitId
    root_document_path: Name
    target_path: Name | UnsetType = UNSET
    blob_id: GitId


class SourceComponent(Closed):
    name: Name
    path: Name
    blob_id: GitId


class SourceEntry(Closed):
    path: Name
    source_hash: Hash
    byte_length: Count


class Kind(Struct, frozen=True):
    shape: Any
    """The type of a canonical-json entry, or the name of another encoding."""
    key: tuple[str, ...] = ()
    """The members that are its identity. With none, a record's identity is null."""
    pair: str | None = None
    """The kind that has an entry for each of this one's, and no more."""

    @property
    def encoding(self) -> str:
        return self.shape if isinstance(self.shape, str) else "canonical-json"

    def identity(self, record: JsonObject) -> Json:
        values = [record[member] for member in self.key]
        return values if len(values) > 1 else next(iter(values), None)


_COMMON = {
    "artifact-frontier": Kind(Frontier),
    "workflow-run": Kind(Run),
    "document-execution": Kind(Execution, ("executionId",)),
    "fork-lineage": Kind(Lineage),
    "journal-event": Kind(Event, ("eventId",), "journal-record"),
    "journal-record": Kind("utf8"),
    "workspace-root": Kind(Root, ("rootId",), "workspace-root-manifest"),
    "workspace-root-manifest": Kind("utf8"),
    "dofs-manifest": Kind(Stored, ("hash",), "dofs-manifest-bytes"),
    "dofs-manifest-bytes": Kind("bytes"),
    "dofs-blob": Kind(Stored, ("hash",), "dofs-blob-bytes"),
    "dofs-blob-bytes": Kind("bytes"),
    "workspace-repository": Kind(Repository, ("name",)),
    "workspace-worktree": Kind(Worktree, ("repositoryName", "name")),
    "suspension-answer": Kind(Answer, ("suspensionId",)),
    "agent-session": Kind(Session, ("sessionKey",)),
    "agent-session-portability": Kind(Portable | Unavailable, ("sessionKey",)),
    "agent-session-bundle-bytes": Kind("bytes"),
}
FORMATS = {
    1: _COMMON
    | {
        "definition-source-root": Kind(SourceRoot, (), "definition-source-root-content"),
        "definition-source-root-content": Kind("utf8"),
        "definition-source-component": Kind(
            SourceComponent, ("name",), "definition-source-component-content"
        ),
        "definition-source-component-content": Kind("utf8"),
    },
    2: _COMMON
    | {
        "definition-source-entry": Kind(SourceEntry, ("path",), "definition-source-content"),
        "definition-source-content": Kind("bytes"),
    },
}


def manifest(version: int, entries: Iterable[JsonObject]) -> bytes:
    ordered = sorted(entries, key=lambda entry: (entry["kind"], canonical(entry["identity"]).encode()))
    return canonical({"version": version, "entries": ordered}).encode()


def identity(version: int, encoded: bytes) -> str:
    return sha256(b"xmd-artifact\0v%d\0%b" % (version, encoded))


TABLES = {
    "fork-lineage": "workflow_fork_lineage",
    "workspace-repository": "workspace_repositories",
    "workspace-worktree": "workspace_worktrees",
    "suspension-answer": "workflow_suspension_answers",
    "agent-session": "agent_sessions",
}
"""The kinds that are rows of a run's table."""


def columns(kind: str) -> dict[str, str]:
    """That table's columns, and the member that each becomes."""
    names = {field.name: field.encode_name for field in fields(_COMMON[kind].shape)}
    if names.pop("assertion", None):
        names |= {"assertion_kind": "assertionKind", "assertion_value": "assertionValue"}
    return names
