"""Fetches manifests, overlays, samples and connections, and reads the shapes that they have in common."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from typing import TypeAlias

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic, WorkflowCandidateError
from perdure.languages.common import codes
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.types import literal
from perdure.languages.common.yaml import members
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.manifests import versions

INVALID, MISSING = "dependency.invalid", "dependency.missing"
NAMESPACE = re.compile(r"[a-z][a-z0-9_-]*(\.[a-z][a-z0-9_-]*)*")
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

Fetch: TypeAlias = Callable[[str, Member], tuple[str, bytes]]
"""Takes a path from the Workfile's folder, adds the file to the run's bundle, and returns its logical path
and bytes. For a file that is absent it raises WorkflowCandidateError with `source.unreadable`.
"""


class Supplied(Struct, frozen=True, kw_only=True):
    """What a test case or a deployment gives in place of files."""

    manifests: list[Member] = []
    overlays: list[Member] = []
    connections: Member | None = None
    previous_manifests: list[Member] = []
    resolution: list[JsonObject] = []
    """Each is {kind, namespace, outcome, version?, digest?}."""
    lacking: frozenset[str] = frozenset()
    """The features that the deployment does not have, by their names in `checker.features`."""
    is_test: bool = False
    """In a test, actions need no implementation and no credentials, and no connection
    unless `connections` is given.
    """


class ManifestFile(Struct, frozen=True):
    root: Member
    path: str = ""
    """The path as `Fetch` takes it. It is empty for a document that has no file of its own."""

    @property
    def digest(self) -> str:
        return workfile_json.document_digest(literal(self.root.value))

    def beside(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.path), path))


class UnusableManifest(Exception):
    """A file is there but cannot be used, which has been reported."""


class Files:
    def __init__(self, fetch: Fetch, report: Report) -> None:
        self._fetch = fetch
        self.report = report
        self._found: dict[str, ManifestFile | UnusableManifest | None] = {}

    def content(self, path: str, at: Member) -> tuple[str, bytes] | None:
        """Returns None for a file that is absent, and raises for one that cannot be used."""
        try:
            return self._fetch(path, at)
        except WorkflowCandidateError as error:
            if error.code == "source.unreadable":
                return None
            at.error(MISSING, error.diagnostic.message)
            raise UnusableManifest from None

    def find(self, path: str, at: Member, name: str, code: str = INVALID) -> ManifestFile | None:
        """Returns None for a file that is absent, and raises for one that cannot be used. Messages call the
        document `name`.
        """
        if path not in self._found:
            try:
                self._found[path] = self._load(path, at, name, code)
            except UnusableManifest as unusable:
                self._found[path] = unusable
        if isinstance(found := self._found[path], UnusableManifest):
            raise UnusableManifest
        return found

    def require(self, path: str, at: Member, name: str) -> ManifestFile | None:
        """Returns None after reporting why the file cannot be used."""
        try:
            if (found := self.find(path, at, name)) is None:
                at.error(MISSING, f"{at.name} names the file {path}, which cannot be read")
        except UnusableManifest:
            return None
        return found

    def adopt(self, member: Member, name: str) -> Member:
        """Rebinds a supplied member to this report. Its diagnostics would otherwise go to
        that of its own file.
        """
        return Member(member.value, name, member.position, self.report)

    def _load(self, path: str, at: Member, name: str, code: str) -> ManifestFile | None:
        if (found := self.content(path, at)) is None:
            return None
        try:
            return ManifestFile(self.adopt(members.load(*found, self.report), name), path)
        except WorkflowCandidateError as error:
            fault = error.diagnostic
            self.report.diagnostics.append(Diagnostic("error", code, fault.message, fault.location))
            raise UnusableManifest from None


def is_mapping(member: Member, code: str, keys: Collection[str]) -> bool:
    if not member.is_mapping:
        member.error(code, f"{member.name} is a mapping, which takes {', '.join(keys)}")
    member.refuse_others(code, keys)
    return member.is_mapping


def entries(section: Member, code: str, what: str) -> Iterator[tuple[str, Member]]:
    """Returns the entries of a mapping that may be left out."""
    if not section.is_mapping and not section.is_absent:
        section.error(code, f"{section.name} maps {what}")
    return section.entries()


def declarations(section: Member, what: str, keys: Collection[str]) -> Iterator[tuple[str, Member]]:
    """Yields a manifest's actions, triggers or filters."""
    for name, entry in entries(section, INVALID, f"names to {what}"):
        if not NAME.fullmatch(name):
            entry.error(INVALID, f"{name!r} is no name, which is letters, digits and _")
        elif is_mapping(entry, INVALID, keys):
            yield name, entry


def words(member: Member, code: str, what: str) -> dict[str, Member]:
    """Reads a list of words, or a mapping from each word to what it means."""
    if member.is_mapping:
        return dict(member.entries())
    return {(item.spelling() or "").strip(): item for item in member.listed(code, what)}


def identity(root: Member, key: str) -> tuple[str, versions.Version | None]:
    """Returns a manifest's namespace and version."""
    namespace = root[key].string() or ""
    if namespace.partition(".")[0] in codes.RESERVED_NAMESPACES:
        root[key].error(INVALID, f"the namespace {namespace} is reserved")
    if (version := versions.version(root["version"].spelling() or "")) is None:
        root["version"].error(INVALID, f"{root['version'].name} is a semantic version, such as 1.4.0")
    return namespace, version


def constraint(member: Member, code: str) -> versions.Constraint | None:
    if member.is_absent:
        return None
    if (found := versions.constraint(member.spelling() or "")) is None:
        member.error(code, f'{member.name} is a constraint, such as ^1.2, ~1.2.3, 1.4.0 or ">=1.2 <3"')
    return found


def samples(owner: Member, home: ManifestFile, files: Files, keys: Collection[str]) -> Iterator[Member]:
    """Yields the samples under `sample` and `samples`, each of which is inline or the path of a file."""
    if not owner["samples"].is_list and not owner["samples"].is_absent:
        owner["samples"].error(INVALID, f"{owner['samples'].name} is a list")
    single = [owner["sample"]] if "sample" in owner else []
    for sample in (*single, *owner["samples"].items()):
        if path := sample.string():
            if (found := files.require(home.beside(path), sample, sample.name)) is None:
                continue
            sample = found.root
        if is_mapping(sample, INVALID, keys):
            yield sample
