"""Reads a graph's `build` section: what is published, and which checks it must pass first."""

import unicodedata

from msgspec import Struct

from perdure.languages.common.yaml.members import Member
from perdure.languages.graph.artifacts import is_contained, path_of
from perdure.languages.graph.checks import METADATA_CLASSES, Hygiene
from perdure.languages.graph.tasks import Task

MANIFEST = "renderflow-run.json"

_CODE = "build.invalid"


class Target(Struct, frozen=True):
    node: str
    artifact: str
    member: Member


class Build(Struct, frozen=True):
    output_dir: str
    targets: dict[str, Target]
    validates: bool
    allows_unavailable: bool
    hygiene: Hygiene | None


def read_build(section: Member, tasks: dict[str, Task], node_ids: dict[str, object]) -> Build:
    for member, keys in [
        (section, ("output_dir", "targets", "hermetic", "validation", "hygiene")),
        (section["validation"], ("enabled", "allow_unavailable")),
        (section["hygiene"], ("secrets", "terms", "metadata")),
        (section["hygiene"]["metadata"], ("deny",)),
    ]:
        member.refuse_others(_CODE, keys)
        if not member.is_absent and not member.is_mapping:
            member.error(_CODE, f"{member.name} is a mapping, with the keys {', '.join(keys)}")
    is_hermetic = section["hermetic"].flag(_CODE, False)
    for task in tasks.values():
        if "hermetic" not in task.node.member:
            task.hermetic = is_hermetic
        for name, declared in task.artifacts.items():
            if not is_contained(declared.path):
                message = (
                    f"in a build an artifact's path is relative and stays inside, unlike {declared.path}"
                )
                task.node.member["artifacts"][name].error("node.artifacts.invalid", message)
    return Build(
        output_dir=("output_dir" in section and path_of(section["output_dir"], _CODE)) or "dist",
        targets=_targets(section["targets"], tasks, node_ids),
        validates=section["validation"]["enabled"].flag(_CODE, True),
        allows_unavailable=section["validation"]["allow_unavailable"].flag(_CODE, False),
        hygiene=_hygiene(section["hygiene"]) if section["hygiene"].is_mapping else None,
    )


def _targets(section: Member, tasks: dict[str, Task], node_ids: dict[str, object]) -> dict[str, Target]:
    if not section.is_mapping or not section.value or "" in section:
        section.error(
            "build.targets.required", "a build needs targets: roles for artifacts, as in {web: page.html}"
        )
    targets, owners = {}, dict[str, object]()
    for role, member in section.entries():
        node, _, name = (member.string() or "").partition(".")
        if node not in node_ids or not name:
            near = member.report.suggestion(node, node_ids) if name else ""
            member.error(
                "build.target.unknown",
                f"the target {role} must name a node's artifact, as NODE.ARTIFACT{near}",
            )
        elif (task := tasks.get(node)) and name not in task.artifacts:
            near = (
                member.report.suggestion(name, task.artifacts)
                or f"; it has {', '.join(task.artifacts) or 'none'}"
            )
            member.error("build.target.unknown", f"{node} declares no artifact {name}{near}")
        elif task:
            targets[role] = Target(node, name, member)
            if _collides(task.artifacts[name].path, (node, name), owners):
                message = f"{role} would be published as {task.artifacts[name].path}, where another file goes"
                member.error("build.target.collision", message)
    return targets


def _collides(path: str, owner: object, owners: dict[str, object]) -> bool:
    """Claims a published path, and says whether it was taken. Case is ignored, and a file
    cannot also be a folder.
    """
    parts = unicodedata.normalize("NFC", path).casefold().split("/")
    claims = {"/".join(parts[:count]): "folder" for count in range(1, len(parts))}
    claimed: dict[str, object] = {**claims, "/".join(parts): owner}
    return parts[0] == MANIFEST or any(owners.setdefault(name, by) != by for name, by in claimed.items())


def _hygiene(section: Member) -> Hygiene:
    terms = section["terms"]
    terms.refuse_others(_CODE, ("block", "review"))
    blocked, reviewed = (
        tuple(str(term.spelling()).strip() for term in listed.listed(_CODE, "words or phrases"))
        for listed in (terms["block"] if terms.is_mapping else terms, terms["review"])
    )
    denied = (
        name.choice(_CODE, METADATA_CLASSES, "")
        for name in section["metadata"]["deny"].listed(_CODE, "classes")
    )
    return Hygiene(
        section["secrets"].choice(_CODE, ("block", "review", "allow"), "block"),
        blocked,
        reviewed,
        tuple(denied),
    )
