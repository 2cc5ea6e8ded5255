"""Connections: which account a step acts through, and whether that account is enough for it."""

from collections.abc import Iterator

from msgspec import UNSET, Struct

from perdure.languages.common import types
from perdure.languages.common.yaml.members import SUFFIXES, Member
from perdure.languages.workfile.manifests import documents
from perdure.languages.workfile.manifests.documents import NAME, Files, Supplied, UnusableManifest
from perdure.languages.workfile.manifests.http import Access
from perdure.languages.workfile.manifests.records import ConnectorManifest
from perdure.lazy_regex import lazily

_CODE = "deployment.connection"
_KEYS = "connector", "description", "granted_scopes", "parameters", "credentials"
_DEFAULT = "default"
# Only upper case is allowed, because many tokens would pass for a name in lower case.
_VARIABLE = lazily(r"[A-Z_][A-Z0-9_]*")
_FROM_ENVIRONMENT = ("base_url",)
"""No other parameter's value can wait until a request is sent."""


class ChosenConnection(Struct, frozen=True):
    """A connection, as a step uses it."""

    name: str | None = None
    access: Access = Access()


class _Connection(Struct, frozen=True):
    connector: str
    scopes: tuple[str, ...]
    credentials: dict[str, str]
    member: Member


class Connections:
    def __init__(self, section: Member, files: Files, supplied: Supplied) -> None:
        self._section = section
        self._files = files
        self._is_test = supplied.is_test
        self._uses_placeholders = supplied.is_test and supplied.connections is None
        self._is_unreadable = False
        self._declared: dict[str, _Connection] | None = None
        self.used: dict[str, Access] = {}
        if not section.is_absent:
            self._declared = _read(section)
        if supplied.connections is not None:
            self._declared = _read(files.adopt(supplied.connections, "connections"))

    def link(
        self, connector: ConnectorManifest, scopes: tuple[str, ...], named: Member, at: Member
    ) -> ChosenConnection:
        """Chooses a step's connection. A fault is reported, and the result then only
        serves to go on with the checks.
        """
        if self._uses_placeholders and (named.is_absent or named.string() == _DEFAULT):
            return ChosenConnection(_DEFAULT, _placeholder_access(connector))
        if (name := self._choose(connector, scopes, named, at)) is None:
            return ChosenConnection(None, _constants(connector, {}))
        connection = self._all()[name]
        if name not in self.used:
            self.used[name] = self._access(connection, connector)
        if missing := [scope for scope in scopes if scope not in connection.scopes]:
            message = f"{at.string()} needs {', '.join(missing)} among the granted_scopes of the connection"
            at.error("deployment.scope", f"{message} {name}")
        return ChosenConnection(name, self.used[name])

    def _choose(
        self, connector: ConnectorManifest, scopes: tuple[str, ...], named: Member, at: Member
    ) -> str | None:
        namespace, parameters = connector.namespace, connector.parameters.fields or {}
        if named.is_absent and not (parameters or connector.credentials or scopes):
            return None
        declared = self._all()
        own = [name for name, connection in declared.items() if connection.connector == namespace]
        if self._is_unreadable:
            return None
        if not named.is_absent:
            if (name := named.spelling() or "") in own:
                return name
            if name not in declared:
                named.error(_CODE, f"there is no connection {name}{named.report.suggestion(name, declared)}")
            elif other := declared[name].connector:
                named.error(
                    _CODE, f"the connection {name} is for {other}, and this needs one for {namespace}"
                )
        elif len(own) == 1 or _DEFAULT in own:
            return own[0] if len(own) == 1 else _DEFAULT
        elif own:
            at.error(_CODE, f"{namespace} has the connections {', '.join(own)}; choose one with `connection`")
        elif namespace != "agent" and (needs := [*_needs(connector), *(f"the scope {s}" for s in scopes)]):
            message = f"{namespace} needs a connection with {', '.join(needs)}"
            at.error(_CODE, f"{message}; declare one under `connections`, or in connections.yaml")
        return None

    def _all(self) -> dict[str, _Connection]:
        """The connections file is fetched only when a step needs it."""
        if self._declared is None:
            paths = (f"connections{suffix}" for suffix in SUFFIXES)
            try:
                found = (self._files.find(path, self._section, "connections", _CODE) for path in paths)
                document = next(filter(None, found), None)
            except UnusableManifest:
                document, self._is_unreadable = None, True
            self._declared = _read(document.root) if document else {}
        return self._declared

    def _access(self, connection: _Connection, connector: ConnectorManifest) -> Access:
        member, wanted = connection.member, connector.parameters.fields or {}
        for key, known in (("parameters", wanted), ("credentials", connector.credentials)):
            for name, entry in member[key].entries():
                if name not in known:
                    near = entry.report.suggestion(name, known)
                    entry.error(_CODE, f"{name} is not among the {key} of {connector.namespace}{near}")
        given, variables = {}, {}
        for name, parameter in member["parameters"].entries():
            if name in wanted and "env" in parameter and wanted[name].kind != "map":
                variables[name] = _variable(parameter)
            elif name in wanted and (value := types.read_value(parameter, wanted[name], _CODE)) is not UNSET:
                given[name] = value
        for name in (name for name in variables if name not in _FROM_ENVIRONMENT):
            message = (
                f"only base_url can come from the environment; write {name} out, or make it a credential"
            )
            member["parameters"][name].error(_CODE, message)
        if needs := list(_needs(connector, member, credentials=not self._is_test)):
            member.error(_CODE, f"{member.name} needs {', '.join(needs)}")
        if connector.namespace == "http":
            _check_http(member)
        constants = _constants(connector, given).parameters
        kept = {name: value for name, value in constants.items() if name not in variables}
        return Access(kept, variables, connection.credentials)


