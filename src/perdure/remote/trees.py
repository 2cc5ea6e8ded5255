"""Takes files into the object store, and puts them in place on the other side."""

import base64
import contextlib
import functools
import json
import mmap
import os
import stat
import threading
import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from perdure.builds.digests import measure, opened, walk
from perdure.remote.encryption import new_key
from perdure.remote.messages import Blob, Item, TransitError, needed
from perdure.remote.objects import Objects
from perdure.secrets.masking import Secrets
from perdure.temporary import remove_tree, staged_file

# A file that changed so lately may change again within the same tick of its clock.
_SETTLED_NS = 2 * 10**9


class FilePacker:
    """Puts files into the object store, from any thread.

    It reads a file only once while that is unchanged, and encrypts a file that holds a secret.
    """

    def __init__(
        self,
        objects: Objects | None,
        secrets: Secrets,
        ignored: Container[str] = (),
        *,
        received: Iterable[Item] = (),
    ) -> None:
        """Content that was `received` is not stored again."""
        self._objects = objects
        self._secrets = secrets
        self._ignored = ignored
        self.encrypts_all = False
        self._received = {item.content.digest: item.content for item in received if item.content}
        self._locks: dict[str, threading.Lock] = {}
        self._known: dict[str, tuple[object, Blob, set[str]]] = {}

    def encrypt_all(self) -> None:
        """From now on a file may hold a secret that cannot be recognised, so every file is encrypted."""
        self.encrypts_all = True

    def pack(self, origin: str, path: str, held: set[str], *, is_exact: bool) -> Iterator[Item]:
        """What is at `origin`, under the name `path`. A file's secrets are added to `held`.

        Unless it `is_exact`, links are followed and a folder has what a build's key covers of it.
        """
        try:
            found = [(path, origin)] if os.path.exists(origin) else []
            if os.path.isdir(origin):
                below = (
                    all_under(origin)
                    if is_exact
                    else ((name, entry.path) for name, entry in walk(origin, self._ignored))
                )
                found += ((os.path.normpath(f"{path}/{name}"), real) for name, real in below)
            for name, real in found:
                with contextlib.suppress(FileNotFoundError):
                    yield from self._item(name, real, os.stat(real, follow_symlinks=not is_exact), held)
        except OSError as error:
            raise TransitError(
                f"cannot read {os.path.basename(error.filename or path)}: {error.strerror}"
            ) from None

    def _item(self, path: str, real: str, status: os.stat_result, held: set[str]) -> Iterator[Item]:
        mode = stat.S_IMODE(status.st_mode) & 0o777
        if stat.S_ISDIR(status.st_mode):
            yield Item(path, "folder", mode)
        elif stat.S_ISLNK(status.st_mode):
            yield Item(path, "link", target=os.readlink(real))
        elif stat.S_ISREG(status.st_mode):
            yield Item(path, "file", mode, status.st_mtime_ns, self._stored(real, status, held))

    def _stored(self, real: str, status: os.stat_result, held: set[str]) -> Blob:
        objects = needed(self._objects, "a file")
        encrypts_all = self.encrypts_all
        mark = status.st_ino, status.st_size, status.st_ctime_ns, len(self._secrets.learnt), encrypts_all
        with self._locks.setdefault(real, threading.Lock()):
            if real in self._known and self._known[real][0] == mark:
                _, blob, found = self._known[real]
            else:
                is_settled = status.st_ctime_ns < time.time_ns() - _SETTLED_NS
                measured = measure(opened(real))
                if measured.digest in self._received:
                    return self._received[measured.digest]
                found = self._secrets_in(real)
                blob = Blob(measured.digest, measured.size, new_key() if found or encrypts_all else "")
                if is_settled:
                    self._known[real] = mark, blob, found
            objects.put(blob, functools.partial(opened, real))
        held |= found
        return blob

    def _secrets_in(self, real: str) -> set[str]:
        if not os.path.getsize(real):
            return set()
        with opened(real) as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
            return self._secrets.found_in(whole)


def all_under(folder: str) -> Iterator[tuple[str, str]]:
    """Yields the relative and the real path of all that is under a folder, parents first, following
    no link."""
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            yield os.path.relpath(real := os.path.join(parent, name), folder), real


def is_under(path: str, top: str) -> bool:
    return top == "." or f"{path}/".startswith(f"{top}/")


def unpack(
    items: Sequence[Item],
    root: str,
    tops: Iterable[str],
    objects: Objects | None,
    staging: Path | None = None,
) -> None:
    """Each file appears whole or not at all, from beside itself or from `staging`.

    Nothing is touched but at or under the `tops`."""
    try:
        for item in items:
            _put(item, _allowed(item.path, root, tops), objects, staging)
        for item in reversed(items):
            if item.kind == "folder" and item.path not in tops:
                _allowed(f"{item.path}/.", root, tops).chmod(item.mode & 0o777)
    except OSError as error:
        raise TransitError(
            f"cannot write {os.path.basename(error.filename or '')}: {error.strerror}"
        ) from None


def _allowed(name: str, root: str, tops: Iterable[str]) -> Path:
    path = Path(root, name)
    if name in tops:
        return path
    folder = Path(os.path.realpath(os.path.dirname(os.path.join(root, name))))
    inside = (folder.is_relative_to(os.path.realpath(Path(root, top))) for top in tops)
    if ".." in path.parts[len(Path(root).parts) :] or not any(inside):
        raise TransitError(f"a message names the file {name!r}, which is none of the step's", is_lost=True)
    return path


def _put(item: Item, path: Path, objects: Objects | None, staging: Path | None) -> None:
    is_folder = path.is_dir() and not path.is_symlink()
    if item.kind == "folder" and is_folder:
        return
    if is_folder:
        remove_tree(path)
    elif item.kind != "file":
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
    if item.kind != "gone":
        path.parent.mkdir(parents=True, exist_ok=True)
    if item.kind == "folder":
        path.mkdir()
    elif item.kind == "link":
        path.symlink_to(item.target)
    elif item.content:
        with staged_file((staging or path.parent) / path.name) as (file, staged):
            os.fchmod(file.fileno(), item.mode & 0o777)
            needed(objects, "a file").get(item.content, file.write)
            file.flush()
            os.utime(staged, ns=(item.modified, item.modified))
            staged.replace(path)


def bundled(sources: Mapping[str, bytes]) -> bytes:
    """A bundle travels as one object, however many files it has."""
    return json.dumps({path: base64.b64encode(data).decode() for path, data in sources.items()}).encode()


def unbundled(data: bytes) -> dict[str, bytes]:
    return {path: base64.b64decode(text) for path, text in json.loads(data).items()}
