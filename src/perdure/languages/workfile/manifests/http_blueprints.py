"""An action that a manifest describes as an HTTP exchange."""

from typing import Any, TypeAlias
from urllib.parse import quote

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.languages.workfile.expressions import Text
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.manifests import http_messages as messages
from perdure.languages.workfile.manifests.http_messages import Access, Auth
from perdure.languages.workfile.operations import HttpEndpoint, Statuses

Template: TypeAlias = Any
"""A value with a Text in place of each string."""

Segment: TypeAlias = tuple[str | Text, ...]
"""What stands between two slashes of a path."""


class Blueprint(Struct, frozen=True, kw_only=True):
    method: str
    base_url: Template
    path: tuple[Segment, ...]
    query: Template
    headers: tuple[Template, ...]
    """The manifest's headers, and then the action's."""
    body_kind: str | None
    body: Template
    arguments: tuple[str, ...]
    parameters: tuple[str, ...]
    spent: frozenset[str] | None
    """If the arguments make up the query or the body by default, these are left out
    because they are used elsewhere.
    """
    auth: Auth | None
    key_header: str | None
    result: Template
    errors: dict[str, str]
    """From a status, such as 404 or 4xx, to a code."""
    statuses: Statuses
    unknown: tuple[int, ...]
    """The request's member of that name. See `messages.gateway_statuses`."""
    save_to: Template
    rehearsal: dict[str, Template] | None
    """The further `query` and `headers` of a dry run."""

    @property
    def delegates_dry_run(self) -> bool:
        return self.rehearsal is not None

    def bound(self, access: Access) -> HttpEndpoint:
        return _Bound(self, access)


class _Bound(Struct, frozen=True):
    plan: Blueprint
    access: Access

    def request(self, arguments: dict[str, Value], *, dry_run: bool) -> JsonObject:
        plan, bindings = self.plan, self._bindings(arguments)
        extra = _filled(plan.rehearsal or {}, bindings) if dry_run else {}
        query, body = messages.mapping(_filled(plan.query, bindings), "query"), _filled(plan.body, bindings)
        if plan.spent is not None:
            rest = {
                key: value for key, value in arguments.items() if key not in plan.spent and value is not None
            }
            query, body = (query, rest) if plan.body_kind else (rest, body)
        content, described = messages.content(plan.body_kind, body)
        layers = [described, *(_filled(header, bindings) for header in plan.headers), extra.get("headers")]
        return content | messages.present(
            method=plan.method,
            base=self.access.base or {"text": messages.text(_filled(plan.base_url, bindings), "base_url")},
            url="/".join(_segment(segment, bindings) for segment in plan.path),
            query=messages.pairs(query | messages.mapping(extra.get("query"), "query"), "query"),
            headers=messages.headers(layers),
            auth=plan.auth and plan.auth.for_request(self.access),
            key_header=plan.key_header,
            unknown=[str(status) for status in plan.unknown],
            save_to=plan.save_to and messages.path(_filled(plan.save_to, bindings), "save_to"),
        )

    def statuses(self, arguments: dict[str, Value]) -> Statuses:
        return self.plan.statuses

    def result(self, arguments: dict[str, Value], response: JsonObject) -> Value:
        plan, status = self.plan, response["status"]
        code = plan.errors.get(str(status)) or plan.errors.get(f"{status // 100}xx", "http.status")
        answer = messages.answer(response, plan.statuses.accepted, code)
        return _filled(plan.result, self._bindings(arguments) | {"response": answer})

    def _bindings(self, arguments: dict[str, Value]) -> dict[str, Value]:
        return {
            "args": dict.fromkeys(self.plan.arguments) | arguments,
            "connection": dict.fromkeys(self.plan.parameters) | self.access.parameters,
        }


def _filled(form: Template, bindings: dict[str, Value]) -> Value:
    if isinstance(form, dict):
        return {key: _filled(item, bindings) for key, item in form.items()}
    if isinstance(form, list):
        return [_filled(item, bindings) for item in form]
    return form.evaluate(bindings) if isinstance(form, Text) else form


def _segment(parts: Segment, bindings: dict[str, Value]) -> str:
    segment = "".join(part if isinstance(part, str) else _escaped(part.evaluate(bindings)) for part in parts)
    # Escaping cannot help these: servers read %2E%2E as "..", and /orders/ is not one order but all.
    if segment in ("", ".", "..") and any(isinstance(part, Text) for part in parts):
        raise Fault("fault.argument", 'A value in a path cannot be empty, "." or ".."')
    return segment


def _escaped(value: Value) -> str:
    withheld.require(value)
    return quote(messages.text(value, "A value in a path"), safe="", errors="surrogateescape")
