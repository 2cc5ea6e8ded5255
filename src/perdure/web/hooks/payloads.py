"""What a Workfile sees of a delivery."""

import json
from collections.abc import Mapping

from starlette.requests import Request

from perdure.definition import exact
from perdure.definition.exact import Value
from perdure.patterns import lazily
from perdure.secrets.masking import Secrets
from perdure.web.refusals import Refusal, invalid

# A proxy may add credentials of its own, under any name.
_CREDENTIAL = lazily(r"auth|cookie|signature|token|secret|password|api-?key|jwt")


def payload(request: Request, body: bytes, secrets: Secrets) -> Value:
    """Its sender cannot be asked to leave a credential out, so that is done here."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        raise invalid("a delivery's body must be text in UTF-8") from None
    value = _json(text, request.headers.get("content-type", ""))
    if secrets.find_in([text, value]):
        if value is None:
            raise Refusal(422, "secret.found", "the body holds a credential, and is not JSON")
        text = exact.encode(value := _without_credentials(value, "", secrets))
    return {
        "json": value,
        "body": text,
        "headers": _harmless(_headers(request), secrets),
        "query": _harmless(request.query_params, secrets),
    }


def _without_credentials(value: Value, name: str, secrets: Secrets) -> Value:
    """Null takes their place, since a mask must never pass for a value."""
    if isinstance(value, dict):
        return {
            key: _without_credentials(each, key, secrets)
            for key, each in value.items()
            if not secrets.find(key)
        }
    if isinstance(value, list):
        return [_without_credentials(each, name, secrets) for each in value]
    return None if secrets.find_in({name: value}) else value


def _harmless(members: Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    return {name: value for name, value in members.items() if not secrets.find_in({name: value})}


def _json(text: str, content_type: str) -> Value:
    """Sound JSON that is no Workfile value is not refused, since its sender could never deliver it."""
    try:
        return exact.decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        if text and content_type.partition(";")[0].strip().lower().endswith(("/json", "+json")):
            raise invalid(f"the body is said to be JSON, and is not: {error}") from None
    except ValueError:
        pass
    return None


def _headers(request: Request) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in request.headers.items():
        if not _CREDENTIAL.search(name):
            values.setdefault(name, []).append(value)
    return {name: ", ".join(each) for name, each in values.items()}
