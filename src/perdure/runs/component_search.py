"""Finds components in folders, for the commands that keep no run."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from perdure.errors import WorkflowCandidateError
from perdure.execution.declared_environment import refuse_secrets_in_source
from perdure.runs.load import read_source
from perdure.secrets.masking import Secrets

DEFAULT_FOLDERS = "components", "."
_ENDINGS = ".md", ".ts", "/index.md", "/index.ts"


class FolderSearch:
    def __init__(self, folders: Sequence[str], *, guessing: bool) -> None:
        self._folders = folders
        self._secrets = Secrets({}, guessing=guessing)

    def locate(self, name: str) -> str | None:
        if "" in name.split("."):
            return None
        paths = ((folder, name.replace(".", "/") + ending) for folder in self._folders for ending in _ENDINGS)
        return next(
            (
                os.path.normpath(f"{folder}/{relative}")
                for folder, relative in paths
                if _exists(folder, relative)
            ),
            None,
        )

    def read(self, path: str) -> bytes:
        if path.endswith(".ts"):
            message = f"{path} is a TypeScript component, which needs Effection and is not supported"
            raise WorkflowCandidateError("component.unsupported", f"{message}; write it in Markdown")
        content = read_source(Path(path), path, None)
        refuse_secrets_in_source({path: content}, self._secrets)
        return content

    def names(self) -> list[str]:
        found: list[str] = []
        for folder in self._folders:
            with contextlib.suppress(OSError):
                found += [
                    name[:-3] for name in os.listdir(folder) if name.endswith(".md") and name[0].isupper()
                ]
        return found


def _exists(folder: str, relative: str) -> bool:
    """Matches the case exactly even if the disk ignores it, since otherwise a test.md
    would replace <Test>.
    """
    if not os.path.isfile(f"{folder}/{relative}"):
        return False
    with contextlib.suppress(OSError):
        return relative.partition("/")[0] in os.listdir(folder)
    return True