def _read(section: Member) -> dict[str, _Connection]:
    found = {}
    for name, member in documents.entries(section, _CODE, "names to connections"):
        if documents.is_mapping(member, _CODE, _KEYS) and not member["connector"].string():
            member["connector"].error(_CODE, f"{member.name} needs the namespace of its connector")
        documents.entries(member["parameters"], _CODE, "names to values")
        credentials = documents.entries(member["credentials"], _CODE, "names to environment variables")
        found[name] = _Connection(
            member["connector"].string() or "",
            tuple(documents.words(member["granted_scopes"], _CODE, "scopes")),
            {key: _credential(entry) for key, entry in credentials},
            member,
        )
    return found


def _credential(member: Member) -> str:
    """The message does not quote what was written, which may be the credential."""
    member.refuse_others(_CODE, ("env",))
    if _VARIABLE.fullmatch(name := (member["env"] if member.is_mapping else member).string() or ""):
        return name
    message = "is the name of an environment variable, in upper case; a credential is never written in a file"
    member.error(_CODE, f"{member.name} {message}")
    return ""


def _variable(member: Member) -> str:
    member.refuse_others(_CODE, ("env",))
    if NAME.fullmatch(name := member["env"].string() or ""):
        return name
    member["env"].error(_CODE, f"{member['env'].name} is the name of an environment variable")
    return ""


def _needs(
    connector: ConnectorManifest, given: Member | None = None, *, credentials: bool = True
) -> Iterator[str]:
    for name, field in (connector.parameters.fields or {}).items():
        if not field.is_optional and not (given and name in given["parameters"]):
            yield f"the parameter {name}"
    for name, is_required in connector.credentials.items() if credentials else ():
        if is_required and not (given and name in given["credentials"]):
            yield f"the credential {name}"


def _check_http(member: Member) -> None:
    credentials = member["credentials"]
    given = {name for name in ("token", "username", "password") if name in credentials}
    if given not in (set(), {"token"}, {"username"}, {"username", "password"}):
        credentials.error(_CODE, f"{credentials.name} has either a token, or a username and a password")
    elif given and member["parameters"]["base_url"].is_absent:
        member.error(
            _CODE, f"{member.name} needs the parameter base_url, to say where its credentials may go"
        )


def _constants(connector: ConnectorManifest, given: dict[str, object]) -> Access:
    declared = (connector.parameters.fields or {}).items()
    return Access({name: field.default for name, field in declared if field.default is not UNSET} | given)


def _placeholder_access(connector: ConnectorManifest) -> Access:
    """Returns enough to build a request from, which a test never sends."""
    declared = (connector.parameters.fields or {}).items()
    given = {name: types.conform(types.sample(of), of, name) for name, of in declared if not of.is_optional}
    if any(name == "base_url" and field.default is UNSET for name, field in declared):
        given["base_url"] = "https://test.invalid"
    return _constants(connector, given)
