"""Publishes files in the output directory.

Every file is staged before any takes its place, and no link below the directory is followed.
"""

import contextlib
import errno
import fcntl
import os
import time
from collections.abc import Callable, Container, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import msgspec

from perdure import limits
from perdure.builds.cache import Cache
from perdure.builds.digests import FileDigest, measure, opened
from perdure.definition.canonical_json import sha256
from perdure.journal.graph_reports import File, Remark
from perdure.languages.graph.build_section import MANIFEST


class PublishAbandoned(Exception):
    """The build was stopped, and nothing was published."""


class _ManifestHeader(msgspec.Struct):
    started_at_unix_ms: int


class OutputDirectory:
    """It is locked from its first use until `close`, so that the manifest always describes the files beside
    it."""

    def __init__(self, path: Path, started: int) -> None:
        """`started` is when the build began, as its manifest says."""
        self.path = path
        self.has_published = False
        """Whether this execution has published a file."""
        self._started = started
        self._descriptor: int | None = None

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def is_superseded(self, is_wanted: Callable[[], bool] = lambda: True) -> bool:
        """Whether the manifest there is of a build that began later."""
        with (
            contextlib.suppress(OSError, msgspec.DecodeError, RecursionError),
            opened(MANIFEST, folder=self._locked(is_wanted), flags=os.O_NOFOLLOW) as file,
        ):
            size = min(os.fstat(file.fileno()).st_size, limits.MANIFEST_BYTES)
            theirs = msgspec.json.decode(file.read(size), type=_ManifestHeader).started_at_unix_ms
            # A time in the future comes from a wrong clock.
            return self._started < theirs <= time.time() * 1000 + 1
        return False

    def publish(
        self, files: Mapping[str, File], cache: Cache, sources: Container[str], is_wanted: Callable[[], bool]
    ) -> dict[str, Remark]:
        """Returns, by role, why a file was not published. `sources` are real paths, never replaced."""
        faults: dict[str, Remark] = {}
        staged: dict[str, list[str]] = {}

        @contextlib.contextmanager
        def recording_fault(path: str, *roles: str) -> Iterator[None]:
            try:
                yield
            except OSError as error:
                faults.update(
                    dict.fromkeys(roles, Remark("publish.failed", f"cannot write {path}: {error.strerror}"))
                )

        real = os.path.realpath(self.path)
        try:
            for role, file in files.items():
                with recording_fault(file.path, role):
                    if os.path.join(real, file.path) in sources:
                        raise OSError(errno.EEXIST, "it is a source of the build, or in a folder that is")
                    if file.path in staged or self._stage(file, cache, is_wanted):
                        staged.setdefault(file.path, []).append(role)
            # A crash from here on leaves no manifest, rather than the last build's.
            with (
                recording_fault(MANIFEST, *(role for roles in staged.values() for role in roles)),
                contextlib.suppress(FileNotFoundError),
            ):
                if staged:
                    os.unlink(MANIFEST, dir_fd=self._descriptor)
            for path in [path for path, roles in staged.items() if roles[0] not in faults]:
                with recording_fault(path, *staged[path]):
                    self._replace(path)
                    del staged[path]
        finally:
            for path in staged:
                with contextlib.suppress(OSError), self._parent(path) as (folder, name):
                    os.unlink(_staged_name(name), dir_fd=folder)
        self.has_published |= len(faults) < len(files)
        return faults

    def write_manifest(self, content: bytes) -> None:
        with self._parent(MANIFEST) as (folder, name), _staging(folder, name, executable=False) as file:
            file.write(content)
        self._replace(MANIFEST)

    def _stage(self, file: File, cache: Cache, is_wanted: Callable[[], bool]) -> bool:
        """Copies a file from the cache beside its place. Returns False if it is published already."""
        with self._parent(file.path, is_wanted) as (folder, name):
            with contextlib.suppress(OSError):
                there = opened(name, folder=folder, flags=os.O_NOFOLLOW)
                if measure(there) == FileDigest(file.digest, file.size, file.executable):
                    return False
            with _staging(folder, name, executable=file.executable) as copy:

                def write(data: bytes) -> None:
                    if not is_wanted():
                        raise PublishAbandoned
                    copy.write(data)

                cache.read(file.digest, write)
        return True

    def _replace(self, path: str) -> None:
        with self._parent(path) as (folder, name):
            os.replace(_staged_name(name), name, src_dir_fd=folder, dst_dir_fd=folder)
            os.fsync(folder)

    @contextlib.contextmanager
    def _parent(self, path: str, is_wanted: Callable[[], bool] = lambda: True) -> Iterator[tuple[int, str]]:
        *folders, name = path.split("/")
        with contextlib.ExitStack() as stack:
            folder = self._locked(is_wanted)
            for part in folders:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
                    os.fsync(folder)
                try:
                    folder = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                except OSError as error:
                    is_in_the_way = error.errno in (errno.ENOTDIR, errno.ELOOP)
                    raise (
                        OSError(error.errno, f"{part} is a link or a file") if is_in_the_way else error
                    ) from None
                stack.callback(os.close, folder)
            yield folder, name

    def _locked(self, is_wanted: Callable[[], bool]) -> int:
        while self._descriptor is None:
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._descriptor = descriptor
            except BlockingIOError:
                os.close(descriptor)
                if not is_wanted():
                    raise PublishAbandoned from None
                time.sleep(0.02)
        return self._descriptor


def _staged_name(name: str) -> str:
    """The name is always the same, so that the next build replaces what a crash has left."""
    return f".perdure-publish-{sha256(os.fsencode(name))[:16]}"


@contextlib.contextmanager
def _staging(folder: int, name: str, *, executable: bool) -> Iterator[BinaryIO]:
    staged, flags = _staged_name(name), os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with contextlib.suppress(FileNotFoundError):
        os.unlink(staged, dir_fd=folder)
    with open(os.open(staged, flags, 0o777 if executable else 0o666, dir_fd=folder), "wb") as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            os.unlink(staged, dir_fd=folder)
            raise
