"""Gives a run that is not kept a private store, in which it runs like any other, and then removes that."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from perdure.connectors.shell.process_group import ProcessGroup
from perdure.definition.canonical_json import sha256
from perdure.errors import WorkflowStorageError
from perdure.runs.create import refuse_if_held
from perdure.store.local import process_log
from perdure.store.local.disk import storage_errors
from perdure.store.sqlite.locks import borrow_key
from perdure.store.sqlite.paths import Store
from perdure.temporary import temporary_folder


@contextlib.contextmanager
def transient_store() -> Iterator[Store]:
    with contextlib.ExitStack() as stack:
        with storage_errors():
            root = stack.enter_context(temporary_folder("run", is_in_use=_has_live_command))
        yield Store(root, durable=False)


def _has_live_command(root: Path) -> bool:
    """A command that outlives a killed run may still need the bundle and the folders in that run's store."""
    with contextlib.suppress(WorkflowStorageError):
        noted = (process_log.read(files.processes) for files in Store(root).all_files())
        return any(ProcessGroup.decode(group).may_be_alive() for groups in noted for group in groups.values())
    return True


def holding(key: str, store: Store) -> contextlib.AbstractContextManager[None]:
    """Holds a `workflow.lock` key of the real store, for as long as the block or the process lasts."""
    hashed = sha256(key.encode())
    return borrow_key(store.key_file(hashed), lambda holder: refuse_if_held(store, holder, hashed))
