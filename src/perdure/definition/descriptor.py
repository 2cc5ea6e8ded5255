"""The two closed descriptors of a definition, and the value that binds a journal to one."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from perdure.definition import names
from perdure.definition.canonical_json import SAFE_INTEGER, Json, JsonObject
from perdure.errors import WorkflowDefinitionError

Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
GitId = Annotated[str, Meta(pattern=r"\A([0-9a-f]{40}|[0-9a-f]{64})\Z")]


class _Closed(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    def to_json(self) -> JsonObject:
        """Members in presentation order, absent ones left out."""
        members: JsonObject = msgspec.json.decode(msgspec.json.encode(self))
        return members


class SourceEntry(_Closed, frozen=True):
    path: str
    source_hash: Hash
    byte_length: Annotated[int, Meta(ge=0, le=SAFE_INTEGER)]


class ComponentEntry(_Closed, frozen=True):
    name: str
    path: str


class SourceBundleDefinition(_Closed, frozen=True):
    version: Literal[2]
    kind: Literal["source-bundle"]
    hash_algorithm: Literal["sha256"]
    bundle_hash: Hash
    entrypoint: str
    sources: tuple[SourceEntry, ...]
    target_path: str | UnsetType = UNSET
    components: tuple[ComponentEntry, ...] | UnsetType = UNSET

    def __post_init__(self) -> None:
        paths = [source.path for source in self.sources]
        for path in paths:
            _require(not (fault := names.path_fault(path)), f"a source path is not a logical path: {fault}")
        _require(_ascending(paths), "sources are not in ascending order of path, each once")
        _require(self.entrypoint in paths, "the entrypoint is not one of the sources")
        _check_selection(self.target_path, self.components)
        _require(
            {component.path for component in self.components or ()} <= set(paths),
            "a component names no source",
        )

    def __str__(self) -> str:
        return f"{self.entrypoint}{_fragment(self.target_path)} (bundle {self.bundle_hash})"


class GitComponentEntry(_Closed, frozen=True):
    name: str
    path: str
    source_hash: GitId


class GitDefinition(_Closed, frozen=True):
    """Version 1, which xmd writes: a document in a Git commit."""

    version: Literal[1]
    kind: Literal["git"]
    object_format: Literal["sha1", "sha256"]
    object_id: GitId
    root_document_path: str
    target_path: str | UnsetType = UNSET
    components: tuple[GitComponentEntry, ...] | UnsetType = UNSET

    def __post_init__(self) -> None:
        digits = 40 if self.object_format == "sha1" else 64
        components = self.components or ()
        ids = [self.object_id, *(component.source_hash for component in components)]
        _require(all(len(each) == digits for each in ids), "an object ID does not fit the object format")
        for path in [self.root_document_path, *(component.path for component in components)]:
            relative = not {"", ".", ".."} & set(path.split("/")) and not {"\0", "\\"} & set(path)
            _require(relative, "a path is not relative to the repository")
        _require(
            all(component.path.endswith(".md") for component in components), "a component is not Markdown"
        )
        _check_selection(self.target_path, self.components)

    def __str__(self) -> str:
        return f"{self.object_id} {self.root_document_path}{_fragment(self.target_path)}"


Definition: TypeAlias = SourceBundleDefinition | GitDefinition


class GitWorkflowRun(_Closed, frozen=True):
    run_id: str
    base: str
    pinned_commit: GitId


class SourceBundleWorkflowRun(_Closed, frozen=True):
    run_id: str
    definition_version: Literal[2]
    bundle_hash: Hash
    target_path: str | UnsetType = UNSET


WorkflowRun: TypeAlias = GitWorkflowRun | SourceBundleWorkflowRun


def parse_definition(value: Json) -> Definition:
    """Admits exactly one version's members, in any order."""
    try:
        if isinstance(value, dict) and value.get("version") == 1:
            return msgspec.convert(value, GitDefinition)
        return msgspec.convert(value, SourceBundleDefinition)
    except (msgspec.ValidationError, UnicodeError):
        raise WorkflowDefinitionError("a member is missing, unknown or outside its grammar") from None


def parse_workflow_run(value: Json) -> WorkflowRun:
    """Admits exactly one version's members, in any order."""
    try:
        is_second = isinstance(value, dict) and "definitionVersion" in value
        shape: Any = SourceBundleWorkflowRun if is_second else GitWorkflowRun
        run: WorkflowRun = msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError):
        raise WorkflowDefinitionError("a member is missing, unknown or outside its grammar") from None
    _require(bool(run.run_id and getattr(run, "base", True)), "a member is empty")
    _check_selection(getattr(run, "target_path", UNSET), UNSET)
    return run


def workflow_run(run_id: str, definition: Definition, base: str | None = None) -> WorkflowRun:
    """The value with which a journal of this run must begin."""
    if isinstance(definition, GitDefinition):
        return GitWorkflowRun(run_id, base or "", definition.object_id)
    return SourceBundleWorkflowRun(run_id, 2, definition.bundle_hash, definition.target_path)


def source_hash(content: bytes) -> str:
    digest = hashlib.sha256(_field("executablemd.workflow.source.v2") + len(content).to_bytes(8))
    digest.update(content)
    return digest.hexdigest()


def bundle_hash(entrypoint: str, sources: Sequence[SourceEntry], components: Sequence[ComponentEntry]) -> str:
    parts = [_field("executablemd.workflow.bundle.v2"), _field(entrypoint), len(sources).to_bytes(4)]
    for source in sources:
        parts += _field(source.path), bytes.fromhex(source.source_hash), source.byte_length.to_bytes(8)
    parts.append(len(components).to_bytes(4))
    for component in components:
        parts += _field(component.name), _field(component.path)
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _field(text: str) -> bytes:
    encoded = text.encode()
    return len(encoded).to_bytes(4) + encoded


def _check_selection(
    target: str | UnsetType, components: Sequence[ComponentEntry | GitComponentEntry] | UnsetType
) -> None:
    _require(target is UNSET or names.is_canonical_target(target), "the target is not canonical")
    if components is not UNSET:
        declared = [component.name for component in components]
        _require(bool(declared), "components is empty")
        _require(not any(map(names.component_fault, declared)), "a component's name is not allowed")
        _require(_ascending(declared), "components are not in ascending order of name, each once")


def _ascending(texts: Iterable[str]) -> bool:
    # Code points and their UTF-8 bytes sort alike.
    return all(first < second for first, second in itertools.pairwise(texts))


def _fragment(target: str | UnsetType) -> str:
    return f"#{target}" if target else ""


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise WorkflowDefinitionError(fault)
