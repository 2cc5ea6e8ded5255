"""Lists the kinds of entry that each artifact format has, and computes an artifact's identity from them."""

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


class _Strict(Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    """A JSON object that may have no other members than those declared."""


class ArtifactFrontier(_Strict, kw_only=True):
    source_run_id: Name
    final_event_id: Name | UnsetType = UNSET
    current_workspace_root_id: Hash


class ArtifactRun(_Strict, kw_only=True):
    run_id: Name
    definition: JsonObject
    base: Name | UnsetType = UNSET
    props: JsonObject
    status: Status
    stop_reason: StopReason | UnsetType = UNSET
    created_at: Timestamp
    updated_at: Timestamp


class ArtifactExecution(_Strict, kw_only=True):
    position: Count
    execution_id: Name
    started_at: Timestamp
    stopped_at: Timestamp | UnsetType = UNSET
    stop_status: Status | UnsetType = UNSET
    stop_reason: StopReason | UnsetType = UNSET


class ArtifactLineage(_Strict):
    source_run_id: Name
    checkpoint_event_id: Name
    checkpoint_workspace_root_id: Hash
    created_at: Timestamp


class EventProvenance(_Strict):
    source_run_id: Name
    source_event_id: Name


class ArtifactEvent(_Strict):
    position: Count
    event_id: Name
    workspace_root_id: Hash
    inherited: EventProvenance | UnsetType = UNSET


class ArtifactRoot(_Strict):
    root_id: Hash
    manifest_hashes: list[Hash]
    blob_hashes: list[Hash]


class StoredContent(_Strict):
    """Describes a blob, or the manifest of a file."""

    hash: Hash
    size: Count
    last_seen: Count


class Repository(_Strict):
    name: Name
    locator: Name
    locator_fingerprint: Hash
    requested_base: str | None
    creation_commit: Name
    primary_branch: Name
    object_format: Literal["sha1", "sha256"]
    checkout_path: Name


class Worktree(_Strict):
    repository_name: Name
    name: Name
    requested_branch: Name
    requested_base: str | None
    creation_commit: Name
    checkout_path: Name


class ArtifactAnswer(_Strict):
    suspension_id: Name
    request_event_id: Name
    request_fingerprint: Hash
    answer: Any
    state: Literal["pending", "consumed"]
    created_at: Timestamp
    consumed_at: Timestamp | UnsetType = UNSET


class ProviderSession(_Strict):
    kind: Name
    value: Name


class _OfSession(_Strict):
    session_key: Name
    provider: Name
    agent_command: Name
    session_identity: Name
    policy: Name


class AgentSession(_OfSession):
    assertion: ProviderSession
    created_at: Timestamp


class PromptCheckpoint(_Strict):
    event_id: Name
    token_kind: Name
    token: Name


class UnportableSession(_OfSession, tag_field="availability", tag="unavailable"):
    associations: list[PromptCheckpoint]
    reason: Literal["provider-capability-unavailable", "checkpoint-token-unavailable"]


class PortableSession(_OfSession, tag_field="availability", tag="portable"):
    associations: list[PromptCheckpoint]
    bundle_kind: Name
    compatibility_id: Name
    source_provider_session: ProviderSession
    bundled_provider_session: ProviderSession
    identity_allocation_mode: Literal["provider-allocated", "caller-allocated"]
    bundle_length: Count
    bundle_sha256: Hash


class SourceRoot(_Strict, kw_only=True):
    object_format: Literal["sha1", "sha256"]
    pinned_commit: GitId
    root_document_path: Name
    target_path: Name | UnsetType = UNSET
    blob_id: GitId


class SourceComponent(_Strict):
    name: Name
    path: Name
    blob_id: GitId


class ArtifactSource(_Strict):
    path: Name
    source_hash: Hash
    byte_length: Count


class EntryKind(Struct, frozen=True):
    shape: Any
    """The type of a canonical-json entry, or the name of another encoding."""
    key: tuple[str, ...] = ()
    """The members that identify an entry. If there are none, its identity is null."""
    pair: str | None = None
    """Another kind, which must have exactly one entry for each entry of this kind."""

    @property
    def encoding(self) -> str:
        return self.shape if isinstance(self.shape, str) else "canonical-json"

    def identity(self, record: JsonObject) -> Json:
        values = [record[member] for member in self.key]
        return values if len(values) > 1 else next(iter(values), None)


_COMMON = {
    "artifact-frontier": EntryKind(ArtifactFrontier),
    "workflow-run": EntryKind(ArtifactRun),
    "document-execution": EntryKind(ArtifactExecution, ("executionId",)),
    "fork-lineage": EntryKind(ArtifactLineage),
    "journal-event": EntryKind(ArtifactEvent, ("eventId",), "journal-record"),
    "journal-record": EntryKind("utf8"),
    "workspace-root": EntryKind(ArtifactRoot, ("rootId",), "workspace-root-manifest"),
    "workspace-root-manifest": EntryKind("utf8"),
    "dofs-manifest": EntryKind(StoredContent, ("hash",), "dofs-manifest-bytes"),
    "dofs-manifest-bytes": EntryKind("bytes"),
    "dofs-blob": EntryKind(StoredContent, ("hash",), "dofs-blob-bytes"),
    "dofs-blob-bytes": EntryKind("bytes"),
    "workspace-repository": EntryKind(Repository, ("name",)),
    "workspace-worktree": EntryKind(Worktree, ("repositoryName", "name")),
    "suspension-answer": EntryKind(ArtifactAnswer, ("suspensionId",)),
    "agent-session": EntryKind(AgentSession, ("sessionKey",)),
    "agent-session-portability": EntryKind(PortableSession | UnportableSession, ("sessionKey",)),
    "agent-session-bundle-bytes": EntryKind("bytes"),
}
FORMATS = {
    1: _COMMON
    | {
        "definition-source-root": EntryKind(SourceRoot, (), "definition-source-root-content"),
        "definition-source-root-content": EntryKind("utf8"),
        "definition-source-component": EntryKind(
            SourceComponent, ("name",), "definition-source-component-content"
        ),
        "definition-source-component-content": EntryKind("utf8"),
    },
    2: _COMMON
    | {
        "definition-source-entry": EntryKind(ArtifactSource, ("path",), "definition-source-content"),
        "definition-source-content": EntryKind("bytes"),
    },
}


def manifest(version: int, entries: Iterable[JsonObject]) -> bytes:
    """Encodes the list of an artifact's entries, whose hash is its identity."""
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
"""The table of each kind whose entries are simply rows of a run's database."""


def columns(kind: str) -> dict[str, str]:
    """Maps each column of the kind's table to the member of an entry that it becomes."""
    names = {field.name: field.encode_name for field in fields(_COMMON[kind].shape)}
    if names.pop("assertion", None):
        names |= {"assertion_kind": "assertionKind", "assertion_value": "assertionValue"}
    return names
