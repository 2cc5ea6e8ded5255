"""Completes a node's key with all that the node does not declare, and finds and writes its checkpoint."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from perdure.builds import python_imports
from perdure.builds.cache import Cache
from perdure.builds.conditions import Conditions, VariableDigests, data_read, variables_read
from perdure.builds.undeclared_files import UndeclaredFiles
from perdure.definition.canonical_json import Json, sha256
from perdure.languages.graph.reports import Product
from perdure.languages.graph.tasks import digest


class CacheKey(Struct, frozen=True):
    """A node's cache key, as three digests."""

    node: str
    """The digest of its declarations, its inputs, and its variables and programs."""
    own_files: str
    shared_files: str

    @property
    def text(self) -> str:
        return digest([self.node, self.own_files, self.shared_files])


class Checkpoints:
    def __init__(
        self,
        cache: Cache,
        undeclared: UndeclaredFiles,
        variables: VariableDigests,
        folder: Path,
        listed: Mapping[str, bytes],
        *,
        dry: bool,
    ) -> None:
        """`listed` is what `workflow.files` has, which even a hermetic node is given."""
        self._listed = digest({path: sha256(content) for path, content in listed.items()})
        self._listed_paths = listed.keys()
        self.undeclared = undeclared
        self._cache = cache
        self._variables = variables
        self._folder = folder
        self._dry = dry
        self._current_keys: dict[str, CacheKey] = {}
        """By node, the key of the checkpoint that this execution has reused or written."""

    def begin_pass(self) -> "LookupPass":
        """Raises OSError if the cache cannot be used."""
        return LookupPass(self._cache.salt().hex(), self.undeclared.look(), self._folder)

    def key(self, step: str, declared: object, variables: Iterable[str], now: "LookupPass") -> CacheKey:
        named = self.undeclared.implied[step]
        values = self._variables.digest({*variables, *named.variables}, now.salt)
        programs = {name: self._program(path, now) for name, path in named.programs.items()}
        node = digest([now.salt, declared, values, programs, self._listed])
        return CacheKey(node, self.undeclared.own(step), self.undeclared.shared(step))

    def find(self, step: str, key: CacheKey, now: "LookupPass") -> Product | None:
        """Returns the node's cached product, if any. Raises OSError if its checkpoint is damaged."""

        def holds(conditions: Conditions) -> bool:
            return (
                conditions.values == self._variables.digest(conditions.variables, now.salt)
                and conditions.left.items() <= self.undeclared.left_by(step).items()
                and conditions.content == self._content(conditions.data, now)
                and not now.changed_imports(conditions.imports)
            )

        if product := self._cache.checkpoint(step, key.text, holds, using=not self._dry):
            self._current_keys[step] = key
        return product

    def save(
        self,
        step: str,
        key: CacheKey,
        product: Product,
        imports: Json,
        secrets: Iterable[str],
        now: "LookupPass",
    ) -> None:
        names = tuple(sorted({*variables_read(imports), *secrets}))
        values = self._variables.digest(names, now.salt)
        data = tuple(self._uncovered(step, imports))
        left, content = self.undeclared.left_by(step), self._content(data, now)
        self._cache.save(step, key.text, product, Conditions(imports, names, values, left, data, content))
        self._current_keys[step] = key

    def changed_data(self, step: str, imports: Json) -> list[str]:
        """The files outside its key that have changed since a Python action read them."""
        if not (paths := self._uncovered(step, imports)):
            return []
        from perdure.connectors.python.import_reports import is_as_read

        marks = data_read(imports)
        return [path for path in paths if not is_as_read(self._folder / path, marks[path])]

    def _uncovered(self, step: str, imports: Json) -> list[str]:
        return self.undeclared.uncovered(step, data_read(imports).keys() - self._listed_paths)

    def _content(self, paths: Iterable[str], now: "LookupPass") -> str:
        found = {}
        for path in paths:
            with contextlib.suppress(OSError):
                whole = os.path.join(self._folder, path)
                found[path] = self.undeclared.fingerprints.of_undeclared(whole, os.stat(whole))
        return sha256(os.fsencode(repr([now.salt, found]))) if found else ""

    def close(self) -> None:
        """Copies checkpoints to their new keys, since a file that has turned out to be a log has left every
        key."""
        self.undeclared.close()
        for step, key in self._current_keys.items() if self.undeclared.is_untouched else ():
            if (shared := self.undeclared.shared(step)) != key.shared_files:
                with contextlib.suppress(OSError):
                    self._cache.copy_checkpoint(
                        step, key.text, CacheKey(key.node, key.own_files, shared).text
                    )

    def _program(self, path: str, now: "LookupPass") -> object:
        if path not in now.programs:
            now.programs[path] = None
            with contextlib.suppress(OSError):
                content = self.undeclared.fingerprints.digest(path, os.stat(path))
                now.programs[path] = digest([content, *python_imports.libraries_of(path)])
        return now.programs[path]


class LookupPass:
    """One look at the files and programs, which serves the lookups of many nodes."""

    def __init__(self, salt: str, moment: int, folder: Path) -> None:
        self.salt = salt
        self.moment = moment
        self.programs: dict[str, str | None] = {}
        self._folder = folder

    def changed_imports(self, imports: Json) -> list[str]:
        return [] if imports is None else self._checker(imports)

    @functools.cached_property
    def _checker(self) -> Callable[[Json], list[str]]:
        from perdure.connectors.python.import_reports import ImportChecker

        return ImportChecker(self._folder).changed
