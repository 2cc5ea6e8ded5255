"""Finds the one connector or filter package that owns a namespace, or reports why there is none.

Every resolution has one of eight outcomes. A supplied record states one in place of the search.
"""

from perdure.definition.canonical_json import JsonObject
from perdure.engine.catalog import Actions
from perdure.languages.common.codes import Level
from perdure.languages.common.yaml.members import SUFFIXES, Member
from perdure.languages.workfile.manifests import built_in, compatibility, connectors, packages, uses, versions
from perdure.languages.workfile.manifests.documents import (
    INVALID,
    Files,
    ManifestFile,
    Supplied,
    UnusableManifest,
)
from perdure.languages.workfile.manifests.records import ConnectorManifest, Kind, Package
from perdure.languages.workfile.manifests.uses import ManifestUse

Owner = ConnectorManifest | Package

# For each outcome except `selected`: its code, whether the namespace's uses go unchecked, and its message.
_OUTCOMES: dict[str, tuple[str | None, bool, str]] = {
    "input_missing": (None, True, ""),
    "no_owner": ("dependency.no_owner", False, "is not known"),
    "no_match": ("dependency.no_match", False, "has no version that meets the constraint"),
    "version_conflict": ("deployment.dependency", True, "is required in versions that exclude each other"),
    "content_unavailable": ("deployment.dependency", True, "is pinned to content that is not available"),
    "owner_conflict": ("dependency.conflict", False, "has more than one owner"),
    "identity_conflict": ("dependency.conflict", False, "has different contents under one version"),
}
_KEY: dict[Kind, str] = {"connector": "connector", "filter-package": "filter_package"}
_FOLDER: dict[Kind, str] = {"connector": "connectors", "filter-package": "filters"}


class _Unresolved(Exception):
    def __init__(self, outcome: str, detail: str = "") -> None:
        self.outcome = outcome
        self.detail = detail


