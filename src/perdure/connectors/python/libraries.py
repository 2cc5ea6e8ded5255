"""Tells installed libraries from a user's own code, and one state of a library from another."""

import base64
import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Iterator

from perdure import errors

_SITE_FOLDERS = "site-packages", "dist-packages"
_STANDARD = os.path.join(os.path.dirname(os.__file__), "")
_OURS = os.path.join(os.path.dirname(errors.__file__), "")


def is_installed(path: str) -> bool:
    return any(f"/{name}/" in path for name in _SITE_FOLDERS)


def is_ours_or_standard(path: str) -> bool:
    return path.startswith(_OURS) or (path.startswith(_STANDARD) and not is_installed(path))


def is_library(path: str) -> bool:
    return is_installed(path) or is_ours_or_standard(path)


def attribute_of(module: object, name: str) -> object:
    """Reads a module's attribute without `getattr`, which would make a lazy module load."""
    with contextlib.suppress(AttributeError):
        return object.__getattribute__(module, "__dict__").get(name)
    return None


def file_of(module: object) -> str | None:
    file = attribute_of(module, "__file__")
    return file if isinstance(file, str) else None


def installation() -> int:
    """Returns a number that changes when a library is installed, upgraded or removed."""
    entries: list[tuple[str, int]] = []
    for folder in sys.path:
        if os.path.basename(folder) in _SITE_FOLDERS:
            with contextlib.suppress(OSError), os.scandir(folder) as found:
                entries += ((entry.name, entry.inode()) for entry in found if entry.name != "__pycache__")
    return hash(frozenset(entries))


def digest(location: str) -> str:
    """Returns the digest of an installed package or module, and of its distributions' versions.

    Reading all of a large library would take seconds. So the digest that the installer recorded stands for
    each file that has not been touched since.
    """
    site, top = os.path.split(location)
    recorded: dict[str, tuple[str, str, int]] = {}
    lines = []
    for distribution, (record, written) in _records(site, installation()).items():
        rows = [row.rsplit(",", 2) for row in record.splitlines() if row.startswith((f"{top}/", f"{top},"))]
        recorded |= {row[0]: (row[1], row[2], written) for row in rows if len(row) == 3}
        if rows or distribution.lower().startswith(f"{top.partition('.')[0].lower()}-"):
            lines.append(distribution)
    for path in _files(location):
        name = path.removeprefix(f"{site}/")
        known, size, written = recorded.get(name, ("", "", 0))
        with contextlib.suppress(OSError):
            status = os.stat(path)
            is_untouched = known and size == str(status.st_size) and status.st_mtime_ns <= written
            lines.append(f"{name} {known if is_untouched else _digest_as_in_record(path)}")
    return hashlib.sha256(os.fsencode("\n".join(sorted(lines)))).hexdigest()


@functools.lru_cache(maxsize=4)
def _records(site: str, state: int) -> dict[str, tuple[str, int]]:
    """Returns each distribution's list of files, and when that was written. `state` only keys the cache."""
    records = {}
    for name in os.listdir(site):
        if name.endswith((".dist-info", ".egg-info")):
            records[name] = "", 0
            with contextlib.suppress(OSError), open(f"{site}/{name}/RECORD", "rb") as file:
                records[name] = os.fsdecode(file.read()), os.fstat(file.fileno()).st_mtime_ns
    return records


def _files(location: str) -> Iterator[str]:
    if not os.path.isdir(location):
        yield location
    for folder, folders, names in os.walk(location):
        folders[:] = (name for name in folders if name != "__pycache__")
        yield from (f"{folder}/{name}" for name in names)


def _digest_as_in_record(path: str) -> str:
    with open(path, "rb") as file:
        content = hashlib.file_digest(file, "sha256").digest()
    return f"sha256={base64.urlsafe_b64encode(content).decode().rstrip('=')}"
