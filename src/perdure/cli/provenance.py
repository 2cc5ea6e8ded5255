"""Notes which commit a file's repository was at. That is no part of the run's identity, and nothing reads
it back."""

import contextlib
import os
import subprocess
from pathlib import Path

from perdure.definition.canonical_json import JsonObject


def git_provenance(path: Path) -> JsonObject | None:
    """Returns None outside a repository, and whenever Git is absent, is slow or fails."""
    with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError):
        folder = path.absolute().parent
        if any((parent / ".git").exists() for parent in (folder, *folder.parents)):
            command = ["git", "rev-parse", "--show-object-format", "HEAD", "--show-prefix"]
            printed = subprocess.check_output(
                command, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=2
            )
            object_format, commit, prefix, _ = os.fsdecode(printed).split("\n")
            return {"objectFormat": object_format, "commit": commit, "path": prefix + path.name}
    return None
