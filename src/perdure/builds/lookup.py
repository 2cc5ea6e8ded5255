"""Looks at what a node reads, works out its cache key, and finds its checkpoint."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from perdure import limits
from perdure.builds.cache import Cache
from perdure.builds.digests import Measure, listing, measure, opened
from perdure.connectors import tools
from perdure.definition.canonical import sha256
from perdure.engine import withheld
from perdure.languages.graph import keys, media
from perdure.languages.graph.checks import Remark
from perdure.languages.graph.reports import File, Found, Product, Wanted
from perdure.languages.graph.tasks import digest


class _Unusable(Exception):
    pass


class Lookup:
    def __init__(
        self,
        folder: Path,
        cache: Cache | None,
        environment: Mapping[str, str],
        ignored: Iterable[Path],
        *,
        dry: bool = False,
    ) -> None:
        """A `dry` one writes nothing and runs nothing. A folder source leaves out what is `ignored`."""
        self.ignored = frozenset(map(os.path.realpath, ignored))
        self._folder = folder
        self._cache = cache
        self._environment = environment
        self._dry = dry
        self._large: dict[str, tuple[object, Measure]] = {}
        self._tools: dict[tuple[object, ...], str] = {}

    def find(
        self, requests: Sequence[Wanted], products: Mapping[str, Product], is_wanted: Callable[[], bool]
    ) -> dict[str, Found]:
        """In plan order. It passes over a node that uses what is neither in `products` nor found here."""
        known, found = dict(products), {}
        salt = self._salt()
        for wanted in requests:
            if is_wanted() and all(step in known for step, _ in wanted.uses):
                try:
                    found[wanted.step] = each = self._one(wanted, known, salt)
                except _Unusable as error:
                    found[wanted.step] = each = Found(fault=Remark(*error.args))
                if each.hit:
                    needed = (known[step] for step in sorted({step for step, _ in wanted.uses}))
                    known[wanted.step] = (
                        replace(each.hit, behind=keys.behind(needed)) if wanted.is_chained else each.hit
                    )
        return found

    def again(self, wanted: Wanted, products: Mapping[str, Product]) -> Found:
        """The sources and the key as they are now. Empty if a source or a tool is gone."""
        try:
            return self._keyed(wanted, products, self._salt())
        except _Unusable:
            return Found()

    def changed(self, sources: Mapping[str, File]) -> list[str]:
        """The paths of those that are no longer as they were found."""
        return [file.path for name, file in sources.items() if not self._is_current(name, file)]

    def _is_current(self, name: str, file: File) -> bool:
        try:
            return self._source(name, file.path).digest == file.digest
        except _Unusable:
            return False

    def _salt(self) -> str:
        return self._cache.salt().hex() if self._cache else ""

    def _one(self, wanted: Wanted, known: Mapping[str, Product], salt: str) -> Found:
        found = self._keyed(wanted, known, salt)
        if found.key is None or self._cache is None:
            return found
        try:
            return replace(found, hit=self._cache.checkpoint(wanted.step, found.key, using=not self._dry))
        except OSError as error:
            return replace(found, damage=str(error.strerror))

    def _keyed(self, wanted: Wanted, known: Mapping[str, Product], salt: str) -> Found:
        sources = {name: self._source(name, path) for name, path in wanted.sources.items()}
        programs = {name: self._tool(name, wanted.environment) for name in wanted.tools}
        used: object = (
            keys.behind(known[step] for step, _ in wanted.uses)
            if wanted.is_foreign
            else [keys.used(known[step], name) for step, name in wanted.uses]
        )
        found = Found(
            wanted.configuration, sources, {tools.name_of(name): each for name, each in programs.items()}
        )
        if not wanted.cached or self._cache is None or withheld.origin(used):
            return found
        variables = {
            name: os.fsencode(value) if (value := self._environment.get(name)) is not None else None
            for name in wanted.env
        }
        read = {name: (file.digest, file.executable) for name, file in sources.items()}
        return replace(found, key=digest([salt, wanted.configuration, read, used, variables, programs]))

    def _source(self, name: str, path: str) -> File:
        real = os.path.join(self._folder, path)
        try:
            if stat.S_ISDIR((status := os.stat(real)).st_mode):
                return self._folder_source(real, path)
            measured = self._measured(real, status)
            if self._cache and not self._dry and not os.path.exists(self._cache.path(measured.digest)):
                measured = self._cache.put(opened(real))
        except OSError as error:
            raise _Unusable(
                "node.sources.unreadable", f"Cannot read the source {name}, {path}: {error.strerror}"
            ) from None
        return File(path, measured.digest, measured.size, media.media_type_of(path), measured.executable)

    def _folder_source(self, real: str, path: str) -> File:
        content = listing(real, self.ignored)
        if self._cache and not self._dry and not os.path.exists(self._cache.path(sha256(content))):
            with tempfile.TemporaryFile() as file:
                file.write(content)
                file.seek(0)
                self._cache.put(file)
        return File(path, sha256(content), len(content), media.FOLDER)

    def _measured(self, real: str, status: os.stat_result) -> Measure:
        """A large file is read once an execution, unless it changes."""
        if status.st_size < limits.MIB:
            return measure(opened(real))
        mark = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if real not in self._large or self._large[real][0] != mark:
            self._large[real] = mark, measure(opened(real))
        return self._large[real][1]

    def _tool(self, name: str, own: Mapping[str, str]) -> str:
        """A program is known by its file, and a command such as `node --version` by that and its output."""
        environment = {**self._environment, **own} if own else self._environment
        try:
            real = tools.locate(name, self._folder, environment)
            content = self._measured(real, os.stat(real)).digest
            if not tools.is_command(name):
                return content
            if self._dry:
                raise _Unusable(
                    "node.tools.unasked", f"a dry run does not ask {tools.name_of(name)} for its version"
                )
            if (asked := (name, content, *own.items())) not in self._tools:
                self._tools[asked] = digest([content, tools.ask(name, self._folder, environment)])
            return self._tools[asked]
        except OSError as error:
            raise _Unusable(
                "node.tools.unusable", f"Cannot use the tool {tools.name_of(name)}: {error.strerror}"
            ) from None