class Resolver:
    def __init__(self, section: Member, files: Files, catalog: Actions, supplied: Supplied) -> None:
        self._files = files
        self._catalog = catalog
        self._supplied = supplied
        self._records = {
            (record.get("kind"), record.get("namespace")): record for record in supplied.resolution
        }
        self._owners: dict[tuple[Kind, str], Owner | None] = {}
        self.pins: dict[str, str] = {}
        self.versions: dict[str, str] = {}
        self.incomplete: set[Level] = set()
        for manifest in supplied.manifests:
            if not any(manifest[key].string() for key in _KEY.values()):
                files.adopt(manifest, manifest.name).error(
                    INVALID, "a manifest names its connector or filter_package"
                )
        # They are resolved now, so that a pin is verified whether or not a step relies on it.
        for namespace, use in uses.read(section).items():
            if self._settle(kind := self._kind(namespace, use), namespace, use) is None:
                self._owners.update({(other, namespace): None for other in (_KEY if use.path else [kind])})

    def resolve(self, kind: Kind, namespace: str, at: Member) -> Owner | None:
        key = kind, namespace
        return self._owners[key] if key in self._owners else self._settle(kind, namespace, ManifestUse(at))

    def _settle(self, kind: Kind, namespace: str, use: ManifestUse) -> Owner | None:
        owner = None
        try:
            owner = self._select(kind, namespace, use)
        except UnusableManifest:
            pass
        except _Unresolved as failure:
            code, is_unjudged, words = _OUTCOMES[failure.outcome]
            if is_unjudged:
                self.incomplete |= {"resolved", "deployment"}
            if code:
                use.member.error(code, f"the {kind.replace('-', ' ')} {namespace} {words}{failure.detail}")
            if failure.outcome == "no_owner":
                return None  # It may be a typo, which is reported at each place that has it.
        if owner and owner.digest:
            self.pins[f"{kind}:{namespace}"] = owner.digest
        if owner and owner.version:
            self.versions[f"{kind}:{namespace}"] = str(owner.version)
        self._owners[kind, namespace] = owner
        return owner

    def _kind(self, namespace: str, use: ManifestUse) -> Kind:
        for kind, key in _KEY.items():
            try:
                found = self._candidates(kind, namespace, use)
            except UnusableManifest:
                return kind
            if (kind, namespace) in self._records or any(key in document.root for document in found):
                return kind
        return "connector"

    def _candidates(self, kind: Kind, namespace: str, use: ManifestUse) -> list[ManifestFile]:
        if supplied := self._among(self._supplied.manifests, kind, namespace):
            return supplied
        paths = [use.path] if use.path else [f"{_FOLDER[kind]}/{namespace}{suffix}" for suffix in SUFFIXES]
        return [found for path in paths if (found := self._files.find(path, use.member, namespace))]

    def _among(self, given: list[Member], kind: Kind, namespace: str) -> list[ManifestFile]:
        own = (manifest for manifest in given if manifest[_KEY[kind]].string() == namespace)
        return [ManifestFile(self._files.adopt(manifest, namespace)) for manifest in own]

    def _select(self, kind: Kind, namespace: str, use: ManifestUse) -> Owner | None:
        record = self._records.get((kind, namespace))
        exactly = _selected(record) if record else None
        if use.constraint and use.constraint.is_contradictory:
            raise _Unresolved("version_conflict", f": {use.constraint.text}")
        pins = [pin for pin in (use.digest, record and record.get("digest")) if pin]
        if not (found := self._candidates(kind, namespace, use)):
            return self._without_manifest(
                kind, namespace, use, is_pinned=bool(pins), is_selected=bool(record)
            )
        if kind == "connector" and namespace in built_in.NAMESPACES:
            raise _Unresolved("owner_conflict", ": it is built in, so a manifest needs another namespace")
        document = _choose(found, use, exactly, pins)
        before = len(self._files.report.diagnostics)
        owner = self._read(kind, namespace, document, sampled=True)
        if owner is None or len(self._files.report.diagnostics) > before:
            return None
        earlier = self._among(self._supplied.previous_manifests, kind, namespace)
        if use.previous and (named := self._files.require(use.previous, use.member["previous"], namespace)):
            earlier.append(named)
        for previous in earlier:
            self._compare(kind, previous, owner, document.root["version"])
        return owner

    def _without_manifest(
        self, kind: Kind, namespace: str, use: ManifestUse, *, is_pinned: bool, is_selected: bool
    ) -> Owner | None:
        if is_pinned:
            raise _Unresolved("content_unavailable", f": {use.path or 'its manifest'} cannot be read")
        if use.path:
            self._files.require(use.path, use.member, namespace)
            return None
        if kind == "connector" and (found := built_in.find(namespace, self._catalog)):
            if use.constraint and not (found.version and use.constraint.allows(found.version)):
                raise _Unresolved(
                    "no_match", f" {use.constraint.text}: it is {found.version or 'not SemVer'}"
                )
            return found
        if is_selected:
            raise _Unresolved("content_unavailable")
        raise _Unresolved("no_owner", self._advice(kind, namespace))

    def _advice(self, kind: Kind, namespace: str) -> str:
        known = [name for (other, name), owner in self._owners.items() if other == kind and owner]
        known += [name for manifest in self._supplied.manifests if (name := manifest[_KEY[kind]].string())]
        if kind == "connector":
            if self._catalog.provider(namespace):
                return " to Workfiles: it is a provider of FreshForge's, which only graphs can use"
            known += [*built_in.NAMESPACES, *(provider.id for provider in self._catalog.providers())]
        near = self._files.report.suggestion(namespace, known)
        return near or f"; put its manifest at {_FOLDER[kind]}/{namespace}.yaml, or name it under `uses`"

    def _read(self, kind: Kind, namespace: str, document: ManifestFile, *, sampled: bool) -> Owner | None:
        if (named := document.root[_KEY[kind]]).string() != namespace:
            named.error(INVALID, f"the manifest of {namespace} begins with `{_KEY[kind]}: {namespace}`")
            return None
        read = connectors.read if kind == "connector" else packages.read
        return read(document, self._files, sampled=sampled)

    def _compare(self, kind: Kind, earlier: ManifestFile, new: Owner, at: Member) -> None:
        before = len(at.report.diagnostics)
        old = self._read(kind, new.namespace, earlier, sampled=False)
        if not (old and old.version and new.version) or len(at.report.diagnostics) > before:
            return
        if old.version > new.version:
            at.error(
                INVALID, f"{new.namespace} {new.version} is older than its previous version, {old.version}"
            )
        elif old.version.numbers[0] == new.version.numbers[0]:
            for reason in compatibility.breaks(old, new):
                at.error(INVALID, f"{new.namespace} {new.version} breaks with {old.version}: {reason}")


def _selected(record: JsonObject) -> versions.Version:
    """Returns the version that a record selects, and raises any other outcome."""
    outcome = record.get("outcome")
    if outcome == "selected" and (version := versions.version(str(record.get("version")))):
        return version
    raise _Unresolved(outcome if outcome in _OUTCOMES else "input_missing")


def _choose(
    found: list[ManifestFile], use: ManifestUse, exactly: versions.Version | None, pins: list[str]
) -> ManifestFile:
    """Returns the highest version that is allowed. A manifest with no valid version is chosen, so that its
    reader refuses it.
    """
    by_version: dict[versions.Version, ManifestFile] = {}
    for manifest in found:
        if (version := versions.version(manifest.root["version"].spelling() or "")) is None:
            return manifest
        if (
            other := by_version.setdefault(version, manifest)
        ) is not manifest and other.digest != manifest.digest:
            raise _Unresolved("identity_conflict", f", {version}")
    if len(by_version) > 1 and found[0].path:
        raise _Unresolved("owner_conflict", f": {' and '.join(manifest.path for manifest in found)}")
    if exactly and exactly not in by_version:
        raise _Unresolved("content_unavailable", f": version {exactly}")
    offered = [exactly] if exactly else sorted(by_version, reverse=True)
    if use.constraint and not any(map(use.constraint.allows, offered)):
        raise _Unresolved("no_match", f" {use.constraint.text}: it is {' or '.join(map(str, offered))}")
    allowed = [
        by_version[candidate]
        for candidate in offered
        if not use.constraint or use.constraint.allows(candidate)
    ]
    for document in allowed:
        if all(pin == document.digest for pin in pins):
            return document
    raise _Unresolved("content_unavailable", f": its manifest has the digest {allowed[0].digest}")
