"""Turns a delivery into the payload that its trigger gives the workflow."""

import contextlib
import json
from urllib.parse import unquote_plus

from starlette.requests import Request

from perdure.definition import foreign_json, unusable, workfile_json
from perdure.definition.workfile_json import Value
from perdure.languages.common import trigger_payloads
from perdure.secrets.masking import Secrets
from perdure.web.errors import invalid
from perdure.web.webhooks import credentials


class Delivery:
    def __init__(self, request: Request, body: bytes) -> None:
        self._request = request
        self._content_type = request.headers.get("content-type", "")
        try:
            self._text = _unwrapped(body.decode())
        except UnicodeDecodeError:
            raise invalid("a delivery's body must be text in UTF-8") from None
        self._json = _json(self._text, self._content_type)

    @property
    def is_ping(self) -> bool:
        """GitHub sends a ping when a hook is set up. The body is checked too, since the
        header is not signed.
        """
        has_its_members = isinstance(self._json, dict) and {"zen", "hook_id"} <= self._json.keys()
        return has_its_members or self._request.headers.get("x-github-event") == "ping"

    def payload(self, secrets: Secrets) -> Value:
        text, value = self._text, self._json
        if value is None:
            # JSON that is not a Workfile value is not a form either, whatever its sender calls it.
            text = credentials.clean_text(text, "" if _is_json(text) else self._content_type, secrets)
        elif credentials.holds_credential([text, unusable.separated(value)[0]], secrets):
            value = credentials.clean_json(value, secrets)
            text = workfile_json.encode(unusable.separated(value)[0])
        headers: dict[str, list[str]] = {}
        for name, content in credentials.clean_members(self._request.headers.items(), secrets):
            headers.setdefault(name, []).append(content)
        payload = {
            "json": value,
            "body": text,
            "headers": {name: ", ".join(header) for name, header in headers.items()},
            "query": dict(credentials.clean_members(self._request.query_params.items(), secrets)),
        }
        return trigger_payloads.storable(payload)


def _unwrapped(text: str) -> str:
    """GitHub may send its JSON as a form's one field. This is judged from the body alone,
    since only that is signed.
    """
    name, _, field = text.partition("=")
    if name == "payload" and "&" not in field:
        inner = unquote_plus(field, errors="strict")
        if inner.lstrip().startswith("{") and _is_json(inner):
            return inner
    return text


def _is_json(text: str) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(text)
        return True
    return False


def _json(text: str, content_type: str) -> Value:
    """Parses the body. Valid JSON that is not a Workfile value is not refused, since its
    sender could never deliver it.
    """
    try:
        value = foreign_json.decode(text.removeprefix("\ufeff"), "read it from the delivery's body")
    except ValueError as error:
        if text and content_type.partition(";")[0].strip().lower().endswith(("/json", "+json")):
            raise invalid(f"the body is said to be JSON, and is not: {error}") from None
        return None
    return None if isinstance(value, unusable.Unusable) else value
