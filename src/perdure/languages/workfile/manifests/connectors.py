"""Reads a connector's manifest."""

import re

from perdure import limits
from perdure.definition import times
from perdure.languages.common import codes
from perdure.languages.common.types import ANY, Misfit, Type, conform, literal, read_fields, read_type
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.manifests import documents, http
from perdure.languages.workfile.manifests.documents import INVALID, NAME, Files, ManifestFile
from perdure.languages.workfile.manifests.records import ConnectorManifest, ManifestAction, TriggerKind
from perdure.languages.workfile.operations import Operation
from perdure.lazy_regex import lazily

_SAMPLES = "sample", "samples"
_KEYS = (
    *("connector", "version", "description", "errors", "scopes", "connection", "key_lifetime", "http"),
    *("triggers", "actions"),
)
_ACTION_KEYS = (
    *("description", "effect", "idempotency", "arguments", "result", "errors", "scopes", *_SAMPLES),
    *("key_lifetime", "dry_run", "http", "python"),
)
_TRIGGER_KEYS = "description", "settings", "payload", "binding", *_SAMPLES
_CODE = lazily(r"[a-z][a-z0-9_-]*(\.\w+)*\.(\w+|\*)", re.ASCII)
_FUNCTION = lazily(r"(?!\d)\w+(\.\w+)*:(?!\d)\w+(\.\w+)*")


def read(document: ManifestFile, files: Files, *, sampled: bool = True) -> ConnectorManifest:
    """Reports what is wrong. After a report, the result must not be used."""
    return _Reader(document, files, sampled).connector()


class _Reader:
    def __init__(self, document: ManifestFile, files: Files, sampled: bool) -> None:
        self._document = document
        self._files = files
        self._sampled = sampled
        self._root = root = document.root
        self._digest = document.digest
        root.refuse_others(INVALID, _KEYS)
        self._namespace, self._version = documents.identity(root, "connector")
        self._errors = _errors(root["errors"])
        self._scopes = documents.words(root["scopes"], INVALID, "scopes")
        if not root["connection"].is_absent:
            documents.is_mapping(root["connection"], INVALID, ("parameters", "credentials"))
        self._parameters = read_fields(root["connection"]["parameters"], INVALID)
        self._credentials = _credentials(root["connection"]["credentials"])
        self._key_lifetime = _lifetime(root["key_lifetime"]) or limits.KEY_SECONDS

    def connector(self) -> ConnectorManifest:
        actions = documents.declarations(self._root["actions"], "actions", _ACTION_KEYS)
        triggers = documents.declarations(self._root["triggers"], "triggers", _TRIGGER_KEYS)
        return ConnectorManifest(
            namespace=self._namespace,
            version=self._version,
            digest=self._digest,
            parameters=self._parameters,
            credentials=self._credentials,
            actions={name: self._action(name, member) for name, member in actions},
            triggers={name: self._trigger(name, member) for name, member in triggers},
        )

    def _action(self, name: str, member: Member) -> ManifestAction:
        if "effect" not in member:
            member.error(INVALID, f"{member.name} needs an effect: read or write")
        writes = member["effect"].choice(INVALID, ("read", "write"), "write") == "write"
        usual = "none" if writes else "inherent"
        idempotency = member["idempotency"].choice(INVALID, ("inherent", "keyed", "none"), usual)
        key_lifetime = _lifetime(member["key_lifetime"])
        if key_lifetime and idempotency != "keyed":
            member["key_lifetime"].error(
                INVALID, "only an action with `idempotency: keyed` has a key_lifetime"
            )
        arguments = read_fields(member["arguments"], INVALID)
        result = read_type(member["result"], INVALID) if "result" in member else ANY
        errors = tuple(dict.fromkeys((*self._errors, *_errors(member["errors"]))))
        self._check_samples(member, ("arguments", arguments), ("result", result))
        blueprint = None
        if "http" in member:
            blueprint = http.read_endpoint(
                self._root["http"],
                member["http"],
                writes=writes,
                idempotency=idempotency,
                arguments=arguments,
                parameters=self._parameters,
                credentials=self._credentials,
                errors=errors,
            )
        operation = Operation(
            name=f"{self._namespace}.{name}",
            writes=writes,
            idempotency=idempotency,
            key_lifetime=(key_lifetime or self._key_lifetime) if idempotency == "keyed" else None,
            arguments=arguments,
            result=result,
            errors=errors,
            description=member["description"].spelling() or "",
            pin=self._digest,
            delegates_dry_run=_delegates(member, writes),
            function=_function(member),
        )
        return ManifestAction(operation, self._needed_scopes(member["scopes"]), blueprint)

    def _needed_scopes(self, member: Member) -> tuple[str, ...]:
        needed = documents.words(member, INVALID, "scopes")
        for scope, entry in needed.items():
            if "scopes" in self._root and scope not in self._scopes:
                near = entry.report.suggestion(scope, self._scopes)
                entry.error(INVALID, f"{scope} is not among the manifest's scopes{near}")
        return tuple(needed)

    def _trigger(self, name: str, member: Member) -> TriggerKind:
        settings = read_fields(member["settings"], INVALID)
        payload = read_type(member["payload"], INVALID) if "payload" in member else ANY
        binding = (member["binding"].string() or "") if "binding" in member else name
        if not NAME.fullmatch(binding) or binding == "name":
            member["binding"].error(INVALID, f"{member['binding'].name} is a name, other than `name`")
        self._check_samples(member, ("settings", settings), ("payload", payload))
        return TriggerKind(settings, payload, binding)

    def _check_samples(self, owner: Member, sent: tuple[str, Type], received: tuple[str, Type]) -> None:
        """What is received may have more keys than its type, as it may in a run."""
        keys = "description", sent[0], received[0]
        for sample in documents.samples(owner, self._document, self._files, keys) if self._sampled else ():
            for key, wanted in (pair for pair in (sent, received) if pair[0] in sample):
                member = sample[key]
                try:
                    conform(literal(member.value, wanted), wanted, member.name, closed=key == sent[0])
                except Misfit as misfit:
                    member.error(INVALID, str(misfit))


