"""Resolves all that one Workfile can name beyond itself: actions, filters, triggers and connections."""

import contextlib
import re
from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.engine.catalog import Actions, Contract
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.expressions.signatures import Filter
from perdure.languages.workfile.manifests import built_in, http, overlays
from perdure.languages.workfile.manifests.connections import Connections
from perdure.languages.workfile.manifests.documents import (
    NAMESPACE,
    Fetch,
    Files,
    ManifestFile,
    Supplied,
    UnusableManifest,
)
from perdure.languages.workfile.manifests.records import (
    ConnectorManifest,
    ManifestAction,
    Package,
    TriggerKind,
)
from perdure.languages.workfile.manifests.resolution import Resolver
from perdure.languages.workfile.operations import Operation

KEYS = "uses", "overlays", "connections"

_NOTHING = Supplied()
_PYTHON_ERRORS = "action.failed", "action.arguments", "python.import"
_T = TypeVar("_T")


class Library:
    """Each method reports why it returns None. A manifest's own faults are reported only once."""

    def __init__(self, root: Member, fetch: Fetch, catalog: Actions, supplied: Supplied = _NOTHING) -> None:
        self._catalog = catalog
        self._is_test = supplied.is_test
        self.lacking = supplied.lacking
        self._files = Files(fetch, root.report)
        self._resolver = Resolver(root["uses"], self._files, catalog, supplied)
        self._connections = Connections(root["connections"], self._files, supplied)
        self._connectors: dict[str, ConnectorManifest] = {}
        self.filters: dict[str, Filter] = {}
        """The filters of the packages that have been resolved so far."""
        self.pins = self._resolver.pins
        """From connector:NS, filter-package:NS and overlay:PATH to a document digest."""
        self.versions = self._resolver.versions
        self.incomplete = self._resolver.incomplete
        """The levels that could not be judged."""
        listed = list(overlays.listed(root["overlays"], self._files))
        given = (self._files.adopt(overlay, f"supplied[{n}]") for n, overlay in enumerate(supplied.overlays))
        self._overlays = [*listed, *filter(None, (overlays.read(ManifestFile(member)) for member in given))]
        # A supplied overlay is applied only when it is needed, since a callee gets it too and may lack the
        # connector.
        for overlay in listed:
            self._connector(overlay.namespace, overlay.member["overlay"])

    @property
    def secrets(self) -> tuple[str, ...]:
        """The variables that have the credentials of the connections in use."""
        used = self._connections.used.values()
        return tuple(sorted({name for access in used for name in access.credentials.values() if name}))

    @property
    def env(self) -> tuple[str, ...]:
        """The variables that have the parameters of the connections in use."""
        used = self._connections.used.values()
        return tuple(sorted({name for access in used for name in access.variables.values() if name}))

    def operation(self, name: Member, connection: Member) -> Operation | None:
        """Returns the action even if it cannot be performed here, so that its arguments are checked."""
        namespace, own = _split(name.string() or "", name, "an action, as shell.run")
        connector = self._connector(namespace, name) if namespace else None
        if not connector or not (action := _member(connector.actions, "action", namespace, own, name)):
            return None
        link = self._connections.link(connector, action.scopes, connection, name)
        operation = replace(action.operation, connection=link.name)
        if connector.digest:
            return self._implemented(operation, action, link.access, name)
        return http.with_access(operation, link.access) if namespace == "http" else operation

    def filter(self, name: str, at: Member) -> Filter | None:
        namespace, own = _split(name, at, "a package's filter, as money.cents")
        package = self._resolver.resolve("filter-package", namespace, at) if namespace else None
        if isinstance(package, Package) and (found := _member(package.filters, "filter", namespace, own, at)):
            self.filters[name] = found
        return self.filters.get(name)

    def trigger(self, name: Member) -> TriggerKind | None:
        namespace, own = _split(name.string() or "", name, "a trigger, as time.schedule")
        connector = self._connector(namespace, name) if namespace else None
        return _member(connector.triggers, "trigger", namespace, own, name) if connector else None

    def model(self, connection: Member, at: Member) -> JsonObject:
        """Returns where an agent step's model is, and the variable that has its key."""
        link = self._connections.link(built_in.AGENT, (), connection, at)
        if link.name not in self._connections.used or (base := link.access.base) is None:
            return {"base_url": {"env": "OPENAI_BASE_URL"}, "api_key": None, "model": None, "default": True}
        key, model = link.access.credentials.get("api_key"), link.access.parameters.get("model")
        return {"base_url": base, "api_key": key, "model": model}

    def _connector(self, namespace: str, at: Member) -> ConnectorManifest | None:
        if namespace not in self._connectors:
            if not isinstance(found := self._resolver.resolve("connector", namespace, at), ConnectorManifest):
                return None
            for overlay in self._overlays:
                if overlay.namespace == namespace:
                    found = overlays.apply(overlay, found)
                    self.pins[f"overlay:{overlay.name}"] = overlay.digest
            self._connectors[namespace] = found
        return self._connectors[namespace]

    def _implemented(
        self, operation: Operation, action: ManifestAction, access: http.Access, at: Member
    ) -> Operation:
        declared = operation.errors or ()
        if blueprint := action.blueprint:
            errors = tuple(dict.fromkeys((*declared, *blueprint.errors.values(), *http.ERRORS)))
            return replace(operation, endpoint=blueprint.bound(access), errors=errors)
        if operation.function:
            with contextlib.suppress(UnusableManifest):
                self._files.content(re.split("[.:]", operation.function)[0] + ".py", at)
        contract = built_in.contract("python.call" if operation.function else operation.name, self._catalog)
        if not self._is_test and (lack := _lack(operation, contract)):
            at.error("deployment.capability", f"{operation.name} {lack}")
        if contract is None:
            return replace(operation, errors=declared or None)
        # A function is not told that a run is dry, so it must not be called in one.
        possible = (*declared, *_PYTHON_ERRORS) if declared else None
        return replace(operation, contract=contract, errors=possible, delegates_dry_run=False)


def _split(name: str, at: Member, what: str) -> tuple[str, str]:
    """Returns the namespace and the name, or empty strings after a report. The namespace becomes part of a
    path, so it is checked strictly.
    """
    namespace, _, own = name.rpartition(".")
    if NAMESPACE.fullmatch(namespace) and own:
        return namespace, own
    at.error("document.name", f"{name!r} must name a namespace, in lower case, and {what} does")
    return "", ""


def _member(known: Mapping[str, _T], what: str, namespace: str, name: str, at: Member) -> _T | None:
    if name not in known:
        near = at.report.suggestion(name, known) or f"; it has {', '.join(known) or 'none'}"
        at.error("action.unknown", f"{namespace} has no {what} {name}{near}")
    return known.get(name)


def _lack(operation: Operation, contract: Contract | None) -> str | None:
    """Says why nothing here can perform an action that a manifest declares."""
    if contract is None:
        return "has no implementation: give it `http` or `python` in its manifest, or install its plug-in"
    if operation.function:
        return None
    declared = operation.arguments.fields or {}
    for name, parameter in contract.parameters.items():
        if parameter.required and name not in declared:
            return f"lacks the argument {name} in its manifest, which the installed plug-in needs"
    unknown = [name for name in declared if name not in contract.parameters and not contract.is_open]
    return f"has the argument {unknown[0]}, which the installed plug-in does not take" if unknown else None
