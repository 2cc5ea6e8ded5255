"""Copies inherited records, and the files that they name, into a new run."""

from perdure.execution import following
from perdure.runs.fork.inherit import Inheritance, changes_of
from perdure.secrets.masking import Secrets
from perdure.store.sqlite.writer import RunWriter
from perdure.store.workspace.contents import Contents
from perdure.store.workspace.trees import Tree

_BATCH_CHARACTERS = 1_000_000


def copy_journal(
    plan: Inheritance, tree: Tree, source: Contents, writer: RunWriter, source_id: str, secrets: Secrets
) -> None:
    """Nobody can see the new run yet, so this commits as it goes, to keep memory bounded."""
    workspace, characters = writer.workspace, 0
    for root in dict.fromkeys(record.root for record in plan.events):
        workspace.copy(source, (held := source.tree(root)).values())
        workspace.add_root(held)
    for record in plan.events:
        if changes := changes_of(record):
            workspace.copy(source, [change.entry for change in changes if change.entry])
        characters += writer.inherit(following.inherited(record, secrets), source_id)
        if characters > _BATCH_CHARACTERS:
            writer.commit()
            characters = 0
    workspace.copy(source, tree.values())
    workspace.publish(tree)