def _errors(member: Member) -> tuple[str, ...]:
    declared = documents.words(member, INVALID, "codes")
    for code, entry in declared.items():
        if not _CODE.fullmatch(code):
            entry.error(INVALID, f"{code!r} is not a code such as bank.declined, or a pattern such as bank.*")
        elif (namespace := code.partition(".")[0]) in codes.RESERVED_NAMESPACES:
            entry.error(
                INVALID, f"codes that begin with {namespace} are the engine's; use the connector's own"
            )
    return tuple(declared)


def _lifetime(member: Member) -> float | None:
    if member.is_absent:
        return None
    if (length := times.duration(member.string() or "")) is None or length.total_seconds() <= 0:
        member.error(INVALID, f"{member.name} is a duration above 0: {times.DURATION_FORM}")
        return None
    return length.total_seconds()


def _credentials(member: Member) -> dict[str, bool]:
    named = documents.words(member, INVALID, "names")
    for entry in named.values():
        entry.refuse_others(INVALID, ("description", "optional"))
    return {name: not entry["optional"].flag(INVALID, False) for name, entry in named.items()}


def _delegates(action: Member, writes: bool) -> bool:
    is_described = "dry_run" in action["http"]
    delegates = action["dry_run"].flag(INVALID, is_described)
    if delegates and "dry_run" in action and not writes:
        action["dry_run"].error(INVALID, "a dry run performs a read as it is, so only a write has dry_run")
    elif delegates and not is_described and ("http" in action or "python" in action):
        message = (
            f"{action.name} would really be performed in a dry run, unless http.dry_run tells the service"
        )
        action["dry_run"].error(INVALID, message)
    return delegates


def _function(action: Member) -> str | None:
    if "python" not in action:
        return None
    member = action["python"]
    if "http" in action:
        member.error(INVALID, f"{action.name} has one implementation: http or python")
    elif not _FUNCTION.fullmatch(member.string() or ""):
        member.error(INVALID, f"{member.name} names a function as MODULE:NAME")
    return member.string()
