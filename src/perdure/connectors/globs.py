"""Lists regular files by pattern, without following links."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from wcmatch import glob

from perdure import limits

_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.CASE


def matching(directory: Path, include: Sequence[str], exclude: Sequence[str] = ()) -> list[str]:
    """Relative paths, in code-point order. Raises ValueError for patterns that expand too far."""
    root = os.path.realpath(directory)
    try:
        found = {
            os.path.normpath(path)
            for path in glob.iglob(include, flags=_FLAGS, root_dir=root, limit=limits.GLOB_PATTERNS)
        }
        # A pattern that matches a folder excludes what is under it.
        patterns = [pattern.removeprefix("./") for pattern in exclude]
        unwanted = [*patterns, *(f"{pattern.rstrip('/')}/**" for pattern in patterns)]
        found.difference_update(glob.globfilter(found, unwanted, flags=_FLAGS, limit=limits.GLOB_PATTERNS))
    except Exception as error:
        # wcmatch does not export the error for its limit.
        if type(error).__name__ != "PatternLimitException":
            raise
        raise ValueError(f"the patterns expand to more than {limits.GLOB_PATTERNS:,}") from None
    return sorted(path for path in found if _is_plain_file(root, path))


def _is_plain_file(root: str, path: str) -> bool:
    whole = os.path.join(root, path)
    try:
        is_regular = stat.S_ISREG(os.lstat(whole).st_mode)
    except OSError:
        return False
    return is_regular and not os.path.isabs(path) and os.path.realpath(whole) == whole
