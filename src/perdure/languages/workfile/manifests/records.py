"""Manifests as they were read."""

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
    """A map."""
    payload: Type
    binding: str
    """Its name under `trigger`, where the entry has no `as`."""


class Action(Struct, frozen=True):
    operation: Operation
    """With no connection yet, and with only the errors that were declared."""
    scopes: tuple[str, ...] = ()
    blueprint: Blueprint | None = None


class Connector(Struct, frozen=True, kw_only=True):
    namespace: str
    version: Version | None
    """A plug-in's may not be a semantic version."""
    digest: str | None = None
    """Only one with a manifest has it."""
    parameters: Type = record()
    credentials: dict[str, bool] = {}
    """Whether a connection needs each."""
    actions: dict[str, Action] = {}
    triggers: dict[str, TriggerKind] = {}


class Package(Struct, frozen=True):
    namespace: str
    version: Version | None
    digest: str
    filters: dict[str, Filter]
