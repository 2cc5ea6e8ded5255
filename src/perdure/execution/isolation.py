"""Keeps an isolated run's private directory and its Workspace alike.

The directory is restored from the Workspace before the first live step uses it, and scanned for changes after
each step. A changed file is retained in one of three ways: in clear, sealed if it may hold a secret, or not
at all if it cannot be read or sealed.
"""

import contextlib
import functools
import mmap
import os
import posixpath
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal

from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject, is_unicode, sha256
from perdure.errors import Diagnostic
from perdure.execution import sealed_files
from perdure.execution.sealed_files import SealedFile
from perdure.execution.sealed_values import Sealer
from perdure.execution.workspace_sync import Changes, WorkspaceSync
from perdure.journal.file_changes import Change, Entry
from perdure.journal.state import Progress
from perdure.secrets import credentials
from perdure.secrets.masking import Secrets
from perdure.store.local import disk
from perdure.store.workspace import extract, trees
from perdure.store.workspace.sealed_contents import ContentsWithSealed
from perdure.store.workspace.workspace import Workspace
from perdure.temporary import remove_tree

# File times come from a coarse clock, so a file that has only just changed may change again unnoticed.
_TICK_NS = 20 * 10**6
_COARSE_TICK_NS = 2 * 10**9

_KINDS: dict[int, Literal["directory", "file", "symlink"]] = {
    stat.S_IFDIR: "directory",
    stat.S_IFREG: "file",
    stat.S_IFLNK: "symlink",
}


