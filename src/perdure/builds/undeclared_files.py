"""The files that nodes may read without declaring them: those beside the graph, and those that scripts name.

A key takes two digests from here. One is shared, and covers the folder. The other is a node's own, and covers
the files that it names and those that earlier nodes have left for it.

The folder is looked at before the first node, and again after nodes have run. What has changed by then is
either a leftover of those nodes or an edit, and a node that may have seen an edit gets no checkpoint.
"""

import contextlib
import functools
import json
import os
import threading
import time
from collections.abc import Collection, Container, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from perdure.builds import leftovers
from perdure.builds.cache import Cache
from perdure.builds.fingerprints import Fingerprints
from perdure.builds.folder_walk import FolderWalk
from perdure.builds.implied_dependencies import Dependencies, DependencyFinder
from perdure.builds.leftovers import Leftover
from perdure.builds.scanning import FileState, FolderScanner
from perdure.definition.canonical_json import sha256
from perdure.languages.common import order
from perdure.languages.graph.tasks import Task
from perdure.store.local import disk


class _Memory(Struct):
    """What the cache remembers of the folder from one build to the next."""

    leftovers: dict[str, Leftover] = {}
    running_since: int | None = None
    """Set while a build has nodes under way, and so after a crash."""


class BuildRun(Struct, frozen=True):
    """The run that carries a build out."""

    id: str
    started: float
    baseline: Path
    """Where it keeps what it first saw of the files."""


