"""Reads the `http` sections of a manifest: its own, and an action's."""

import re
from collections.abc import Collection

from perdure.errors import suggestion
from perdure.languages.common import codes
from perdure.languages.common.types import ANY, STRING, Type, literal
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.expressions import ExpressionSyntaxError, Text, parse
from perdure.languages.workfile.expressions.tree import Constant, Joined, Path
from perdure.languages.workfile.manifests import http_messages as messages
from perdure.languages.workfile.manifests.http_blueprints import Blueprint, Segment, Template
from perdure.languages.workfile.manifests.http_messages import Auth
from perdure.languages.workfile.operations import Statuses
from perdure.lazy_regex import lazily

_CODE = "dependency.invalid"
_DEFAULT_KEYS = "base_url", "auth", "headers", "idempotency_header", "errors", "refused"
_REQUEST_KEYS = "method", "path", "query", "headers", *messages.BODIES, "dry_run"
_OWN_KEYS = *_REQUEST_KEYS, "save_to", "result", "errors", "accept", "refused", "unknown"
_WITHOUT_BODY = "GET", "HEAD", "DELETE", "OPTIONS"
_TOKEN = lazily(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_AUTH_FORMS = (
    "{bearer: CREDENTIAL}, {basic: {username: CREDENTIAL, password: CREDENTIAL}},"
    " {header: NAME, credential: CREDENTIAL} or {query: NAME, credential: CREDENTIAL}"
)


def read_endpoint(
    defaults: Member,
    own: Member,
    *,
    writes: bool,
    idempotency: str,
    arguments: Type,
    parameters: Type,
    credentials: Collection[str],
    errors: tuple[str, ...],
) -> Blueprint | None:
    """Returns None after reporting what is wrong."""
    diagnostics = own.report.diagnostics
    before = len(diagnostics)
    for section, keys in ((defaults, _DEFAULT_KEYS), (own, _OWN_KEYS)):
        _is_mapping(section)
        section.refuse_others(_CODE, keys)
    method = own["method"].choice(_CODE, messages.METHODS, "POST" if writes else "GET")
    given = [kind for kind in messages.BODIES if kind in own]
    for kind in given[1:]:
        own[kind].error(_CODE, f"a request has one body, and this has {given[0]} already")
    if "dry_run" in own and not writes:
        own["dry_run"].error(_CODE, "a dry run sends a read as it is, so only a write has dry_run")

    scope = _ExpressionReader(args=arguments, connection=parameters)
    path, query = scope.path(own["path"]), scope.members(own["query"])
    headers = scope.headers(defaults["headers"]), scope.headers(own["headers"])
    save_to = scope.body(own["save_to"], "save_to") if "save_to" in own else None
    is_implied = "query" not in own if method in _WITHOUT_BODY and not given else not given
    spent = frozenset(scope.used) if is_implied else None
    body_kind = given[0] if given else None if method in _WITHOUT_BODY else "json"
    answered = _ExpressionReader(args=arguments, connection=parameters, response=messages.RESPONSE)
    accept, mapped = (
        _statuses(own["accept"]),
        _errors(defaults["errors"], None) | _errors(own["errors"], errors),
    )
    numbered = tuple(int(status) for status in mapped if re.fullmatch("[0-9]{3}", status))
    refused = *numbered, *_statuses(defaults["refused"]), *_statuses(own["refused"])
    statuses = Statuses(accept, refused, _statuses(own["unknown"]))
    unknown = statuses.unknown if "unknown" in own else tuple(messages.gateway_statuses((*accept, *numbered)))
    key_header = _header_name(defaults["idempotency_header"]) or messages.KEY_HEADER
    blueprint = Blueprint(
        method=method,
        base_url=_base_url(defaults["base_url"], own, parameters),
        path=path,
        query=query,
        headers=headers,
        body_kind=body_kind,
        body=scope.body(own[given[0]], given[0]) if given else None,
        arguments=tuple(arguments.fields or ()),
        parameters=tuple(parameters.fields or ()),
        spent=spent,
        auth=_auth(defaults["auth"], credentials),
        key_header=key_header if writes and idempotency == "keyed" else None,
        result=answered.form(own["result"]) if "result" in own else parse("{{ response.json }}"),
        errors=mapped,
        statuses=statuses,
        save_to=save_to,
        unknown=unknown if writes else (),
        rehearsal=scope.rehearsal(own["dry_run"]) if "dry_run" in own else None,
    )
    found = diagnostics[before:]
    # The manifest's section is read for each action, but its mistakes are reported once.
    diagnostics[before:] = [fault for fault in found if fault not in diagnostics[:before]]
    return None if found else blueprint


class _ExpressionReader:
    """Reads expressions over some names."""

    def __init__(self, **names: Type) -> None:
        self._names = names
        self.used: set[str] = set()
        """The arguments that have been referred to."""

    def form(self, member: Member, wanted: Type = ANY) -> Template:
        if member.is_mapping:
            return {key: self.form(entry, wanted) for key, entry in member.entries()}
        if member.is_list:
            return [self.form(item, wanted) for item in member.items()]
        if not isinstance(value := None if member.is_absent else literal(member.value, wanted), str):
            return value
        try:
            text = parse(value)
        except ExpressionSyntaxError as error:
            member.error(_CODE, f"{member.name}: {error}")
            return None
        for name in text.packaged:
            member.error(_CODE, f"a manifest has only the built-in filters, and {name} is not one")
        for reference in text.references:
            self._check(member, reference)
        return text

    def _check(self, member: Member, reference: Path) -> None:
        way, *keys = map(str, reference)
        if (found := self._names.get(way)) is None:
            member.error(_CODE, f"{member.name} cannot refer to {way}, only to {' and '.join(self._names)}")
            return
        if way == "args":
            self.used.update(keys[:1] or found.fields or ())
        for key in reference[1:]:
            if (inner := found.at(key)) is None:
                member.error(_CODE, f"{way} has no {key}{suggestion(str(key), found.fields or ())}")
                return
            found, way = inner, f"{way}.{key}"

    def members(self, member: Member) -> Template:
        """Reads a query, a form or headers: a mapping, or an expression that gives one."""
        if "{{" not in (member.string() or "") and not _is_mapping(member):
            return None
        return self.form(member, STRING)

    def headers(self, member: Member) -> Template:
        for name, entry in member.entries():
            if not _TOKEN.fullmatch(name):
                entry.error(_CODE, f"{name!r} is no name for a header")
        return self.members(member)

    def body(self, member: Member, kind: str) -> Template:
        if kind == "body" and member.spelling() is None:
            member.error(_CODE, f"{member.name} is text; anything else goes in json or form")
        elif kind in ("body_file", "save_to") and not member.spelling():
            member.error(_CODE, f"{member.name} is the path of a file")
        return (
            self.members(member) if kind == "form" else self.form(member, ANY if kind == "json" else STRING)
        )

    def rehearsal(self, member: Member) -> dict[str, Template]:
        member.refuse_others(_CODE, ("query", "headers"))
        extra = {"query": self.members(member["query"]), "headers": self.headers(member["headers"])}
        if not any(extra.values()):
            member.error(
                _CODE, f"{member.name} needs the query or headers with which the service only rehearses"
            )
        return extra

    def path(self, member: Member) -> tuple[Segment, ...]:
        if not (member.string() and member.value.startswith("/")):
            member.error(
                _CODE, f"{member.name} is text that begins with /, such as /orders/{{{{ args.id }}}}"
            )
            return ()
        if (text := self.form(member)) is None:
            return ()
        segments: list[list[str | Text]] = [[]]
        for node in text.root.parts if isinstance(text.root, Joined) else [text.root]:
            if not (isinstance(node, Constant) and isinstance(node.value, str)):
                segments[-1].append(Text(text.source, node))
                continue
            if "?" in node.value or "#" in node.value:
                member.error(_CODE, f"{member.name} cannot hold ? or #; a query goes in query")
            first, *others = node.value.split("/")
            segments[-1].append(first)
            segments += ([other] for other in others)
        return tuple(map(tuple, segments))


def _is_mapping(member: Member) -> bool:
    if not member.is_mapping and not member.is_absent:
        member.error(_CODE, f"{member.name} is a mapping")
    return member.is_mapping


def _base_url(member: Member, own: Member, parameters: Type) -> Template:
    if member.is_absent:
        if parameters.at("base_url") is None:
            own.error(
                _CODE, f"{own.name} needs http.base_url in the manifest, or a connection parameter base_url"
            )
    elif not re.match(r"https?://[^/]|\{\{", member.string() or "", re.IGNORECASE):
        member.error(_CODE, f"{member.name} begins with http:// or https://")
    # The base URL says where the credentials go, so no argument may affect it.
    return _ExpressionReader(connection=parameters).form(member)


def _header_name(member: Member) -> str:
    if not member.is_absent and not _TOKEN.fullmatch(member.string() or ""):
        member.error(_CODE, f"{member.name} is the name of a header")
    return member.string() or ""


def _auth(member: Member, credentials: Collection[str]) -> Auth | None:
    if member.is_absent:
        return None
    schemes = [key for key in ("bearer", "basic", "header", "query") if key in member]
    if len(schemes) != 1:
        member.error(_CODE, f"{member.name} is one of {_AUTH_FORMS}")
        return None
    scheme, name = schemes[0], ""
    chosen = member[scheme]
    further = {"header": ("credential", "prefix"), "query": ("credential",)}.get(scheme, ())
    member.refuse_others(_CODE, (scheme, *further))
    if scheme == "basic":
        chosen.refuse_others(_CODE, ("username", "password"))
        named = [chosen["username"], chosen["password"]] if "password" in chosen else [chosen["username"]]
    elif scheme == "bearer":
        named = [chosen]
    else:
        named, name = (
            [member["credential"]],
            _header_name(chosen) if scheme == "header" else chosen.string() or "",
        )
        if chosen.is_absent or (scheme == "query" and not name):
            chosen.error(_CODE, f"{chosen.name} is the name under which the credential is sent")
    for entry in named:
        if entry.string() not in credentials:
            near = (
                suggestion(entry.string() or "", credentials)
                or f": {', '.join(credentials) or 'it has none'}"
            )
            entry.error(_CODE, f"{entry.name} names one of the manifest's credentials{near}")
    return Auth(
        scheme, tuple(entry.string() or "" for entry in named), name, member["prefix"].spelling() or ""
    )


def _errors(member: Member, declared: tuple[str, ...] | None) -> dict[str, str]:
    """The manifest's own table serves every action, so it is not checked against what one action declares."""
    _is_mapping(member)
    for status, entry in member.entries():
        code = entry.string() or ""
        if not re.fullmatch(r"[3-5](\d\d|xx)", status):
            entry.error(_CODE, f"{status} is no status of a failure, such as 404 or 5xx")
        elif not re.fullmatch(r"\w+(\.\w+)+", code) or code.partition(".")[0] in codes.RESERVED_NAMESPACES:
            entry.error(_CODE, f"{entry.name} is a code of the connector's own, such as bank.declined")
        elif declared is not None and not codes.matches(code, (*declared, "http.status")):
            entry.error(_CODE, f"{code} is not among the action's errors{suggestion(code, declared)}")
    return {status: entry.string() or "" for status, entry in member.entries()}


def _statuses(member: Member) -> tuple[int, ...]:
    found = []
    for item in member.listed(_CODE, "statuses"):
        if re.fullmatch(r"[2-5][0-9][0-9]", status := item.spelling() or ""):
            found.append(int(status))
        else:
            item.error(_CODE, f"{item.name} is a status, such as 404")
    return tuple(found)
