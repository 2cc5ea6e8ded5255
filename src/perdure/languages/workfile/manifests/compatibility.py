"""Finds what a manifest may not change within a major version, which is whatever a valid
Workfile can rely on.
"""

from collections.abc import Iterator

from msgspec import UNSET

from perdure.definition import workfile_json
from perdure.languages.common import codes
from perdure.languages.common.types import ANY, Type, record
from perdure.languages.workfile.manifests.records import ConnectorManifest, ManifestAction, Package


def breaks(old: ConnectorManifest | Package, new: ConnectorManifest | Package) -> Iterator[str]:
    if isinstance(old, ConnectorManifest) and isinstance(new, ConnectorManifest):
        yield from _connector(old, new)
    elif isinstance(old, Package) and isinstance(new, Package):
        yield from _package(old, new)


def _connector(old: ConnectorManifest, new: ConnectorManifest) -> Iterator[str]:
    for name, action in old.actions.items():
        if name not in new.actions:
            yield f"the action {name} is gone"
        else:
            yield from _action(name, action, new.actions[name])
    for name, trigger in old.triggers.items():
        if (later := new.triggers.get(name)) is None:
            yield f"the trigger {name} is gone"
            continue
        yield from _taken(f"{name}.settings", trigger.settings, later.settings)
        yield from _given(f"{name}.payload", trigger.payload, later.payload)
        if later.binding != trigger.binding:
            yield f"{name} has another binding"
    yield from _taken("connection.parameters", old.parameters, new.parameters)
    yield from (f"the credential {name} is gone" for name in old.credentials if name not in new.credentials)
    for name, is_required in new.credentials.items():
        if is_required and not old.credentials.get(name):
            yield f"the credential {name} is now required"


def _package(old: Package, new: Package) -> Iterator[str]:
    for name, before in old.filters.items():
        if (after := new.filters.get(name)) is None:
            yield f"the filter {name} is gone"
            continue
        # Arguments go by position, so their names may change.
        taken = (record(**{str(n + 1): p.type for n, p in enumerate(f.parameters)}) for f in (before, after))
        yield from _taken(f"{name}.parameters", *taken)
        yield from _taken(f"{name}.takes", before.takes[0], after.takes[0])
        if isinstance(before.gives, Type) and isinstance(after.gives, Type):
            yield from _given(f"{name}.gives", before.gives, after.gives)


def _action(name: str, before: ManifestAction, after: ManifestAction) -> Iterator[str]:
    old, new = before.operation, after.operation
    if old.writes != new.writes:
        yield f"{name} has another effect"
    elif old.effect != new.effect == "write":
        yield f"{name} is no longer idempotent"
    if old.delegates_dry_run and not new.delegates_dry_run:
        yield f"{name} no longer takes part in a dry run"
    yield from (f"{name} now needs the scope {scope}" for scope in after.scopes if scope not in before.scopes)
    for code in old.errors or ():
        if not codes.matches(code, new.errors or ()):
            yield f"{name} no longer declares {code}"
    yield from _taken(f"{name}.arguments", old.arguments, new.arguments)
    yield from _given(f"{name}.result", old.result, new.result)


def _taken(way: str, old: Type, new: Type) -> Iterator[str]:
    """For a value that a Workfile passes, the new type must take all that the old one did."""
    if old.default is not UNSET and (new.default is UNSET or _text(old) != _text(new)):
        yield f"{way} no longer has the same default"
    elif old.is_optional and not new.is_optional:
        yield f"{way} is now required"
    elif not _includes(new, old) and (old.kind, new.kind, new.enum) != ("int", "float", None):
        yield f"{way} takes less than it did"
    elif new.kind == "list":
        yield from _taken(f"{way}[]", old.items or ANY, new.items or ANY)
    elif new.kind == "map":
        yield from _region(way, old, new)
        for key in (old.fields or {}) | (new.fields or {}):
            before, after = old.at(key), new.at(key)
            if after is None:
                yield f"{way}.{key} is gone"
            elif key not in (old.fields or ()) and not after.is_optional:
                yield f"{way}.{key} is new, and required"
            elif before is not None:
                yield from _taken(f"{way}.{key}", before, after)
        if others := _others(old):
            kept = _others(new)
            yield from _taken(f"{way}.*", others, kept) if kept else [f"{way} no longer takes any key"]


def _given(way: str, old: Type, new: Type) -> Iterator[str]:
    """For a value that a Workfile reads, the new type may give nothing that the old one could not."""
    if not _includes(old, new):
        yield f"{way} may be something that it could not be"
    elif old.kind == "list":
        yield from _given(f"{way}[]", old.items or ANY, new.items or ANY)
    elif old.kind == "map":
        yield from _region(way, old, new)
        fields = new.fields or {}
        for key, before in (old.fields or {}).items():
            yield from (
                _given(f"{way}.{key}", before, fields[key]) if key in fields else [f"{way}.{key} is gone"]
            )
        if others := _others(old):
            kept = _others(new)
            yield from _given(f"{way}.*", others, kept) if kept else [f"{way} no longer has other keys"]


def _includes(wide: Type, narrow: Type) -> bool:
    """Whether `wide` has every value of `narrow`, leaving aside what is inside a list or a map."""
    is_number = wide.kind == "number" and narrow.kind in ("int", "float")
    if (wide.kind not in (narrow.kind, "any") and not is_number) or (
        narrow.takes_null and not wide.takes_null
    ):
        return False
    if wide.enum is None:
        return True
    return narrow.enum is not None and set(map(workfile_json.encode, narrow.enum)) <= set(
        map(workfile_json.encode, wide.enum)
    )


def _others(declared: Type) -> Type | None:
    """Returns the type of a map's keys beyond its fields."""
    return declared.items or (ANY if declared.fields is None else None)


def _region(way: str, old: Type, new: Type) -> Iterator[str]:
    if old.region and old.region != new.region:
        yield f"{way} is no longer the region {old.region}"


def _text(declared: Type) -> str:
    return workfile_json.encode(declared.default)
