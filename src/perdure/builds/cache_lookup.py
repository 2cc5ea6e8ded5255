"""Looks at what a node reads, works out its cache key, and finds its checkpoint."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.builds.cache import Cache
from perdure.builds.checkpoints import CacheKey, Checkpoints, LookupPass
from perdure.builds.digests import FileDigest, is_executable, listing, measure, opened
from perdure.builds.fingerprints import Fingerprints
from perdure.builds.folder_walk import IGNORE_FILE
from perdure.builds.secret_files import holds_secret
from perdure.connectors.shell import tool_versions
from perdure.definition.canonical_json import sha256
from perdure.engine import withheld
from perdure.journal.graph_reports import File, Remark
from perdure.languages.graph import keys, media
from perdure.languages.graph.reports import LookupResult, Product, Wanted
from perdure.languages.graph.tasks import digest
from perdure.secrets.masking import Secrets


class _Unusable(Exception):
    """A source or a tool cannot be used. The arguments are a code and a message."""


class _LastLookup(Struct, frozen=True):
    """How things stood when a node was last looked up."""

    key: CacheKey
    moment: int
    modified: dict[str, int]
    """The times of its sources."""


class Lookup:
    def __init__(
        self,
        folder: Path,
        cache: Cache | None,
        environment: Mapping[str, str],
        ignored: Iterable[Path],
        *,
        checkpoints: Checkpoints | None = None,
        secrets: Secrets | None = None,
        dry: bool = False,
    ) -> None:
        """If it is `dry`, it writes nothing and runs nothing. A folder source leaves out what
        is `ignored`."""
        self.ignored = frozenset(map(os.path.realpath, ignored))
        self._folder = folder
        self._cache = cache
        self._environment = environment
        self._dry = dry
        self._checkpoints = checkpoints
        self._secrets = secrets
        self._fingerprints = checkpoints.undeclared.fingerprints if checkpoints else Fingerprints()
        self._looks: dict[str, _LastLookup] = {}
        self._modified: dict[str, int] = {}
        self._tools: dict[tuple[object, ...], str] = {}

    def find(
        self, requests: Sequence[Wanted], products: Mapping[str, Product], is_wanted: Callable[[], bool]
    ) -> dict[str, LookupResult]:
        """Looks nodes up in plan order, and skips any that uses a product which is not known yet."""
        known, found = dict(products), {}
        now = self._checkpoints.begin_pass() if self._checkpoints else None
        for wanted in requests:
            if is_wanted() and all(step in known for step, _ in wanted.uses):
                try:
                    found[wanted.step] = result = self._find_one(wanted, known, now)
                except _Unusable as error:
                    found[wanted.step] = result = LookupResult(fault=Remark(*error.args))
                if result.hit:
                    needed = (known[step] for step in sorted({step for step, _ in wanted.uses}))
                    known[wanted.step] = (
                        replace(result.hit, behind=keys.behind(needed)) if wanted.is_chained else result.hit
                    )
        return found

    def key_after_run(
        self, wanted: Wanted, products: Mapping[str, Product], found: LookupResult, now: LookupPass
    ) -> CacheKey | str:
        """The key for the checkpoint of a node that has just run, or why it can have none."""
        assert self._checkpoints is not None
        changed = "A source, variable or tool changed after it was looked at"
        try:
            _, key = self._keyed(wanted, products, now)
        except _Unusable:
            return changed
        # Without a look in this execution, the key comes from the journal, and so from another time.
        if key is None or (look := self._looks.get(wanted.step)) is None:
            return key if key and key.text == found.key else changed
        if key.node != look.key.node or not look.modified.items() <= self._modified.items():
            return changed
        if paths := self._checkpoints.undeclared.touched_since(look.moment, wanted.step):
            return f"{paths[0]} changed while it ran (if a node writes that file, list it in {IGNORE_FILE})"
        return key

    def changed(self, sources: Mapping[str, File]) -> list[str]:
        """The paths of the sources that are no longer as they were found."""
        return [file.path for name, file in sources.items() if not self._is_current(name, file)]

    def _is_current(self, name: str, file: File) -> bool:
        try:
            return self._source(name, file.path).digest == file.digest
        except _Unusable:
            return False

    def _find_one(self, wanted: Wanted, known: Mapping[str, Product], now: LookupPass | None) -> LookupResult:
        found, key = self._keyed(wanted, known, now)
        if not (key and now and self._checkpoints):
            return found
        modified = {path: self._modified[path] for path in wanted.sources.values() if path in self._modified}
        self._looks[wanted.step] = _LastLookup(key, now.moment, modified)
        try:
            return replace(found, key=key.text, hit=self._checkpoints.find(wanted.step, key, now))
        except OSError as error:
            return replace(found, key=key.text, damage=str(error.strerror))

    def _keyed(
        self, wanted: Wanted, known: Mapping[str, Product], now: LookupPass | None
    ) -> tuple[LookupResult, CacheKey | None]:
        sources = {name: self._source(name, path) for name, path in wanted.sources.items()}
        programs = {name: self._tool(name, wanted.environment) for name in wanted.tools}
        used: object = (
            keys.behind(known[step] for step, _ in wanted.uses)
            if wanted.is_foreign
            else [keys.used(known[step], name) for step, name in wanted.uses]
        )
        found = LookupResult(
            wanted.configuration,
            sources,
            {tool_versions.name_of(name): identity for name, identity in programs.items()},
        )
        if not (wanted.cached and now and self._checkpoints) or withheld.origin(used):
            return found, None
        read = {name: (file.digest, file.executable) for name, file in sources.items()}
        return found, self._checkpoints.key(
            wanted.step, [wanted.configuration, read, used, programs], wanted.env, now
        )

    def _source(self, name: str, path: str) -> File:
        real = os.path.join(self._folder, path)
        try:
            if stat.S_ISDIR((status := os.stat(real)).st_mode):
                return self._folder_source(real, path)
            measured, self._modified[path] = self._measured(real, status), status.st_mtime_ns
            if self._cache and self._is_to_be_kept(real, measured.digest):
                measured = self._cache.put(opened(real))
        except OSError as error:
            raise _Unusable(
                "node.sources.unreadable", f"Cannot read the source {name}, {path}: {error.strerror}"
            ) from None
        return File(path, measured.digest, measured.size, media.media_type_of(path), measured.executable)

    def _is_to_be_kept(self, real: str, digest: str) -> bool:
        """Only evidence refers to the copy of a source, so a source that holds a secret is not copied."""
        if self._dry or not self._cache or os.path.exists(self._cache.path(digest)):
            return False
        return not (self._secrets and holds_secret(real, self._secrets))

    def _folder_source(self, real: str, path: str) -> File:
        content = listing(real, self.ignored)
        if self._cache and not self._dry and not os.path.exists(self._cache.path(sha256(content))):
            with tempfile.TemporaryFile() as file:
                file.write(content)
                file.seek(0)
                self._cache.put(file)
        return File(path, sha256(content), len(content), media.FOLDER)

    def _measured(self, real: str, status: os.stat_result) -> FileDigest:
        """A large file is read only when it has changed."""
        if status.st_size < limits.MIB or not stat.S_ISREG(status.st_mode):
            return measure(opened(real))
        return FileDigest(self._fingerprints.digest(real, status), status.st_size, is_executable(status))

    def _tool(self, name: str, own: Mapping[str, str]) -> str:
        """A program is known by its file, and a command such as `node --version` by that and its output."""
        environment = {**self._environment, **own} if own else self._environment
        try:
            real = tool_versions.locate(name, self._folder, environment)
            content = self._measured(real, os.stat(real)).digest
            if not tool_versions.is_command(name):
                return content
            if self._dry:
                raise _Unusable(
                    "node.tools.unasked",
                    f"a dry run does not ask {tool_versions.name_of(name)} for its version",
                )
            if (asked := (name, content, *own.items())) not in self._tools:
                self._tools[asked] = digest([content, tool_versions.ask(name, self._folder, environment)])
            return self._tools[asked]
        except OSError as error:
            raise _Unusable(
                "node.tools.unusable", f"Cannot use the tool {tool_versions.name_of(name)}: {error.strerror}"
            ) from None


def look_up_tools(
    tools: tuple[str, ...], folder: Path, environment: Mapping[str, str], own_variables: dict[str, str]
) -> LookupResult:
    """Identifies a node's tools on a worker, which has no cache. The result has only `tools` or a `fault`."""
    wanted = Wanted("", "", {}, (), tools, (), False, own_variables)
    return Lookup(folder, None, environment, ()).find([wanted], {}, lambda: True)[""]
