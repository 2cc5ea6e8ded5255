"""A run that is not kept. It goes the way of any other, in a private store that is removed afterwards."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perdure.definition.canonical import sha256
from perdure.runs.creation import refuse_if_held
from perdure.store.disk import storage_errors
from perdure.store.layout import Store
from perdure.store.locks import borrow_key


@contextlib.contextmanager
def transient_store() -> Iterator[Store]:
    with storage_errors():
        folder = tempfile.TemporaryDirectory(prefix="perdure-", ignore_cleanup_errors=True)
    with folder as root:
        yield Store(Path(os.path.realpath(root)), durable=False)


def holding(key: str, store: Store) -> contextlib.AbstractContextManager[None]:
    """Has a `workflow.lock` key of the real store, for as long as the block or the process lasts."""
    hashed = sha256(key.encode())
    return borrow_key(store.key_file(hashed), lambda holder: refuse_if_held(store, holder, hashed))
