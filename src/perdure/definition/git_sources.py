"""Holds the source of a version-1 definition, as a host's reader or an artifact supplies it."""

import hashlib
from collections.abc import Callable

from msgspec import Struct

from perdure.definition.canonical_json import Json, is_unicode
from perdure.definition.descriptor import GitDefinition


class RetainedComponent(Struct, frozen=True):
    name: str
    path: str
    blob_id: str
    content: str


class RetainedSources(Struct, frozen=True, kw_only=True):
    object_format: str
    pinned_commit: str
    root_document_path: str
    target_path: str | None = None
    blob_id: str
    content: str
    components: tuple[RetainedComponent, ...] = ()

    def describes(self, definition: GitDefinition) -> bool:
        """Says whether these are the very files that the definition names."""
        supplied = self.object_format, self.pinned_commit, self.root_document_path, self.target_path
        expected = definition.object_format, definition.object_id, definition.root_document_path
        declared = [(entry.name, entry.path, entry.source_hash) for entry in definition.components or ()]
        if supplied != (*expected, definition.target_path or None):
            return False
        if (
            sorted((component.name, component.path, component.blob_id) for component in self.components)
            != declared
        ):
            return False
        files: list[RetainedSources | RetainedComponent] = [self, *self.components]
        return all(
            is_unicode(file.content) and blob_id(file.content, self.object_format) == file.blob_id
            for file in files
        )


LegacyReader = Callable[[GitDefinition, Json], RetainedSources]
"""Takes a definition and its retrieval metadata or None. If it raises, the source is unavailable."""


def blob_id(content: str, object_format: str) -> str:
    data = content.encode()
    return hashlib.new(object_format, b"blob %d\0%b" % (len(data), data)).hexdigest()
