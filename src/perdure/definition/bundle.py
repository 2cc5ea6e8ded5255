"""Pairs a definition with the exact bytes that it names."""

from collections.abc import Mapping, Sequence

from msgspec import UNSET

from perdure.definition.descriptor import (
    ComponentEntry,
    SourceBundleDefinition,
    SourceEntry,
    bundle_hash,
    source_hash,
)
from perdure.errors import WorkflowDefinitionError


class Bundle:
    """A verified source. It checks and copies its bytes on construction, so they always match."""

    def __init__(
        self, definition: SourceBundleDefinition, snapshot: Sequence[tuple[str, bytes | bytearray]]
    ) -> None:
        try:
            owned = [(path, bytes(memoryview(content))) for path, content in snapshot]
        except (TypeError, ValueError):
            raise WorkflowDefinitionError("each entry of a snapshot is a path and its bytes") from None
        if [path for path, _ in owned] != [source.path for source in definition.sources]:
            raise WorkflowDefinitionError("the snapshot does not hold the definition's paths in their order")
        for source, (_, content) in zip(definition.sources, owned, strict=True):
            if len(content) != source.byte_length or source_hash(content) != source.source_hash:
                raise WorkflowDefinitionError("a source's bytes do not have its length and hash")
        recomputed = bundle_hash(definition.entrypoint, definition.sources, definition.components or ())
        if recomputed != definition.bundle_hash:
            raise WorkflowDefinitionError("the bundle hash is not that of its sources and components")
        self.definition = definition
        self.sources: Mapping[str, bytes] = dict(owned)

    @classmethod
    def of(
        cls,
        entrypoint: str,
        sources: Mapping[str, bytes],
        components: Mapping[str, str] | None = None,
        target: str | None = None,
    ) -> "Bundle":
        """Describes `sources` in canonical order. `components` maps names to logical paths."""
        snapshot = sorted(sources.items())
        entries = tuple(SourceEntry(path, source_hash(content), len(content)) for path, content in snapshot)
        declared = tuple(ComponentEntry(name, path) for name, path in sorted((components or {}).items()))
        definition = SourceBundleDefinition(
            version=2,
            kind="source-bundle",
            hash_algorithm="sha256",
            bundle_hash=bundle_hash(entrypoint, entries, declared),
            entrypoint=entrypoint,
            sources=entries,
            target_path=UNSET if target is None else target,
            components=declared or UNSET,
        )
        return cls(definition, snapshot)
