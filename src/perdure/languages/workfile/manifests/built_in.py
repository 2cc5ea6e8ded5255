"""The connectors that have no manifest: the built-in ones, and those of plug-ins."""

from msgspec.structs import replace

from perdure.engine.catalog import Actions, Contract, Provider
from perdure.languages.common.actions import key_lifetime
from perdure.languages.common.types import ANY, INT, STRING, TIMESTAMP, Type, or_null, record
from perdure.languages.workfile.manifests import http, versions
from perdure.languages.workfile.manifests.records import ConnectorManifest, ManifestAction, TriggerKind
from perdure.languages.workfile.operations import Operation

NAMESPACES = "agent", "file", "http", "python", "shell", "time"

_BUILT_IN = ConnectorManifest(namespace="", version=versions.version("1.0.0"))
_TEXTS = Type("map", items=STRING)
_IDEMPOTENT = Type("bool", default=False, description="Doing it twice does no more than once")
_WRITTEN = record(bytes=INT)
_FILE_ERRORS = ("file.failed",)

# Description, arguments, result and errors. The catalog has their effects.
_TYPED: dict[str, tuple[str, Type, Type, tuple[str, ...] | None]] = {
    "shell.run": (
        "Runs a script in bash",
        record(
            script=STRING,
            argv=Type("list", items=STRING, default=[]),
            env=replace(_TEXTS, default={}),
            lax=Type("bool", default=False),
            idempotent=_IDEMPOTENT,
        ),
        record(exit_code=INT, stdout=STRING, stderr=STRING),
        ("shell.exit", "shell.spawn"),
    ),
    "python.call": (
        "Calls the function MODULE:NAME",
        record(
            function=STRING,
            args=Type("list", default=[]),
            kwargs=Type("map", default={}),
            idempotent=_IDEMPOTENT,
        ),
        ANY,
        None,
    ),
    "file.read": ("Reads a UTF-8 file", record(path=STRING), record(content=STRING), _FILE_ERRORS),
    "file.write": ("Replaces a file with text", record(path=STRING, content=STRING), _WRITTEN, _FILE_ERRORS),
    "file.copy": ("Copies a file", record(source=STRING, destination=STRING), _WRITTEN, _FILE_ERRORS),
}

_NOW = Operation(
    name="time.now",
    description="Gives the time",
    writes=False,
    idempotency="inherent",
    arguments=record(),
    result=TIMESTAMP,
    errors=(),
)
_SCHEDULE = TriggerKind(
    record(
        cron=STRING,
        timezone=Type("string", default="UTC"),
        missed=Type("string", enum=("latest", "skip", "all"), default="latest"),
        overlap=Type("string", enum=("skip", "wait", "allow"), default="skip"),
    ),
    record(scheduled_at=TIMESTAMP),
    "schedule",
)
_WEBHOOK = TriggerKind(
    record(path=STRING, secret=or_null(STRING)),
    record(json=ANY, body=STRING, headers=_TEXTS, query=_TEXTS),
    "webhook",
)

AGENT = replace(
    _BUILT_IN,
    namespace="agent",
    parameters=record(base_url=STRING, model=or_null(STRING)),
    credentials={"api_key": False},
)
_TIME = replace(
    _BUILT_IN, namespace="time", actions={"now": ManifestAction(_NOW)}, triggers={"schedule": _SCHEDULE}
)
_HTTP = replace(
    _BUILT_IN,
    namespace="http",
    parameters=record(base_url=or_null(STRING)),
    credentials=dict.fromkeys(("token", "username", "password"), False),
    actions={name: ManifestAction(operation) for name, operation in http.OPERATIONS.items()},
    triggers={"webhook": _WEBHOOK},
)


def find(namespace: str, catalog: Actions) -> ConnectorManifest | None:
    for connector in (AGENT, _HTTP, _TIME):
        if connector.namespace == namespace:
            return connector
    provider = catalog.provider(namespace)
    if provider is None or is_foreign(provider):
        return None
    actions = {
        name: ManifestAction(_operation(action, provider)) for name, action in provider.actions.items()
    }
    version = versions.loose(str(provider.metadata.get("version")))
    return ConnectorManifest(namespace=namespace, version=version, actions=actions)


def is_foreign(provider: Provider) -> bool:
    return any(action.is_foreign for action in provider.actions.values())


def contract(name: str, catalog: Actions) -> Contract | None:
    namespace, _, own = name.rpartition(".")
    provider = catalog.provider(namespace)
    return provider.actions.get(own) if provider and not is_foreign(provider) else None


def _operation(contract: Contract, provider: Provider) -> Operation:
    description, arguments, result, errors = _TYPED.get(contract.name) or _untyped(contract, provider)
    return Operation(
        name=contract.name,
        description=description,
        writes=contract.effect != "read",
        idempotency="none" if contract.effect == "write" else "inherent",
        key_lifetime=key_lifetime(contract),
        arguments=arguments,
        result=result,
        errors=errors,
        contract=contract,
    )


def _untyped(contract: Contract, provider: Provider) -> tuple[str, Type, Type, None]:
    fields = {
        name: ANY if parameter.required else or_null(ANY) for name, parameter in contract.parameters.items()
    }
    node_types = provider.metadata.get("node_types", ())
    summary = next(
        (kind["description"] for kind in node_types if f"{provider.id}.{kind['id']}" == contract.name), ""
    )
    return summary, Type("map", items=ANY if contract.is_open else None, fields=fields), ANY, None
