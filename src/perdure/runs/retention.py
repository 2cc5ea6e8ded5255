"""What of a run's files goes into its Workspace, and how an isolated run gets them back."""

import contextlib
import functools
import mmap
import os
import posixpath
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from perdure.connectors import files
from perdure.definition.canonical import JsonObject, is_unicode, sha256
from perdure.errors import Diagnostic
from perdure.runs import extraction
from perdure.secrets.masking import Secrets
from perdure.store import disk, trees
from perdure.store.trees import Change, Entry
from perdure.store.workspace import Workspace

Changes = tuple[Change, ...]

# File times come from a coarse clock, so a file that has only just changed may change again unnoticed.
_TICK_NS = 20 * 10**6
_COARSE_TICK_NS = 2 * 10**9


class Retention:
    """In a directory that is shared with the rest of the world, only what <File> writes is the run's."""

    def __init__(self, workspace: Workspace, secrets: Secrets) -> None:
        self._workspace = workspace
        self._secrets = secrets

    @property
    def awaits_decisions(self) -> bool:
        """Whether no step may use the directory while another is held."""
        return False

    def prepare(self, *, as_it_is: bool = False) -> None:
        """A live step is about to use the directory."""

    def after_process(self) -> Changes:
        return ()

    def after_vouching(self) -> Changes:
        """An operator has said that a step which was cut off did its work."""
        return ()

    def after_file(self, arguments: JsonObject, now: float) -> Changes:
        if (path := _inside(arguments)) is None or arguments.get("operation", "delete") != "delete":
            return ()
        path, change = self._secrets.mask(path), None
        if "content" in arguments and not self._secrets.spans(arguments["content"]):
            data, size = files.encoded(arguments["content"]), trees.CHUNK_BYTES
            pieces = (data[at : at + size] for at in range(0, len(data), size))
            change = Change(path, self._workspace.file(path, pieces, trees.FILE_MODE, int(now * 1000)))
        return self._applied([change or Change(path, withheld="content" in arguments)])

    def _applied(self, changes: list[Change]) -> Changes:
        self._workspace.apply(changes)
        return tuple(changes)