class IsolatedWorkspaceSync(WorkspaceSync):
    def __init__(
        self,
        workspace: Workspace,
        secrets: Secrets,
        sealer: Sealer,
        directory: Path,
        progress: Progress,
        warn: Callable[[Diagnostic], None],
    ) -> None:
        super().__init__(workspace, secrets, sealer)
        self._directory = directory
        self._warn = warn
        self._is_ready = False
        self._signatures: dict[str, tuple[int, ...]] = {}
        """By path, what `stat` said at the last scan."""
        self._sealed_files = sealed_files.unseal(progress.sealed_files, sealer)
        for file in self._sealed_files.values():
            secrets.learn(*file.secrets)
        self._opaque: dict[int, set[str]] = {}
        """By their size, the digests of sealed contents in which no secret is known. A copy is sealed too."""
        for file in self._sealed_files.values():
            self._note_if_opaque(file)
        self._unretained = progress.withheld - {file.shown for file in self._sealed_files.values()}
        """The files that only the directory has, if anything does. They may hold a secret of any kind."""

    @property
    def awaits_decisions(self) -> bool:
        return not self._is_ready

    def prepare(self, *, as_it_is: bool = False) -> None:
        """Restores the directory. That waits until now, since the files that a step left when it was cut
        off are kept if an operator resolves it as done. A step that cannot wait takes it `as_it_is`."""
        self._is_ready |= as_it_is and self._directory.is_dir()
        if not self._is_ready:
            with disk.storage_errors():
                self._restore()
            self._is_ready = True

    def put_away(self) -> None:
        """Leaves no secret in clear in the store while the run waits. The next `prepare` restores them.

        No step may be under way or in doubt.
        """
        if self._sealed_files and not self._unretained:
            with contextlib.suppress(OSError):
                self._remove_all_but(lambda path, status: False)
            self._is_ready = False

    def after_process(self, *, is_secret: bool = False) -> Changes:
        if not self._is_ready:
            return ()
        with disk.storage_errors(), contextlib.ExitStack() as modes:
            disk.make_folder(self._directory, durable=False)
            found = dict(self._walk(modes))
            # Removing a folder removes what is in it.
            changes = [
                Change(path)
                for path in self._workspace.tree
                if path not in found and path != "/"
                if posixpath.dirname(path) in found or path.count("/") == 1
            ]
            withheld = [*self._sealed_files, *self._unretained]
            changes += (self._forget(path) for path in withheld if path not in found)
            changed = (
                self._change(path, status, modes, is_secret=is_secret) for path, status in found.items()
            )
            changes += filter(None, changed)
        return self._applied(changes)

    def after_resolved_done(self, *, is_secret: bool) -> Changes:
        self._is_ready |= self._directory.is_dir()
        if not self._is_ready:
            message = (
                "whatever files the step that was cut off had changed are not here, and are not retained"
            )
            self._warn(Diagnostic("warning", "workspace.missing", message))
        return self.after_process(is_secret=is_secret)

    def after_file(self, arguments: JsonObject, now: float) -> Changes:
        """Scans only the file and the folders above it. A whole scan for each write would be quadratic."""
        named = self._directory / arguments.get("directory", ".") / arguments["path"]
        is_link_itself = arguments.get("operation") == "delete"
        real = (
            Path(os.path.realpath(named.parent), named.name)
            if is_link_itself
            else Path(os.path.realpath(named))
        )
        changes: list[Change | None] = []
        with disk.storage_errors(), contextlib.ExitStack() as modes:
            for place in reversed([p for p in (real, *real.parents) if self._directory in p.parents]):
                path = "/" + place.relative_to(self._directory).as_posix()
                if os.path.lexists(place):
                    changes.append(self._change(path, place.lstat(), modes))
                else:
                    inside = [other for other in self._sealed_files if other.startswith(f"{path}/")]
                    changes += map(self._forget, [*inside, path])
        return self._applied([change for change in changes if change])

    def _walk(self, modes: contextlib.ExitStack) -> Iterator[tuple[str, os.stat_result]]:
        """Parents come first. Sockets and pipes cannot be kept, and are passed over."""
        folders = [""]
        for folder in folders:
            with (
                contextlib.suppress(FileNotFoundError, PermissionError),
                os.scandir(f"{self._directory}{folder}") as listing,
            ):
                for item in listing:
                    with contextlib.suppress(FileNotFoundError):
                        path, status = f"{folder}/{item.name}", item.stat(follow_symlinks=False)
                        if stat.S_ISDIR(status.st_mode):
                            folders.append(path)
                            _allow_reading(item.path, status, 0o500, modes)
                        if stat.S_IFMT(status.st_mode) in _KINDS:
                            yield path, status

    def _forget(self, path: str) -> Change:
        self._unretained.discard(path)
        sealed = self._sealed_files.pop(path, None)
        return Change(sealed.shown if sealed else self._shown(path))

    def _change(
        self, path: str, status: os.stat_result, modes: contextlib.ExitStack, *, is_secret: bool = False
    ) -> Change | None:
        signature = status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        is_known = path in self._workspace.tree or path in self._sealed_files or path in self._unretained
        if is_known and self._signatures.get(path) == signature:
            return None
        tick = _TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
        self._signatures[path] = signature if status.st_ctime_ns < time.time_ns() - tick else ()
        real = f"{self._directory}{path}"
        try:
            entry = self._entry_of(path, status)
            if entry.kind != "file":
                return self._retain(entry, None, is_secret=False)
            _allow_reading(real, status, 0o400, modes)
            with open(real, "rb") as file:
                return self._retain(entry, file, is_secret=is_secret or bool(self._secrets.sealed.unopened))
        except (PermissionError, FileNotFoundError, ValueError):
            return self._leave_out(path, "it cannot be read")

    def _entry_of(self, path: str, status: os.stat_result) -> Entry:
        """Describes a file, except for its manifest."""
        kind, mode = _KINDS[stat.S_IFMT(status.st_mode)], stat.S_IMODE(status.st_mode)
        mtime = status.st_mtime_ns // 10**6
        if kind == "symlink":
            return Entry(path, kind, 0o777, mtime, target=os.readlink(f"{self._directory}{path}"))
        if kind == "file":
            return Entry(path, kind, mode, mtime, status.st_size)
        sealed = self._sealed_files.get(path)
        before = sealed.entry if sealed else self._workspace.tree.get(path)
        return Entry(path, kind, mode, before.mtime if before and before.kind == kind else mtime)

    def _retain(self, entry: Entry, file: BinaryIO | None, *, is_secret: bool) -> Change | None:
        """Retains a file, a folder or a link, in clear or sealed. Returns None if it has not changed."""

        def content() -> Iterator[bytes]:
            if file:
                file.seek(0)
                yield from iter(functools.partial(file.read, trees.CHUNK_BYTES), b"")

        path, name = entry.path, f"{entry.path} {entry.target}"
        sealed, found_secrets = self._sealed_files.get(path), self._secrets.found_in(os.fsencode(name))
        if file and entry.size:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                found_secrets |= self._secrets.found_in(whole)
        before = self._workspace.tree.get(path)
        if (
            is_secret
            and not found_secrets
            and before
            and self._matches(before, os.lstat(f"{self._directory}{path}"))
        ):
            return None
        if file and entry.size and not found_secrets:
            is_short = entry.size <= credentials.LONGEST_WORD
            if is_secret and is_short and (word := credentials.lone_word(b"".join(content()))):
                self._secrets.learn(word)
                found_secrets = {word}
            elif not is_secret and (digests := self._opaque.get(entry.size)):
                is_secret = sealed_files.digest_of(content()) in digests
        # Where nothing says which part of a file is the secret, no change to it can be taken to remove that.
        is_opaque = is_secret or path in self._unretained or (sealed and not sealed.secrets)
        # A name that is masked stays so, or the journal would have two paths for one file.
        has_hidden_name = not is_unicode(name) or (sealed and sealed.shown != path)
        if not (found_secrets or has_hidden_name or (file and is_opaque)):
            if file:
                entry = self._workspace.file(path, content(), entry.mode, entry.mtime)
            self._sealed_files.pop(path, None)
            self._unretained.discard(path)
            return None if entry == before else Change(path, entry)
        return self._seal(entry, content, found_secrets)

    def _seal(
        self, entry: Entry, content: Callable[[], Iterator[bytes]], found_secrets: set[str]
    ) -> Change | None:
        path, digest = entry.path, sealed_files.digest_of(content())
        sealed = self._sealed_files.get(path)
        if sealed and (replace(sealed.entry, manifest=None), sealed.digest) == (entry, digest):
            return None
        shown = sealed.shown if sealed else self._shown(path)
        new = SealedFile(entry, shown, digest, tuple(sorted(found_secrets)))
        if (stored := sealed_files.seal(new, content(), self._sealer)) is None:
            return self._leave_out(path, "it holds a secret, and there is no key to seal it with")
        self._sealed_files[path] = stored
        self._note_if_opaque(stored)
        self._unretained.discard(path)
        return Change(shown, withheld=True, sealed=stored.item)

    def _note_if_opaque(self, file: SealedFile) -> None:
        if file.entry.size and not file.secrets:
            self._opaque.setdefault(file.entry.size, set()).add(file.digest)

    def _leave_out(self, path: str, why: str) -> Change | None:
        if path in self._unretained:
            return None
        shown = self._forget(path).path
        self._unretained.add(path)
        self._warn(Diagnostic("warning", "workspace.withheld", f"{shown[1:]} is not retained: {why}"))
        return Change(shown, withheld=True)

    def _restore(self) -> None:
        tree = sealed_files.whole_tree(self._workspace.tree, self._sealed_files.values())
        disk.make_folder(self._directory, durable=False)
        kept = self._remove_all_but(
            lambda path, status: (
                path in self._unretained or (path in tree and self._matches(tree[path], status))
            )
        )
        contents = ContentsWithSealed(self._workspace.contents, self._sealer.content)
        extract.create((tree[path] for path in tree.keys() - kept - {"/"}), contents, self._directory)
        for path in sorted(kept & tree.keys(), reverse=True):
            if tree[path].kind == "directory":
                os.chmod(f"{self._directory}{path}", tree[path].mode)
        for path in sorted(self._unretained - kept):
            self._warn(
                Diagnostic("warning", "workspace.withheld", f"{path[1:]} was not retained, and is missing")
            )

    def _remove_all_but(self, is_kept: Callable[[str, os.stat_result], bool]) -> set[str]:
        """Returns the paths that stay. The folders among them are left writable."""
        kept, folders = set(), [""]
        for folder in folders:
            for name in os.listdir(f"{self._directory}{folder}"):
                path = f"{folder}/{name}"
                real = f"{self._directory}{path}"
                is_folder = stat.S_ISDIR((status := os.lstat(real)).st_mode)
                if is_folder:
                    os.chmod(real, 0o700)
                if is_kept(path, status):
                    kept.add(path)
                    if is_folder:
                        folders.append(path)
                elif is_folder:
                    remove_tree(Path(real))
                else:
                    os.unlink(real)
        return kept

    def _matches(self, entry: Entry, status: os.stat_result) -> bool:
        """Whether the file is as `entry` says. A sealed file is quicker to rewrite than to compare."""
        real = f"{self._directory}{entry.path}"
        if _KINDS.get(stat.S_IFMT(status.st_mode)) != entry.kind:
            return False
        if entry.kind != "file":
            return entry.kind == "directory" or os.readlink(real) == entry.target
        found = stat.S_IMODE(status.st_mode), status.st_size, status.st_mtime_ns // 10**6
        if found != (entry.mode, entry.size, entry.mtime) or entry.path in self._sealed_files:
            return False
        with contextlib.suppress(PermissionError), open(real, "rb") as file:
            chunks = self._workspace.contents.manifest(entry.manifest or "").chunks
            return all(sha256(file.read(chunk.size)) == chunk.hash for chunk in chunks)
        return False


def _allow_reading(real: str, status: os.stat_result, bits: int, modes: contextlib.ExitStack) -> None:
    """Lets the owner read what a command has closed to everyone, until `modes` puts the mode back."""
    if status.st_mode & bits != bits:
        with contextlib.suppress(PermissionError):
            os.chmod(real, stat.S_IMODE(status.st_mode) | bits)
            modes.callback(os.chmod, real, stat.S_IMODE(status.st_mode))
