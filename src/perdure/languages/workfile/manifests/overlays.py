"""Overlays, which give types to the parts of a connector that differ from one account to the next."""

import contextlib
from collections.abc import Callable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from perdure.languages.common.types import Type, read_fields
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.manifests import documents
from perdure.languages.workfile.manifests.documents import (
    INVALID,
    NAMESPACE,
    Files,
    ManifestFile,
    UnusableManifest,
)
from perdure.languages.workfile.manifests.records import ConnectorManifest
from perdure.languages.workfile.manifests.versions import Constraint

FILE = "overlays.yaml"

_KEYS = "overlay", "version", "description", "regions"


class Overlay(Struct, frozen=True):
    name: str
    """Its path, or its place in the list that holds it."""
    digest: str
    namespace: str
    constraint: Constraint | None
    regions: dict[str, dict[str, Type]]
    member: Member


def listed(section: Member, files: Files) -> Iterator[Overlay]:
    """Yields the overlays in the section or, without a section, those of the file beside the Workfile."""
    with contextlib.suppress(UnusableManifest):
        if section.is_absent and (beside := files.find(FILE, section, "overlays")):
            section = beside.root
    if not section.is_list and not section.is_absent:
        section.error("document.structure", "overlays is a list of paths, or of overlays")
    for item in section.items():
        document = files.require(path, item, item.name) if (path := item.string()) else ManifestFile(item)
        if document and (overlay := read(document)):
            yield overlay


def read(document: ManifestFile) -> Overlay | None:
    if not documents.is_mapping(root := document.root, INVALID, _KEYS):
        return None
    if not NAMESPACE.fullmatch(namespace := root["overlay"].string() or ""):
        root["overlay"].error(INVALID, f"{root['overlay'].name} is the namespace of a connector")
        return None
    named = documents.entries(root["regions"], INVALID, "the names of regions to their fields")
    regions = {name: read_fields(fields, INVALID).fields or {} for name, fields in named}
    constraint = documents.constraint(root["version"], INVALID)
    return Overlay(document.path or root.name, document.digest, namespace, constraint, regions, root)


def apply(overlay: Overlay, connector: ConnectorManifest) -> ConnectorManifest:
    member, constraint = overlay.member, overlay.constraint
    if constraint and not (connector.version and constraint.allows(connector.version)):
        message = f"this overlay is for {connector.namespace} {constraint.text}, not {connector.version}"
        member["version"].error(INVALID, message)
    seen: set[str] = set()
    taken: set[tuple[str, str]] = set()

    def extended(declared: Type) -> Type:
        fields = declared.fields and {key: extended(field) for key, field in declared.fields.items()}
        if declared.region:
            seen.add(declared.region)
            if added := overlay.regions.get(declared.region):
                taken.update((declared.region, key) for key in added if key in (fields or ()))
                fields = added | (fields or {})
        return replace(declared, items=declared.items and extended(declared.items), fields=fields)

    connector = _with_types(connector, extended)
    for name in (name for name in overlay.regions if name not in seen):
        near = member.report.suggestion(name, seen)
        member["regions"][name].error(INVALID, f"{connector.namespace} has no region {name}{near}")
    for name, key in sorted(taken):
        member["regions"][name][key].error(INVALID, f"the region {name} has a field {key} already")
    return connector


def _with_types(connector: ConnectorManifest, change: Callable[[Type], Type]) -> ConnectorManifest:
    actions = {}
    for name, action in connector.actions.items():
        old = action.operation
        operation = replace(old, arguments=change(old.arguments), result=change(old.result))
        actions[name] = replace(action, operation=operation)
    triggers = {
        name: replace(trigger, settings=change(trigger.settings), payload=change(trigger.payload))
        for name, trigger in connector.triggers.items()
    }
    return replace(connector, actions=actions, triggers=triggers)
