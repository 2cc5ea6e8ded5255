"""A runbook's files, parsed and checked, and the catalog that finds a component's file by its name."""

import contextlib
import re
from collections.abc import Mapping

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.definition.descriptor import source_hash
from perdure.engine.catalog import Actions
from perdure.errors import Position, WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.json_schema import Schema
from perdure.languages.common.source import Source
from perdure.languages.loader import BundleFolder, Called, ComponentSearch
from perdure.languages.runbook.checker import Checker
from perdure.languages.runbook.elements import registry
from perdure.languages.runbook.front_matter import FrontMatter, read_front_matter
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import Node
from perdure.languages.runbook.scanner import scan

File = tuple[str, bytes]
"""A path and its content."""


class RunbookFile(Struct, frozen=True):
    meta: JsonObject
    props: Schema
    returns: Schema | None
    body: list[Node]
    has_background: bool
    uses: set[str]
    names: set[str]
    """The names that anything in it binds."""
    source: Source
    origin: JsonObject
    """What the run's history records about where it came from."""


class ComponentCatalog:
    def __init__(
        self,
        declared: Mapping[str, File | None],
        actions: Actions,
        search: ComponentSearch | None,
        *,
        legacy: bool = False,
    ) -> None:
        """In `declared`, None stands for a file that could not be read, which has been reported."""
        self._declared = declared
        self.actions = actions
        self.folder: BundleFolder | None = None
        self.has_session = False
        self.search = search
        self._legacy = legacy
        self.searches = search is not None
        self._paths: dict[str, str | None] = {}
        self._files: dict[str, File] = {}
        self._matters: dict[str, FrontMatter | None] = {}
        self._documents: dict[str, RunbookFile] = {}
        self._words: dict[str, tuple[set[str], set[str]]] = {}
        self.sandbox = Sandbox()

    def callee(self, written: str, position: Position) -> Called:
        if self.folder is None:
            raise WorkflowCandidateError(
                "dependency.missing", "this document has no bundle to call into", position
            )
        return self.folder.callee(written, position)

    def __contains__(self, name: object) -> bool:
        """Whether the name resolves."""
        return name in registry.MODULES or self.has(str(name))

    def has(self, name: str) -> bool:
        """Whether a file supplies the name."""
        if name in self._declared or name in registry.RESERVED or not self.search:
            return name in self._declared
        # A missing file is looked for again, since a step may write it. One that would replace a built-in is
        # looked for once.
        if not self._paths.get(name) and not (name in registry.MODULES and name in self._paths):
            self._paths[name] = self.search.locate(name)
        return bool(self._paths[name])

    def names(self) -> list[str]:
        return [*self._declared, *(self.search.names() if self.search else ())]

    def loaded(self, name: str) -> RunbookFile | None:
        return self._documents.get(name)

    def may_bind(self, component: str, name: str) -> bool:
        """Whether the name is a word of the component's file, or of one that it uses.

        One that calls renderChildren() can give its children any bindings.
        """
        wanted, seen = [component], {component}
        for current in wanted:
            if current not in self._words:
                file = None
                with contextlib.suppress(WorkflowCandidateError):
                    file = self._file(current)
                text = file[1].decode(errors="replace") if file else ""
                self._words[current] = {*re.findall(r"[\w$]+", text)}, {*re.findall(r"<([A-Z][\w.]*)", text)}
            words, tags = self._words[current]
            if name in words or "renderChildren" in words:
                return True
            wanted += (tag for tag in tags - seen if self.has(tag))
            seen |= tags
        return False

    def matter(self, name: str) -> FrontMatter | None:
        """Returns a component's front matter. It is None for a broken file, which is an
        error only where it is used.
        """
        if name not in self._matters:
            self._matters[name] = None
            with contextlib.suppress(WorkflowCandidateError):
                if file := self._file(name):
                    self._matters[name] = read_front_matter(Source(*file), Report(stored=True))
        return self._matters[name]

    def document(self, name: str, report: Report) -> RunbookFile | None:
        if name not in self._documents and (file := self._file(name)):
            path, content = file
            source = Source(path, content)
            matter = read_front_matter(source, report)
            origin = {"kind": "repository", "path": path}
            if name in self._declared:
                origin |= {"kind": "workflow", "sourceHash": source_hash(content)}
            body = self.scan(source, matter.body_start, report)
            origin["content"] = content.decode()
            self._documents[name] = self.checked(source, matter, body, report, origin, is_root=False)
        return self._documents.get(name)

    def scan(self, source: Source, start: int, report: Report, *, all_fences: bool = False) -> list[Node]:
        if self._legacy:
            from perdure.languages.runbook import xmd_scanner

            return xmd_scanner.scan(source, start)
        return scan(source, start, self, report, all_fences=all_fences)

    def checked(
        self,
        source: Source,
        matter: FrontMatter,
        body: list[Node],
        report: Report,
        origin: JsonObject,
        *,
        is_root: bool,
    ) -> RunbookFile:
        checker = Checker(source, matter, self, self.sandbox, report)
        body = checker.check(body, is_root=is_root)
        return RunbookFile(
            matter.meta,
            matter.props,
            matter.returns,
            body,
            checker.has_background,
            checker.uses,
            checker.names,
            source,
            origin,
        )

    def _file(self, name: str) -> File | None:
        if name in self._declared:
            return self._declared[name]
        if name not in self._files and self.search and (path := self._paths.get(name)):
            self._files[name] = path, self.search.read(path)
        return self._files.get(name)
