"""The types that hold a manifest once it has been read."""

from typing import Literal, TypeAlias

from msgspec import Struct

from perdure.languages.common.types import Type, record
from perdure.languages.workfile.expressions.signatures import Filter
from perdure.languages.workfile.manifests.http import Blueprint
from perdure.languages.workfile.manifests.versions import Version
from perdure.languages.workfile.operations import Operation

Kind: TypeAlias = Literal["connector", "filter-package"]


class TriggerKind(Struct, frozen=True):
    settings: Type
    """It is always a map."""
    payload: Type
    binding: str
    """Its name under `trigger`, where the entry has no `as`."""


class ManifestAction(Struct, frozen=True):
    operation: Operation
    """It has no connection yet, and only the errors that were declared."""
    scopes: tuple[str, ...] = ()
    blueprint: Blueprint | None = None


class ConnectorManifest(Struct, frozen=True, kw_only=True):
    namespace: str
    version: Version | None
    """It is None for a plug-in whose version is not a semantic one."""
    digest: str | None = None
    """Only a connector with a manifest has a digest."""
    parameters: Type = record()
    credentials: dict[str, bool] = {}
    """Each credential's name, and whether a connection must have it."""
    actions: dict[str, ManifestAction] = {}
    triggers: dict[str, TriggerKind] = {}


class Package(Struct, frozen=True):
    namespace: str
    version: Version | None
    digest: str
    filters: dict[str, Filter]
