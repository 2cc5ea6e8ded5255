"""What a Workfile sees of a delivery."""

import json
import re

from starlette.requests import Request

from perdure.definition import exact
from perdure.definition.exact import Value
from perdure.secrets.masking import Secrets
from perdure.web.refusals import invalid

# A proxy may add credentials of its own, under any name.
_CREDENTIAL = re.compile(r"auth|cookie|signature|token|secret|password|api-?key|jwt")


def payload(request: Request, body: bytes) -> Value:
    try:
        text = body.decode()
    except UnicodeDecodeError:
        raise invalid("a delivery's body must be text in UTF-8") from None
    return {
        "json": _json(text, request.headers.get("content-type", "")),
        "body": text,
        "headers": _headers(request),
        "query": dict(request.query_params),
    }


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
    guesser = Secrets({}, guessing=True)
    joined = {name: ", ".join(each) for name, each in values.items()}
    return {name: value for name, value in joined.items() if not guesser.find_in({name: value})}
