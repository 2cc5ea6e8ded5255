"""Seals the files of an open <TempDir> that hold a secret, from one execution to the next."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from perdure.errors import WorkflowEnvironmentError
from perdure.execution.sealed_values import Sealer
from perdure.secrets.masking import Secrets
from perdure.store.local import disk
from perdure.store.sealed import Unopenable


@contextlib.contextmanager
def opened(scratch: Path, secrets: Secrets, sealer: Sealer, *, is_in_use: bool) -> Iterator[None]:
    """The files are in clear only within the block, or while a command that outlived its executor runs."""
    if folders := _temp_dirs(scratch):
        from perdure.builds import secret_files

        try:
            with disk.storage_errors():
                secret_files.unseal_files(folders, sealer.user_keys)
        except Unopenable:
            raise WorkflowEnvironmentError(
                f"a file in a <TempDir> is sealed, and no key at hand opens it; {sealer.advice}"
            ) from None
    try:
        yield
    finally:
        if secrets.spellings and sealer.is_kept and not is_in_use and (folders := _temp_dirs(scratch)):
            from perdure.builds import secret_files

            secret_files.seal_files(folders, sealer.user_keys, secrets)


def _temp_dirs(scratch: Path) -> list[Path]:
    return list(scratch.glob("xmd-tempdir-*")) if scratch.is_dir() else []
