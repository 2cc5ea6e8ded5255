"""The one catalog of actions: ours, those of `perdure.connectors` plug-ins, and FreshForge's providers."""

import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from perdure.definition.canonical_json import JsonObject
from perdure.engine.catalog import SHELL, Contract, Parameter, Provider
from perdure.errors import Diagnostic
from perdure.plugins import Connector

GROUP = "perdure.connectors"

STAND_INS: dict[str, Connector] = {}
"""By ID, the connectors that the conformance adapter has deployed in this process."""


class Catalog:
    """Loads a provider when it is first asked for, since finding plug-ins costs more than a whole start."""

    def __init__(self) -> None:
        self._providers: dict[str, Provider] = {}
        self._faults: list[Diagnostic] = []
        self._is_complete = False
        self.connectors: dict[str, Connector] = {}

    def provider(self, provider_id: str) -> Provider | None:
        if provider_id not in self._providers and provider_id in STAND_INS:
            self._add(STAND_INS[provider_id])
        elif provider_id not in self._providers:
            self._load_built_in(provider_id) if provider_id in _BUILT_IN else self._discover()
        return self._providers.get(provider_id)

    def version_of(self, action: str) -> str | None:
        provider = self.provider((parts := action.rpartition("."))[0])
        return provider.actions[parts[2]].version if provider and parts[2] in provider.actions else None

    def providers(self) -> list[Provider]:
        self._discover()
        return [self._providers[provider_id] for provider_id in sorted(self._providers)]

    def faults(self) -> Sequence[Diagnostic]:
        return self._faults

    def _load_built_in(self, provider_id: str) -> None:
        if provider_id == "shell":
            self._providers["shell"] = _shell()
        else:
            from perdure.connectors import built_in

            self._add(getattr(built_in, provider_id))

    def _add(self, connector: Connector) -> None:
        self._providers[connector.id] = _described(connector)
        self.connectors[connector.id] = connector

    def _discover(self) -> None:
        if self._is_complete:
            return
        self._is_complete = True
        from importlib.metadata import entry_points

        from perdure.connectors import freshforge

        for provider_id in _BUILT_IN:
            self.provider(provider_id)
        # What a plug-in prints as it loads must not get into a report.
        with contextlib.redirect_stdout(sys.stderr):
            for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
                self._faults += self._plug_in(entry)
            foreign, faults = freshforge.providers()
        self._faults += faults
        for provider in foreign:
            if self._providers.setdefault(provider.id, provider) is not provider:
                message = f"FreshForge's provider {provider.id} is left out, since a connector has its ID"
                self._faults.append(Diagnostic("warning", "provider.discovery.duplicate", message))

    def _plug_in(self, entry: Any) -> Iterator[Diagnostic]:
        def fault(kind: str, what: str) -> Diagnostic:
            message, member = f"the plug-in {entry.name} {what}", f"entry_points.{GROUP}.{entry.name}"
            return Diagnostic("error", f"provider.discovery.{kind}", message, None, member)

        try:
            connector = entry.load()
            if not isinstance(connector, Connector):
                yield fault("invalid", "does not name a perdure.plugins.Connector")
            elif connector.id in self._providers:
                yield fault("duplicate", f"has the ID {connector.id}, which is taken")
            else:
                self._add(connector)
        except Exception as error:
            yield fault("load_failed", f"cannot be loaded: {type(error).__name__}: {error}")


_BUILT_IN = "file", "python", "shell"


def plug_in_of(provider_id: str) -> str:
    """Where the connector with this ID is, as MODULE:NAME. Empty if no plug-in has it."""
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        with contextlib.suppress(Exception):  # The catalog reports a plug-in that cannot be loaded.
            if isinstance(connector := entry.load(), Connector) and connector.id == provider_id:
                return f"{entry.module}:{entry.attr}"
    return ""


def _described(connector: Connector) -> Provider:
    from perdure.connectors.python import arguments

    contracts, summaries = {}, {}
    for name, (function, effect) in connector._actions.items():
        signature = arguments.Signature(function)
        contracts[name] = Contract(
            name=f"{connector.id}.{name}",
            version=connector.version,
            effect=effect,
            parameters={
                key: Parameter(
                    key in signature.required,
                    arguments.is_text(wanted),
                    functools.partial(arguments.fault, wanted=wanted),
                )
                for key, wanted in signature.types.items()
            },
            is_open=signature.is_open,
            uses_key=signature.takes_call and connector.id != "file",
        )
        summaries[name] = (function.__doc__ or "").strip().partition("\n")[0]
    return _provider(connector.id, connector.version, connector.description, contracts, summaries)


def _shell() -> Provider:
    def texts(values: Any) -> bool:
        return all(isinstance(item, str) and "\0" not in item for item in values)

    def is_environment(value: Any) -> bool:
        return (
            isinstance(value, dict)
            and texts([*value, *value.values()])
            and all(k and "=" not in k for k in value)
        )

    def parameter(holds: Any, form: str, *, required: bool = False, is_text: bool = True) -> Parameter:
        return Parameter(required, is_text, lambda value: None if holds(value) else f"it takes {form}")

    parameters = {
        "script": parameter(lambda value: texts([value]), "text", required=True),
        "argv": parameter(lambda value: isinstance(value, list) and texts(value), "a list of text"),
        "env": parameter(is_environment, "a mapping from names to text"),
        "lax": parameter(lambda value: isinstance(value, bool), "true or false", is_text=False),
    }
    results = "exit_code", "stdout", "stderr"
    contract = Contract(name=SHELL, version="1", effect="write", parameters=parameters, results=results)
    return _provider("shell", "1", "Commands.", {"run": contract}, {"run": "Runs a script in bash."})


def _provider(
    provider_id: str,
    version: str,
    description: str,
    contracts: dict[str, Contract],
    summaries: dict[str, str],
) -> Provider:
    """Builds a provider, whose metadata has the same members as FreshForge's."""
    node_types: list[JsonObject] = [
        {
            "id": name,
            "description": summaries[name],
            "effect": contract.effect,
            "inputs": [],
            "outputs": list(contract.results or ()),
            "parameters": list(contract.parameters),
            "artifacts": [],
        }
        for name, contract in contracts.items()
    ]
    metadata = {"id": provider_id, "version": version, "description": description, "node_types": node_types}
    return Provider(provider_id, contracts, metadata)