class Isolation(Retention):
    """A private directory that is the Workspace: made to match it, and looked over after each step."""

    def __init__(
        self,
        workspace: Workspace,
        secrets: Secrets,
        directory: Path,
        withheld: set[str],
        warn: Callable[[Diagnostic], None],
    ) -> None:
        super().__init__(workspace, secrets)
        self._directory = directory
        self._withheld = set(withheld)
        self._withheld_before = set(withheld)
        """They may hold a secret that this execution does not know, so they stay out until they are gone."""
        self._warn = warn
        self._is_ready = False
        self._seen: dict[str, tuple[int, ...]] = {}

    @property
    def awaits_decisions(self) -> bool:
        return not self._is_ready

    def prepare(self, *, as_it_is: bool = False) -> None:
        """Not sooner, since what a step that was cut off has left is kept if an operator vouches for it.
        A step that cannot wait for that takes the directory `as_it_is`."""
        self._is_ready |= as_it_is and self._directory.is_dir()
        if not self._is_ready:
            with disk.storage_errors():
                self._restore()
            self._is_ready = True

    def after_process(self) -> Changes:
        if not self._is_ready:
            return ()
        with disk.storage_errors():
            disk.make_folder(self._directory, durable=False)
            found = dict(self._walk())
            gone = [
                path for path in (*self._workspace.tree, *self._withheld) if path != "/" and path not in found
            ]
            self._withheld.difference_update(gone)
            self._withheld_before.difference_update(gone)
            # Removing a folder removes what is in it.
            changes = [
                Change(self._shown(path))
                for path in gone
                if posixpath.dirname(path) in found or path.count("/") == 1
            ]
            changes += filter(None, (self._change(path, status) for path, status in found.items()))
        return self._applied(changes)

    def after_vouching(self) -> Changes:
        self._is_ready |= self._directory.is_dir()
        if not self._is_ready:
            message = (
                "whatever files the step that was cut off had changed are not here, and are not retained"
            )
            self._warn(Diagnostic("warning", "workspace.missing", message))
        return self.after_process()

    def after_file(self, arguments: JsonObject, now: float) -> Changes:
        """Looks only at the file and the folders above it, or many writes would cost their square."""
        named = self._directory / arguments.get("directory", ".") / arguments["path"]
        is_link_itself = arguments.get("operation") == "delete"
        real = (
            Path(os.path.realpath(named.parent), named.name)
            if is_link_itself
            else Path(os.path.realpath(named))
        )
        changes: list[Change | None] = []
        with disk.storage_errors():
            for each in reversed([p for p in (real, *real.parents) if self._directory in p.parents]):
                path = "/" + each.relative_to(self._directory).as_posix()
                changes.append(
                    self._change(path, each.lstat()) if os.path.lexists(each) else Change(self._shown(path))
                )
        return self._applied([change for change in changes if change])

    def _walk(self, *, unlocking: bool = False) -> Iterator[tuple[str, os.stat_result]]:
        """Parents come first. Sockets and pipes cannot be kept, and are passed over."""
        folders = [""]
        for folder in folders:
            with (
                contextlib.suppress(FileNotFoundError, PermissionError),
                os.scandir(f"{self._directory}{folder}") as listing,
            ):
                for each in listing:
                    with contextlib.suppress(FileNotFoundError):
                        path, status = f"{folder}/{each.name}", each.stat(follow_symlinks=False)
                        if stat.S_ISDIR(status.st_mode):
                            folders.append(path)
                            if unlocking:
                                os.chmod(each.path, 0o700)
                        if unlocking or _kind(status):
                            yield path, status

    def _change(self, path: str, status: os.stat_result) -> Change | None:
        mark = status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        before = self._workspace.tree.get(path)
        if path in self._withheld_before or (
            self._seen.get(path) == mark and (before or path in self._withheld)
        ):
            return None
        tick = _TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
        self._seen[path] = mark if status.st_ctime_ns < time.time_ns() - tick else ()
        try:
            entry = self._entry(path, status, before)
        except _Unfit as why:
            if path in self._withheld:
                return None
            self._withheld.add(path)
            shown = self._shown(path)
            self._warn(Diagnostic("warning", "workspace.withheld", f"{shown[1:]} is not retained: {why}"))
            return Change(shown, withheld=True)
        self._withheld.discard(path)
        return None if entry == before else Change(path, entry)

    def _shown(self, path: str) -> str:
        is_fit = path in self._workspace.tree
        return path if is_fit else self._secrets.mask(path).encode(errors="replace").decode()

    def _entry(self, path: str, status: os.stat_result, before: Entry | None) -> Entry:
        real, mode, mtime = (
            f"{self._directory}{path}",
            stat.S_IMODE(status.st_mode),
            status.st_mtime_ns // 10**6,
        )
        try:
            target = os.readlink(real) if _kind(status) == "symlink" else None
            if not is_unicode(name := f"{path} {target}") or self._holds_secret(name.encode()):
                raise _Unfit("its name is not UTF-8, or holds a secret")
            if target is not None:
                return Entry(path, "symlink", 0o777, mtime, target=target)
            if _kind(status) == "directory":
                is_same = before and before.kind == "directory"
                return Entry(path, "directory", mode, before.mtime if before and is_same else mtime)
            with open(real, "rb") as file:
                if status.st_size and self._secrets.spellings:
                    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                        if self._holds_secret(whole):
                            raise _Unfit("it holds a secret")
                return self._workspace.file(
                    path, iter(functools.partial(file.read, trees.CHUNK_BYTES), b""), mode, mtime
                )
        except (PermissionError, FileNotFoundError, ValueError):
            raise _Unfit("it cannot be read") from None

    def _holds_secret(self, data: bytes | mmap.mmap) -> bool:
        return any(data.find(each.encode(errors="replace")) >= 0 for each in self._secrets.distinctive())

    def _restore(self) -> None:
        tree, kept = self._workspace.tree, {"/"}
        disk.make_folder(self._directory, durable=False)
        for path, status in list(self._walk(unlocking=True)):
            real = f"{self._directory}{path}"
            if path in self._withheld or (path in tree and self._matches(real, status, tree[path])):
                kept.add(path)
            elif os.path.lexists(real):
                files.remove_tree(Path(real)) if stat.S_ISDIR(status.st_mode) else os.unlink(real)
        extraction.create(
            (tree[path] for path in tree.keys() - kept), self._workspace.contents, self._directory
        )
        for path in sorted(kept & tree.keys() - {"/"}, reverse=True):
            if tree[path].kind == "directory":
                os.chmod(f"{self._directory}{path}", tree[path].mode)
        for path in sorted(self._withheld - kept):
            self._warn(
                Diagnostic("warning", "workspace.withheld", f"{path[1:]} was not retained, and is missing")
            )

    def _matches(self, real: str, status: os.stat_result, entry: Entry) -> bool:
        if _kind(status) != entry.kind or entry.kind == "directory":
            return _kind(status) == entry.kind
        if entry.kind == "symlink":
            return os.readlink(real) == entry.target
        if (stat.S_IMODE(status.st_mode), status.st_size, status.st_mtime_ns // 10**6) != (
            entry.mode,
            entry.size,
            entry.mtime,
        ):
            return False
        with open(real, "rb") as file:
            chunks = self._workspace.contents.manifest(entry.manifest or "").chunks
            return all(sha256(file.read(chunk.size)) == chunk.hash for chunk in chunks)


class _Unfit(Exception):
    pass


def _kind(status: os.stat_result) -> str | None:
    return {stat.S_IFDIR: "directory", stat.S_IFREG: "file", stat.S_IFLNK: "symlink"}.get(
        stat.S_IFMT(status.st_mode)
    )


def _inside(arguments: JsonObject) -> str | None:
    path = posixpath.normpath(posixpath.join(arguments.get("directory", "."), arguments["path"]))
    return None if path.split("/")[0] in ("", "..") else "/" + path
