"""Seals and opens the files of a Workspace that hold a secret in their content or their name.

The journal says only that such a file is withheld, and which item has it. Its real path, its mode and its
time are sealed with its content.
"""

import hashlib
from collections.abc import Iterable, Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perdure.errors import WorkflowEnvironmentError
from perdure.execution.sealed_values import Sealer
from perdure.journal.file_changes import Change, Entry
from perdure.journal.state import Progress
from perdure.store.sealed import Unopenable
from perdure.store.workspace import trees
from perdure.store.workspace.contents import Contents
from perdure.store.workspace.sealed_contents import ContentsWithSealed
from perdure.store.workspace.trees import Tree


class SealedFile(Struct, frozen=True):
    entry: Entry
    """It has the real path. A file's manifest is the name of its item."""
    shown: str
    """The path in the journal."""
    digest: str
    """That of the content."""
    secrets: tuple[str, ...]
    item: str = ""


def digest_of(content: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in content:
        digest.update(piece)
    return digest.hexdigest()


def seal(file: SealedFile, content: Iterable[bytes], sealer: Sealer) -> SealedFile | None:
    entry = msgspec.to_builtins(replace(file.entry, manifest=None))
    item = sealer.add("file", {"entry": entry, "digest": file.digest, "secrets": file.secrets}, content)
    return _stored_as(file, item) if item else None


def unseal(items: Mapping[str, str], sealer: Sealer) -> dict[str, SealedFile]:
    """Returns the files that the store has, by real path. `items` names their items by shown path."""
    found = {}
    for shown, item in items.items():
        try:
            header = sealer.header(item)
        except Unopenable:
            raise _key_missing(shown, sealer) from None
        if header is not None:
            file = SealedFile(Entry(**header["entry"]), shown, header["digest"], tuple(header["secrets"]))
            found[file.entry.path] = _stored_as(file, item)
    return found


def whole_tree(tree: Tree, sealed: Iterable[SealedFile]) -> Tree:
    """A Workspace's tree with its sealed files in their places."""
    entries = sorted((file.entry for file in sealed), key=lambda entry: entry.path)
    trees.apply(whole := dict(tree), [Change(entry.path, entry) for entry in entries])
    return whole


def with_sealed(
    tree: Tree, contents: Contents, progress: Progress, sealer: Sealer
) -> tuple[Tree, Contents, set[str]]:
    """The tree and its contents with the sealed files, and the withheld paths that are still lacking."""
    sealed = unseal(progress.sealed_files, sealer).values()
    lacking = progress.withheld - {file.shown for file in sealed}
    return whole_tree(tree, sealed), ContentsWithSealed(contents, sealer.content), lacking


def _stored_as(file: SealedFile, item: str) -> SealedFile:
    entry = replace(file.entry, manifest=item) if file.entry.kind == "file" else file.entry
    return replace(file, entry=entry, item=item)


def _key_missing(shown: str, sealer: Sealer) -> WorkflowEnvironmentError:
    return WorkflowEnvironmentError(
        f"the run's file {shown[1:]} is sealed, and no key at hand opens it; {sealer.advice}"
    )
