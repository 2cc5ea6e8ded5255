"""Values as the parts of a request for `connectors.http`, and its response as a value.

Text goes into a request as it is, and the connector encodes and checks it, so a stand-in is merely carried.
"""

import re
from collections.abc import Container, Iterable

from msgspec import Struct

from perdure.definition import foreign_json, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.unusable import Unusable
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.languages.common.types import ANY, INT, STRING, Type, article, kind_of, record
from perdure.languages.workfile.expressions import to_text
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.operations import ServiceRefusal
from perdure.lazy_regex import lazily

METHODS = "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"
BODIES = "json", "form", "body", "body_file"
KEY_HEADER = "Idempotency-Key"

RESPONSE = record(status=INT, headers=Type("map", items=STRING), body=STRING, json=ANY)

_JSON_TYPE = lazily(r"\s*[^/;]+/([^;]*\+)?json\s*(;|$)", re.IGNORECASE)
_CONTENT_TYPES = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "body": "text/plain; charset=utf-8",
    "body_file": "application/octet-stream",
}
_INEXACT = "the response's body has it as text"


class Access(Struct, frozen=True):
    """What a connection supplies."""

    parameters: dict[str, Value] = {}
    variables: dict[str, str] = {}
    """The variable of each parameter that comes from the environment."""
    credentials: dict[str, str] = {}
    """The variable of each credential."""

    @property
    def base(self) -> JsonObject | None:
        if "base_url" in self.variables:
            return {"env": self.variables["base_url"]}
        url = self.parameters.get("base_url")
        return None if url is None else {"text": text(url, "base_url")}


class Auth(Struct, frozen=True):
    scheme: str
    """bearer, basic, header or query"""
    credentials: tuple[str, ...]
    """One, or for basic the user's name and perhaps a password."""
    name: str = ""
    prefix: str = ""

    def for_request(self, access: Access) -> JsonObject | None:
        """Returns the request's `auth`, or None if the connection has no such credential."""
        if self.credentials[0] not in access.credentials:
            return None
        variables = [
            access.credentials[credential]
            for credential in self.credentials
            if credential in access.credentials
        ]
        return present(
            scheme=self.scheme, variables=variables, name=self.name or None, prefix=self.prefix or None
        )


def present(**members: Value) -> JsonObject:
    return {key: value for key, value in members.items() if value not in (None, [], {})}


def text(value: Value, what: str) -> str:
    if value is None or isinstance(value, list | dict):
        raise Fault(
            "fault.type", f"{what} must be text, a number or a bool, and is {article(kind_of(value))}"
        )
    return value if isinstance(value, str) else to_text(value)


def path(value: Value, what: str) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise Fault("fault.argument", f"{what} must be the path of a file")
    return value


def gateway_statuses(named: Container[int]) -> list[int]:
    """Returns a request's member `unknown`.

    Nothing reads that member, since `Statuses` decides. But it is part of the digest by which a stored run
    recognises its writes.
    """
    return [status for status in (502, 504) if status not in named]


def pairs(members: Value, what: str) -> list[list[str]]:
    """Returns the pairs of a query or a form. A list repeats its name, and null is left out."""
    return [
        [name, text(item, f"{what}.{name}")]
        for name in workfile_json.ordered(mapping(members, what))
        for item in (members[name] if isinstance(members[name], list) else [members[name]])
        if item is not None
    ]


def headers(layers: Iterable[Value]) -> dict[str, str]:
    """A later layer overrides an earlier one, and null takes a header away."""
    merged: dict[str, Value] = {}
    for layer in layers:
        withheld.require(names := workfile_json.ordered(mapping(layer, "headers")))
        merged |= {name.lower(): layer[name] for name in names}
    return {
        name: text(merged[name], f"headers.{name}") for name in sorted(merged) if merged[name] is not None
    }


def mapping(value: Value, what: str) -> dict[str, Value]:
    if value is not None and not isinstance(value, dict):
        raise Fault("fault.type", f"{what} must be a map, and is {article(kind_of(value))}")
    return value or {}


def content(kind: str | None, value: Value) -> tuple[JsonObject, dict[str, str]]:
    """Returns the request's members for a body of one of BODIES, and its content-type header."""
    if kind is None:
        return {}, {}
    if kind == "form":
        members: JsonObject = {"form": pairs(value, kind)}
    elif kind == "body_file":
        members = {kind: path(value, kind)}
    else:
        members = {"body": workfile_json.encode(value) if kind == "json" else text(value, kind)}
    return members, {"content-type": _CONTENT_TYPES[kind]}


def answer(response: JsonObject, accept: Iterable[int], code: str = "http.status") -> dict[str, Value]:
    """Returns a value of the type RESPONSE. A status that is not a success raises, with `code`."""
    status, body = response["status"], response["body"]
    found = {"status": status, "headers": response["headers"], "body": body, "json": None}
    withheld.require(content_type := response["headers"].get("content-type", ""))
    if why := response.get("unusable", {}).get("body"):
        found |= {"body": Unusable(why), "json": Unusable(why) if _JSON_TYPE.match(content_type) else None}
    elif body and _JSON_TYPE.match(content_type):
        try:
            found["json"] = foreign_json.decode(body, _INEXACT)
        except ValueError as error:
            withheld.require(body)
            if 200 <= status < 300:
                raise ServiceRefusal(
                    "http.body", f"The response is not the JSON it claims to be: {error}", found
                ) from None
    if not 200 <= status < 300 and status not in accept:
        raise ServiceRefusal(
            code, f"The server answered with status {status}", found, response.get("retry_after")
        )
    return found
