"""The files that a node declares it will write, and how each is to be validated."""

import posixpath
import re
from collections.abc import Callable

from msgspec import Struct

from perdure.definition.canonical_json import Json
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.json_schema import from_yaml
from perdure.languages.common.yaml import members
from perdure.languages.common.yaml.members import Member
from perdure.languages.graph import media
from perdure.lazy_regex import lazily

Fetch = Callable[[str, Member], tuple[str, bytes]]
"""Takes a file beside the graph into the bundle, and returns its logical path and bytes."""

FIDELITIES = "lossless", "partial", "lossy", "path_dependent", "unknown"

_CODE = "node.artifacts.invalid"
_MEDIA_TYPE = lazily(r"[\w.+-]+/[\w.+-]+(\s*;[^/]*)?", re.ASCII)


class Declared(Struct, frozen=True, omit_defaults=True):
    path: str
    media_type: str
    fidelity: str = "unknown"
    validators: tuple[str, ...] = ()
    schemas: tuple[Json, ...] = ()
    commands: tuple[str, ...] = ()


def read_artifacts(section: Member, fetch: Fetch, *, is_foreign: bool) -> dict[str, Declared]:
    """FreshForge leaves the shape of artifacts to its providers, so only the plain paths
    of a foreign node are read.
    """
    if is_foreign:
        paths = {name: member.string() for name, member in section.entries()}
        return {
            name: Declared(path, media.media_type_of(path))
            for name, path in paths.items()
            if path and "\0" not in path
        }
    if section.is_list and section.value:
        section.error(_CODE, "give each artifact a name, as in {html: page.html}")
    return {name: found for name, member in section.entries() if (found := _declared(member, fetch))}


def path_of(member: Member, code: str) -> str | None:
    if not (path := member.spelling()) or "\0" in path:
        member.error(code, f"{member.name} must be the path of a file")
        return None
    return posixpath.normpath(path)


def is_contained(path: str) -> bool:
    return posixpath.normpath(path).split("/")[0] not in ("", ".", "..")


def _declared(member: Member, fetch: Fetch) -> Declared | None:
    if (path := path_of(member["path"] if member.is_mapping else member, _CODE)) is None:
        return None
    if not member.is_mapping:
        return Declared(path, media.media_type_of(path))
    member.refuse_others(_CODE, ("path", "media_type", "fidelity", "validate"))
    media_type = member["media_type"].spelling() if "media_type" in member else media.media_type_of(path)
    if not _MEDIA_TYPE.fullmatch(media_type or ""):
        member["media_type"].error(_CODE, "a media type is such as text/html")
    fidelity = member["fidelity"].choice(_CODE, FIDELITIES, "unknown")
    return Declared(path, media_type or "", fidelity, *_validation(member["validate"], fetch))


def _validation(section: Member, fetch: Fetch) -> tuple[tuple[str, ...], tuple[Json, ...], tuple[str, ...]]:
    names, schemas, commands = [], [], []
    if not section.is_absent and not section.is_list:
        section.error(_CODE, "validate is a list, such as [{schema: report.schema.json}]")
    for item in section.items():
        if not item.is_mapping:
            names.append(item.choice(_CODE, media.VALIDATORS, ""))
        elif list(item.value) == ["schema"]:
            schemas.append(_schema(item["schema"], fetch))
        elif (
            list(item.value) == ["command"]
            and (command := item["command"].spelling())
            and "\0" not in command
        ):
            commands.append(command)
        else:
            item.error(_CODE, "a validator is a format's name, {schema: FILE} or {command: SCRIPT}")
    return tuple(names), tuple(schemas), tuple(commands)


def _schema(member: Member, fetch: Fetch) -> Json:
    import jsonschema_rs

    try:
        written = member.string()
        schema = from_yaml(
            members.load(*fetch(written, member), member.report).value if written else member.value
        )
        if not isinstance(schema, dict):
            raise ValueError("a schema is a mapping, or the path of a file that holds one")
        jsonschema_rs.validator_for(schema, offline=True)
    except WorkflowCandidateError as error:
        member.error(_CODE, f"the schema cannot be used: {error}")
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        member.error(_CODE, f"the schema cannot be used: {str(error).splitlines()[0]}")
    else:
        return schema
    return None