class UndeclaredFiles:
    def __init__(
        self,
        folder: Path,
        tasks: Mapping[str, Task],
        walk: FolderWalk,
        cache: Cache,
        environment: Mapping[str, str],
        run: BuildRun | None,
    ) -> None:
        """Without a `run` it serves a dry run, and writes nothing."""
        self._folder = os.path.realpath(folder)
        self._tasks = tasks
        self._walk = walk
        self._cache = cache
        self._run = run
        self._finder = DependencyFinder(folder, environment)
        self._lock = threading.RLock()
        self._memory = _Memory()
        self._seen: dict[str, FileState] | None = None
        self._walked: set[str] = set()
        """The files that are or were in the shared digest, but for leftovers."""
        self._shared: str | None = None
        self._begun: set[str] = set()
        self._running: set[str] = set()
        self._ended: set[str] = set()
        """The nodes that have ended since the last look."""
        self._touched: list[str] = []
        """In order, each file that was written during this execution, and not by a node for certain."""
        self._edited: set[str] = set()
        """The touched files whose content has changed, and that no script has written."""
        self._edited_while_stopped: set[str] = set()
        self._descendants = functools.cache(lambda step: order.closure(self._dependents, [step]) - {step})

    @functools.cached_property
    def implied(self) -> dict[str, Dependencies]:
        return {step: self._finder.of(task) for step, task in self._tasks.items()}

    @functools.cached_property
    def fingerprints(self) -> Fingerprints:
        return Fingerprints(self._recalled("digests", dict[str, list[Any]]))

    def began(self, step: str) -> None:
        with self._lock:
            if self._seen is None:
                self.look()
            self._begun.add(step)
            self._running.add(step)
            if self._memory.running_since is None:
                self._memory.running_since = time.time_ns()
                self._remember("leftovers", self._memory)

    def ended(self, step: str) -> None:
        with self._lock:
            self._ended |= self._running & {step}
            self._running.discard(step)

    def look(self, *, is_last: bool = False) -> int:
        """Brings everything up to date. Returns a moment to give to `touched_since`.

        The last look reads the whole folder, since no system reports a change made from another machine.
        """
        with self._lock:
            if self._seen is None:
                self._first_look()
            elif self._running or self._ended or (is_last and self._begun):
                self._look_again(self._seen, is_thorough=is_last)
            return len(self._touched)

    def close(self) -> None:
        with self._lock:
            if self._seen is None:
                return
            self.look()
            self._walk.close()
            if self._memory.running_since is not None:
                self._memory.running_since = None
                self._remember("leftovers", self._memory)
            if self.fingerprints.has_changes:
                self._remember("digests", self.fingerprints.used)

    def shared(self, step: str) -> str:
        """The digest of the folder, which is in the key of every node that is not hermetic."""
        if self._tasks[step].hermetic:
            return ""
        with self._lock:
            if self._shared is None:
                self._shared = _digest(self._fingerprints_of(self._walked - self._memory.leftovers.keys()))
            return self._shared

    def own(self, step: str) -> str:
        """The digest of the files that a node names, and of those that earlier nodes have left for it."""
        with self._lock:
            left = {
                f"{writer} {path}": fingerprint
                for path, leftover in ({} if self._tasks[step].hermetic else self._memory.leftovers).items()
                for writer, fingerprint in ({} if leftover.is_log else leftover.writers).items()
                if self._is_before(writer, step)
            }
            named = self._fingerprints_of(self._named_by(step))
            return _digest([named, left]) if named or left else ""

    def left_by(self, step: str) -> dict[str, str]:
        """What a node has left that later nodes may read. Its checkpoint holds only while that is there."""
        with self._lock:
            writer, kept = self._writer(step), self._memory.leftovers if step in self._dependents else {}
            return {
                path: leftover.writers[writer]
                for path, leftover in kept.items()
                if writer in leftover.writers and not leftover.is_log
            }

    def uncovered(self, step: str, paths: Collection[str]) -> list[str]:
        """The files among `paths` that neither of the node's digests covers, nor its sources."""
        with self._lock:
            sources = tuple(f"{source}/" for source in self._tasks[step].sources.values())
            return sorted(
                path
                for path in set(paths).difference(self._covered(step, paths), self._memory.leftovers)
                if not (
                    f"{path}/".startswith(sources)
                    or "__pycache__/" in path
                    or self._walk.is_in_own_ignore_file(path)
                )
            )

    def touched_since(self, moment: int, step: str) -> list[str]:
        """The files in a node's key that have been written since `look` returned that moment."""
        with self._lock:
            return self._covered(step, self._touched[moment:])

    def outdated(self, step: str) -> list[str]:
        """The files whose change since the node ran, or while it did, makes its result unfit to publish.

        A node may itself change or remove a file, so that counts only for one that it evidently reads.
        """
        with self._lock:
            earlier = set() if step in self._begun else self._edited_while_stopped
            implied, seen = {step: self.implied[step]}, self._seen or {}
            evident = (path for path in self._edited | earlier if leftovers.is_read(path, implied))
            return self._covered(step, [*(earlier & seen.keys()), *evident])

    @property
    def paths(self) -> list[str]:
        with self._lock:
            return list(self._seen or ())

    @property
    def is_untouched(self) -> bool:
        return not self._touched

    def _covered(self, step: str, paths: Iterable[str]) -> list[str]:
        if not (paths := set(paths)):
            return []
        named = self._named_by(step)
        is_hermetic = self._tasks[step].hermetic
        return sorted(path for path in paths if path in named or (path in self._walked and not is_hermetic))

    def _named_by(self, step: str) -> set[str]:
        """The files that a node's scripts name. A hermetic node can reach only those with absolute paths."""
        task, implied, writer = self._tasks[step], self.implied[step], self._writer(step)
        named = {
            *implied.files,
            *(path for pattern in implied.patterns for path in self._scanner.matches[pattern]),
        }
        within = {path for folder in implied.folders for path in self._scanner.matches[folder]}
        named |= within - self._memory.leftovers.keys()
        return {
            path
            for path in named.difference(task.sources.values())
            if not implied.writes(path)
            and (path.startswith("/") or not task.hermetic)
            and not ((left := self._memory.leftovers.get(path)) and writer in left.writers)
            and not self._walk.is_in_own_ignore_file(path)
        }

    def _first_look(self) -> None:
        memory = self._recalled("leftovers", _Memory) or _Memory()
        self._memory = _Memory(dict(memory.leftovers))
        self._seen = seen = self._scan(is_thorough=True)
        self._walked = set(self._scanner.walked)
        kept = self._memory.leftovers
        if run := self._run:
            recent = (path for path, state in seen.items() if state.modified >= (run.started - 1) * 1e9)
            for path in (
                candidate
                for candidate in recent
                if leftovers.ends_with_mention(self._folder, candidate, run.id)
            ):
                kept[path] = leftovers.own_output()
        if memory.running_since is not None:
            # A build was killed, at a time that is not known, so only the evident leftovers count as such.
            for path in (path for path, state in seen.items() if state.modified >= memory.running_since):
                writers = {step: implied for step, implied in self.implied.items() if implied.writes(path)}
                if writers or path in kept or leftovers.is_log(path, {}):
                    self._add_leftover(path, seen[path], writers)
        for path in [
            p for p, leftover in kept.items() if p in seen and leftovers.was_edited(leftover, seen[p])
        ]:
            del kept[path]
        self._forget_absent(seen)
        if self._memory != memory:
            self._remember("leftovers", self._memory)
        if self._run:
            self._compare_with_baseline(self._run.baseline, seen)

    def _compare_with_baseline(self, baseline: Path, seen: dict[str, FileState]) -> None:
        now = {path: state.fingerprint for path, state in seen.items() if path not in self._memory.leftovers}
        try:
            first = json.loads(baseline.read_bytes())
        except (OSError, ValueError):
            disk.make_folder(baseline.parent, durable=False)
            disk.write_private(baseline, json.dumps(now).encode())
            return
        # Any other new file may be a leftover of a node that was cut off.
        matched = {path for paths in self._scanner.matches.values() for path in paths} & now.keys()
        compared = (first.keys() | matched) - self._memory.leftovers.keys()
        self._edited_while_stopped = {path for path in compared if first.get(path) != now.get(path)}
        self._walked |= self._edited_while_stopped - now.keys()

    def _look_again(self, before: dict[str, FileState], *, is_thorough: bool) -> None:
        running = {step: self.implied[step] for step in self._running | self._ended}
        self._ended.clear()
        kept = self._memory.leftovers
        self._seen = seen = self._scan(is_thorough=is_thorough)
        changed = [
            path for path, state in seen.items() if (old := before.get(path)) is not state and old != state
        ]
        self._walked.update(path for path in changed if path in self._scanner.walked)
        gone, known = before.keys() - seen.keys(), len(kept)
        for path in changed:
            is_read = leftovers.is_read(path, running)
            if (
                path in kept
                or not (path in self._walked or is_read or self._had_content(path, before))
                or leftovers.is_written_by_nodes(path, running, before, kept)
            ):
                self._add_leftover(path, seen[path], running)
            elif path not in before or before[path].fingerprint != seen[path].fingerprint:
                self._touched.append(path)
                if not any(path in implied.written for implied in running.values()):
                    self._edited.add(path)
            elif is_read:
                self._touched.append(path)  # It was put back, and the node may have read something else.
        self._touched += gone - kept.keys()
        if known != len(kept) or any(path in kept for path in changed):
            self._remember("leftovers", self._memory)
        if gone or known != len(kept) or any(path not in kept for path in changed):
            self._shared = None

    def _had_content(self, path: str, before: Mapping[str, FileState]) -> bool:
        """Whether a named file was one that a person may edit, rather than an empty or a generated one."""
        return path in before and before[path].size > 0 and not self._walk.is_ignored(path)

    def _add_leftover(self, path: str, now: FileState, running: Mapping[str, Dependencies]) -> None:
        new = Leftover("", 0, leftovers.is_log(path, running))
        leftover = self._memory.leftovers.setdefault(path, new)
        leftover.fingerprint, leftover.size = now.fingerprint, now.size
        writers = [step for step, implied in running.items() if implied.writes(path)] or running
        leftover.writers |= dict.fromkeys(map(self._writer, writers), now.fingerprint)

    def _forget_absent(self, seen: Container[str]) -> None:
        """Another graph in the folder may have leftovers that this one's walk leaves out."""
        for path in list(self._memory.leftovers):
            if path not in seen and not os.path.exists(os.path.join(self._folder, path)):
                del self._memory.leftovers[path]

    def _scan(self, *, is_thorough: bool) -> dict[str, FileState]:
        seen = self._scanner.scan(is_thorough=is_thorough)
        for path in self._scanner.redirected:
            self._memory.leftovers[path] = leftovers.own_output()
        return seen

    def _fingerprints_of(self, paths: Iterable[str]) -> dict[str, str]:
        seen = self._seen or {}
        return {path: seen[path].fingerprint for path in paths if path in seen}

    @functools.cached_property
    def _scanner(self) -> FolderScanner:
        only_named = all(task.hermetic for task in self._tasks.values())
        implied = self.implied.values()
        return FolderScanner(self._walk, self._folder, implied, self.fingerprints, only_named=only_named)

    @functools.cached_property
    def _dependents(self) -> dict[str, list[str]]:
        return dict(order.dependents({step: task.needs for step, task in self._tasks.items()}))

    def _writer(self, step: str) -> str:
        """Graphs in one folder share what is remembered of it."""
        return f"{self._cache.workflow_id}.{step}"

    def _is_before(self, writer: str, step: str) -> bool:
        workflow_id, _, node = writer.partition(".")
        return workflow_id == self._cache.workflow_id and step in self._descendants(node)

    def _recalled(self, kind: str, shape: Any) -> Any:
        with contextlib.suppress(OSError, ValueError, msgspec.ValidationError):
            return msgspec.convert(
                json.loads(self._cache.recall(self._folder, kind, using=bool(self._run))), shape
            )
        return None

    def _remember(self, kind: str, value: object) -> None:
        """With Python's own JSON, which takes a file's name that is not UTF-8."""
        if self._run:
            with contextlib.suppress(OSError):
                self._cache.remember(self._folder, kind, json.dumps(msgspec.to_builtins(value)).encode())


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode())
