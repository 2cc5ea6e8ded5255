"""Reads a Workfile's `uses`, which says where a namespace's manifest is and which one it must be."""

from msgspec import Struct

from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.manifests import documents
from perdure.languages.workfile.manifests.versions import Constraint
from perdure.lazy_regex import lazily

_STRUCTURE = "document.structure"
_KEYS = "path", "version", "digest", "previous"
_DIGEST = lazily(r"sha256:[0-9a-f]{64}")


class ManifestUse(Struct, frozen=True):
    member: Member
    """Where a failure to resolve is reported."""
    path: str | None = None
    constraint: Constraint | None = None
    digest: str | None = None
    previous: str | None = None


def read(section: Member) -> dict[str, ManifestUse]:
    found = {}
    for namespace, member in documents.entries(section, _STRUCTURE, "namespaces to their manifests"):
        if not documents.NAMESPACE.fullmatch(namespace):
            member.error("document.name", f"{namespace!r} is no namespace, which is in lower case")
        elif member.is_mapping:
            found[namespace] = _use(member)
        else:
            if not member.string() and not member.is_absent:
                member.error(_STRUCTURE, f"{member.name} is a path, or a mapping of {', '.join(_KEYS)}")
            found[namespace] = ManifestUse(member, member.string())
    return found


def _use(member: Member) -> ManifestUse:
    member.refuse_others("document.unknown_key", _KEYS)
    for key in ("path", "previous"):
        if key in member and not member[key].string():
            member[key].error(_STRUCTURE, f"{member[key].name} is the path of a manifest")
    digest = member["digest"].string()
    if "digest" in member and not _DIGEST.fullmatch(digest or ""):
        member["digest"].error(_STRUCTURE, f"{member['digest'].name} is sha256: and 64 hexadecimal digits")
        digest = None
    constraint = documents.constraint(member["version"], _STRUCTURE)
    return ManifestUse(member, member["path"].string(), constraint, digest, member["previous"].string())
